"""The fake GitHub's GraphQL API: the repository, and its issues."""

from tests.fakes import graphql
from tests.fakes.github_issues import GitHubIssues
from tests.fakes.github_state import MOMENT, Issue
from tests.fakes.graphql import FieldError, connection
from tests.fakes.server import route


class GitHubGraph(GitHubIssues):
    @route("POST", "/api/graphql")
    def _graphql(self, request):
        if "blockedBy" in request.json["query"] and not self.has_dependencies:
            lack = {"code": "undefinedField", "typeName": "Issue", "fieldName": "blockedBy"}
            return {"errors": [{"message": "No such field", "extensions": lack}]}

        def repository(owner, name):
            assert f"{owner}/{name}" == self.repository
            return self.repository_node(request)

        root = {"viewer": {"login": self.caller(request).login}, "repository": repository}
        return graphql.answer(root, **request.json)

    def repository_node(self, request):
        return {"issue": self._issue_node}

    def _issue_node(self, number):
        if type(issue := self.issues.get(number)) is not Issue:
            said = f"Could not resolve to an Issue with the number of {number}."
            raise FieldError("NOT_FOUND", said)

        def timeline(itemTypes, **paging):  # noqa: N803
            kinds = [kind.title().replace("_", "") for kind in itemTypes]
            events = [
                {"__typename": e.kind, "actor": actor(e.by), "createdAt": e.at, "label": e.label}
                for e in issue.events
                if e.kind in kinds
            ]
            return connection(events)(**paging)

        edits = [{"editor": actor(edit.by), "editedAt": edit.at} for edit in issue.edits[::-1]]
        return {
            **writing(issue),
            "number": issue.number,
            "title": issue.title,
            "updatedAt": MOMENT,
            "url": self.url_of(issue),
            "state": issue.state.upper(),
            "labels": connection([{"name": name} for name in issue.labels]),
            "comments": connection([self.comment_node(issue, each) for each in issue.comments]),
            "repository": {"nameWithOwner": self.repository},
            "userContentEdits": connection(edits),
            "timelineItems": timeline,
            "blockedBy": lambda **paging: connection([*map(self._issue_node, issue.blocked_by)])(
                **paging
            ),
        }

    def comment_node(self, issue, comment):
        url = f"{self.url}/{self.repository}/issues/{issue.number}#comment-{comment.id}"
        return {**writing(comment), "fullDatabaseId": str(comment.id), "url": url}


def writing(post):
    last = post.edits[-1] if post.edits else None
    return {
        "body": post.body or "",
        "author": actor(post.author),
        "createdAt": post.created,
        "editor": last and actor(last.by),
        "lastEditedAt": last and last.at,
    }


def actor(login):
    """GraphQL names a bot without the suffix that the REST API gives it."""
    if login is None:
        return None
    kind = "Bot" if login.endswith("[bot]") else "User"
    return {"__typename": kind, "login": login.removesuffix("[bot]")}
