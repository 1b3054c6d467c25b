"""The fake GitHub's reviews and threads, and its pull requests in GraphQL."""

from tests.fakes.github_access import REPO
from tests.fakes.github_graph import GitHubGraph
from tests.fakes.github_state import MOMENT, LineComment, Pull, Review
from tests.fakes.graphql import FieldError, connection
from tests.fakes.server import Reply, route

_VERDICTS = {"changes": "CHANGES_REQUESTED", "approve": "APPROVED", "comment": "COMMENTED"}
_PULL = REPO + "/pulls/{number}"


class GitHubReviews(GitHubGraph):
    def review(self, pull, body="", verdict="changes", *, author="maya"):
        """`verdict` is changes, approve or comment; or GitHub's PENDING or DISMISSED."""
        review = Review(
            next(self._comment_ids), author, body, state=_VERDICTS.get(verdict, verdict)
        )
        self.issues[pull.number].reviews.append(review)
        return review

    def comment_on_line(self, pull, path, line, body, *, author="maya", review=None, reply_to=None):
        """Start a thread, in a review of its own unless one is given, and return it."""
        with self.lock:
            review = review or self.review(pull, "", "comment", author=author)
            place = {"review": review.id, "path": path, "line": line, "reply_to": reply_to}
            comment = LineComment(next(self._comment_ids), author, body, **place)
            self.issues[pull.number].line_comments.append(comment)
            return comment

    def answer_in(self, pull, thread, body, *, author="maya"):
        place = (pull, thread.path, thread.line)
        return self.comment_on_line(*place, body, author=author, reply_to=thread.id)

    def resolve(self, pull, thread):
        thread.resolved = True

    def said_in(self, pull, thread=None):
        """The author and text of each comment in a thread, or else in the conversation."""
        record = self.issues[pull.number]
        posts = record.comments
        if thread:
            posts = [each for each in record.line_comments if thread.id in (each.id, each.reply_to)]
        return [(each.author, each.body) for each in posts]

    def repository_node(self, request):
        tips = {}

        def pull_request(number):
            if not isinstance(pull := self.issues.get(number), Pull):
                said = f"Could not resolve to a PullRequest with the number of {number}."
                raise FieldError("NOT_FOUND", said)
            tips.update(tips or self.tips())
            return self._pull_node(request, pull, tips)

        return {**super().repository_node(request), "pullRequest": pull_request}

    def _pull_node(self, request, pull, tips):
        head = self.head_of(pull, tips)
        threads = [
            {
                "isResolved": first.resolved,
                "comments": connection([{"fullDatabaseId": str(first.id)}]),
            }
            for first in pull.line_comments
            if not first.reply_to
        ]
        return {
            "number": pull.number,
            "state": pull.state.upper(),
            "headRefOid": head,
            "updatedAt": MOMENT,
            "closedAt": None if pull.state == "open" else MOMENT,
            "mergeable": lambda: self.mergeable(head, tips.get(pull.base)),
            "comments": connection(pull.comments),
            "reviews": lambda states: connection([r for r in pull.reviews if r.state in states])(),
            "reviewThreads": connection(threads),
            "statusCheckRollup": self.rollup_node(request, head),
        }

    @route("GET", _PULL + "/reviews")
    def _list_reviews(self, request, number, **_):
        reviews, link = self.page(request, self._visible(request, self.numbered(number, Pull)))
        return Reply(200, [*map(self.shapes.review, reviews)], link)

    @route("GET", _PULL + "/comments")
    def _list_line_comments(self, request, number, **_):
        pull = self.numbered(number, Pull)
        visible = {review.id for review in self._visible(request, pull)}
        comments, link = self.page(request, [c for c in pull.line_comments if c.review in visible])
        return Reply(200, [*map(self.shapes.line_comment, comments)], link)

    @route("POST", _PULL + "/comments/{first}/replies")
    def _reply(self, request, number, first, **_):
        pull, author = self.numbered(number, Pull), self.caller(request).login
        for thread in pull.line_comments:
            if thread.id == int(first) and not thread.reply_to:
                reply = self.answer_in(pull, thread, self._comment_body(request), author=author)
                return Reply(201, self.shapes.line_comment(reply))
        raise self.refusal(404, "Parent comment not found")

    def _visible(self, request, pull):
        login = self.caller(request).login
        return [each for each in pull.reviews if each.state != "PENDING" or each.author == login]
