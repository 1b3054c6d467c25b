"""The fake GitHub's issues, comments, labels and search."""

import itertools
import shlex

from tests.fakes.github_access import REPO, GitHubAccess
from tests.fakes.github_state import API, Comment, Event, Issue, Pull
from tests.fakes.server import Reply, route

_ISSUE = REPO + "/issues/{number}"
_SEARCH_RESULTS = 1000


class GitHubIssues(GitHubAccess):
    def __init__(self, repository):
        super().__init__(repository)
        self.issues = {}
        """Issues and pull requests by number, which they share."""
        self.labels = []
        self.search_times_out = False
        self.has_dependencies = True
        self._comment_ids = itertools.count(9001)

    @property
    def next_number(self):
        return max(self.issues, default=0) + 1

    def add_issue(self, title="Add a greeting", body="", *, author="alex", labels=(), number=None):
        issue = Issue(number or self.next_number, title, body, author)
        self.issues[issue.number] = issue
        self.label(issue, *labels, by=author)
        return issue

    def add_comment(self, issue, body, *, author="maya"):
        """Comment on an issue or a pull request; by default as a person who can write."""
        issue.comments.append(Comment(next(self._comment_ids), author, body))
        return issue.comments[-1]

    def edit(self, post, body, *, by):
        """Edit an issue's text, or a comment's."""
        post.body = body
        post.edits.append(Event("Edit", by))

    def rename(self, issue, title, *, by):
        issue.title = title
        issue.events.append(Event("RenamedTitleEvent", by))

    def label(self, issue, *names, by="maya"):
        """Add labels as GitHub does: whatever their case, and creating those that are new."""
        for name in names:
            spelling = next((known for known in self.labels if known.lower() == name.lower()), name)
            if spelling not in issue.labels:
                issue.events.append(Event("LabeledEvent", by, {"name": spelling}))
            for labels in (self.labels, issue.labels):
                labels += [] if spelling in labels else [spelling]

    def url_of(self, issue):
        return self.shapes.issue(issue)["html_url"]

    def numbered(self, number, kind=Issue):
        if not isinstance(issue := self.issues.get(int(number)), kind):
            raise self.refusal(404, "Not Found")
        return issue

    @route("GET", _ISSUE)
    def _get_issue(self, request, number, **_):
        return self.shapes.issue(self.numbered(number))

    @route("PATCH", _ISSUE)
    def _edit_issue(self, request, number, **_):
        assert request.json.keys() == {"state"}, "the only edit served"
        issue = self.numbered(number)
        issue.state = request.json["state"]
        return self.shapes.issue(issue)

    @route("GET", _ISSUE + "/comments")
    def _list_comments(self, request, number, **_):
        comments, link = self.page(request, self.numbered(number).comments)
        return Reply(200, [self.shapes.comment(comment) for comment in comments], link)

    @route("POST", _ISSUE + "/comments")
    def _post_comment(self, request, number, **_):
        issue, body = self.numbered(number), self._comment_body(request)
        comment = self.add_comment(issue, body, author=self.caller(request).login)
        return Reply(201, self.shapes.comment(comment))

    @route("PATCH", REPO + "/issues/comments/{comment_id}")
    def _edit_comment(self, request, comment_id, **_):
        for issue in self.issues.values():
            for comment in issue.comments:
                if str(comment.id) == comment_id:
                    self.edit(comment, self._comment_body(request), by=self.caller(request).login)
                    return self.shapes.comment(comment)
        raise self.refusal(404, "Not Found")

    def _comment_body(self, request):
        if not (body := request.json["body"]).strip():
            raise self.invalid("IssueComment", field="body", message="body cannot be blank")
        self.check_body("IssueComment", body)
        return body

    @route("GET", REPO + "/labels")
    def _list_labels(self, request, **_):
        names, link = self.page(request, self.labels)
        return Reply(200, self.shapes.labels(names), link)

    @route("POST", _ISSUE + "/labels")
    def _add_labels(self, request, number, **_):
        issue = self.numbered(number)
        names = request.json["labels"]
        if not names or not all(0 < len(name) <= 50 for name in names):
            raise self.invalid("Label", field="name", code="invalid")
        self.label(issue, *names, by=self.caller(request).login)
        return self.shapes.labels(issue.labels)

    @route("DELETE", _ISSUE + "/labels/{label}")
    def _remove_label(self, request, number, label, **_):
        issue = self.numbered(number)
        if label not in issue.labels:
            raise self.refusal(404, "Label does not exist")
        issue.labels.remove(label)
        return self.shapes.labels(issue.labels)

    @route("GET", API + "/search/issues")
    def _search(self, request):
        terms = shlex.split(request.arg("q").lower().replace("'", r"\'"))
        if not {"is:issue", "is:pr", "is:pull-request"} & set(terms):
            raise self.refusal(422, "Query must include 'is:issue' or 'is:pull-request'")
        if f"repo:{self.repository.lower()}" not in terms:
            raise self.invalid("Search", message="The listed repositories cannot be searched")

        found = [issue for issue in self.issues.values() if all(_fits(issue, t) for t in terms)]
        issues, link = self.page(request, found[:_SEARCH_RESULTS])
        body = {
            "total_count": len(found),
            "incomplete_results": self.search_times_out,
            "search_type": "lexical",
            "items": [self.shapes.search_result(issue) for issue in issues],
        }
        return Reply(200, body, link)


def _fits(issue, term):
    if term.startswith("-"):
        return not _fits(issue, term[1:])
    match term.split(":", 1):
        case ["repo" | "sort", _]:
            return True
        case ["is", "issue" | "pr" | "pull-request" as kind]:
            return isinstance(issue, Pull) == (kind != "issue")
        case ["is" | "state", state]:
            return (issue.state == "open") == (state == "open")
        case ["label", names]:
            return any(label.lower() in names.split(",") for label in issue.labels)
    return term in f"{issue.title} {issue.body or ''}".lower()
