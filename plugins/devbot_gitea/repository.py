"""What a repository's issues and pull requests share: comments and labels."""

from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import quote

from devbot.api import Comment, CredentialError, NotFoundError
from devbot_gitea.client import Client
from devbot_gitea.replies import Combined, Label, Many, Note, Overview, Post, Pull, Status

MAX_BODY_LENGTH = 65_536
"""Gitea sets no limit, so this is GitHub's: a pipeline then publishes the same on both."""

_LABEL_COLOUR = "#ededed"


class Repository:
    """One repository, by its `owner/name`."""

    def __init__(self, client: Client, name: str) -> None:
        self._client = client
        self.name = name
        self.path = f"/repos/{name}"

    def describe(self) -> str:
        """Prove that the token's account can write here, and name both."""
        account = self._client.account
        overview = self._client.call(f"read the repository {self.name}", "GET", self.path, Overview)
        where = f"{overview.full_name} on {self._client.site.name}"
        if not overview.permissions.push:
            raise CredentialError(f"{account} cannot write to {where}.", "Give it write access.")
        return f"{where}, as {account}"

    def pull(self, number: int) -> Pull:
        """Read a pull request."""
        aim = f"read {self.name}#{number}"
        return self._client.call(aim, "GET", f"{self.path}/pulls/{number}", Pull)

    def posts(self, number: int) -> list[Note]:
        """Read the comments on an issue or a pull request. Gitea sends them all at once."""
        aim, path = f"read the comments on {self.name}#{number}", f"{self.path}/issues/{number}"
        posts = self._client.call(aim, "GET", f"{path}/comments", Many[Note])
        return sorted(posts, key=lambda post: (post.created_at, post.id))

    def as_comment(self, post: Post) -> Comment:
        """Convert a comment, and say whether it is this account's."""
        return Comment(
            id=str(post.id),
            author=post.author,
            body=post.body,
            created=post.created_at,
            own_account=post.login == self._client.account,
        )

    def add_comment(self, number: int, markdown: str) -> str:
        """Post a comment and return its id."""
        aim, path = f"comment on {self.name}#{number}", f"{self.path}/issues/{number}/comments"
        return str(self._client.call(aim, "POST", path, Post, {"body": markdown}).id)

    def edit_comment(self, comment_id: str, markdown: str) -> None:
        """Replace a comment's text."""
        path = f"{self.path}/issues/comments/{quote(comment_id, '')}"
        self._client.send(f"edit a comment in {self.name}", "PATCH", path, {"body": markdown})

    def statuses(self, commit: str) -> list[Status]:
        """List a commit's latest status in each context."""
        aim, path = (
            f"read the statuses of {commit[:12]}",
            f"{self.path}/commits/{quote(commit, '')}",
        )
        return list(
            self._client.nested_pages(aim, f"{path}/status", Combined, lambda page: page.statuses)
        )

    def labels(self) -> list[Label]:
        """List the labels that can be used here, with the organisation's, oldest first."""
        aim = f"list the labels of {self.name}"
        labels = list(self._client.pages(aim, f"{self.path}/labels", Label))
        # The owner may be a person, or the token may lack read:organization.
        with suppress(NotFoundError, CredentialError):
            labels += self._client.pages(aim, f"/orgs/{self.name.partition('/')[0]}/labels", Label)
        return sorted(labels, key=lambda label: label.id)

    def create_label(self, name: str) -> Label:
        """Create a label, or return the one that another run made at the same moment."""
        aim, path = f"create the label {name} in {self.name}", f"{self.path}/labels"
        ours = self._client.call(aim, "POST", path, Label, {"name": name, "color": _LABEL_COLOUR})

        # Gitea lets two labels share a name, so all runs settle on the oldest.
        oldest = next((label for label in self.labels() if label.name == ours.name), ours)
        if oldest != ours:
            self._client.send(aim, "DELETE", f"{path}/{ours.id}")
        return oldest

    def add_labels(self, number: int, labels: Iterable[Label]) -> None:
        """Add labels to an issue or a pull request."""
        path, body = f"{self.path}/issues/{number}/labels", {"labels": [each.id for each in labels]}
        self._client.send(f"label {self.name}#{number}", "POST", path, body)

    def remove_label(self, number: int, label: Label) -> None:
        """Take one label off an issue."""
        aim = f"take the label {label.name} off {self.name}#{number}"
        self._client.send(aim, "DELETE", f"{self.path}/issues/{number}/labels/{label.id}")
