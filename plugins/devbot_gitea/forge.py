"""Pull requests on Gitea and Forgejo."""

import re
from collections.abc import Collection, Sequence
from itertools import islice
from urllib.parse import quote, urlsplit

from devbot.api import (
    AdapterContext,
    Check,
    Comment,
    CommitStatus,
    ConfigError,
    GitLogin,
    NewPullRequest,
    PullRequest,
    Pulse,
    Remark,
    ServiceError,
)
from devbot_gitea import checks
from devbot_gitea.client import Client
from devbot_gitea.pulses import Pulses
from devbot_gitea.replies import Pull
from devbot_gitea.repository import MAX_BODY_LENGTH, Repository
from devbot_gitea.reviews import Reviews
from devbot_gitea.writers import Writers

_DRAFT_PREFIX = "WIP: "
_MAX_TITLE_LENGTH = 255

# Gitea cannot list by head branch, and every new task would otherwise read the whole history.
_CLOSED_SEARCHED = 500


class GiteaForge:
    """The pull requests of the remote's repository."""

    max_body_length = MAX_BODY_LENGTH

    def __init__(self, context: AdapterContext) -> None:
        self._client = Client(context)
        self._site = self._client.site
        self._remote = context.remote
        self._repository = Repository(self._client, self._site.required_repository(context))
        self._pulls = f"{self._repository.path}/pulls"
        self._pulses = Pulses(self._client, self._repository)
        self._reviews = Reviews(self._client, self._repository)

    def check(self) -> str:
        """Prove that the token's account can write to the repository, and name both."""
        return self._repository.describe()

    def git_login(self) -> GitLogin | None:
        """Return the token as a login, if the remote is HTTP on this very instance."""
        if not (self._remote and self._site.owns(self._remote.url)):
            return None
        # With a token for a password, Gitea ignores the name.
        return GitLogin(username="devbot", password=self._client.token)

    def file_url(self, commit: str, path: str) -> str:
        """Return the address on the site itself, which a signed-in reader of a private one has."""
        return f"{self._site.url}/{self._repository.name}/raw/commit/{commit}/{quote(path)}"

    def find_pull_request(self, branch: str) -> PullRequest | None:
        """Return the open pull request from this repository's `branch`, or else its latest."""
        return self._find(branch, "open") or self._find(branch, "closed", _CLOSED_SEARCHED)

    def open_pull_request(self, request: NewPullRequest) -> PullRequest:
        """Open a pull request, or return the one that is open already."""
        aim = f"open a pull request from {request.branch} into {request.base}"
        title = (_DRAFT_PREFIX * request.draft + request.title)[:_MAX_TITLE_LENGTH]
        body = {"title": title, "body": request.body, "head": request.branch, "base": request.base}
        try:
            return _convert(self._client.call(aim, "POST", self._pulls, Pull, body))
        except ServiceError:
            if existing := self._find(request.branch, "open"):
                return existing
            raise

    def edit_body(self, pull_request: PullRequest, body: str) -> None:
        """Replace the description."""
        path = f"{self._pulls}/{pull_request.number}"
        self._client.send(f"edit {self._name(pull_request)}", "PATCH", path, {"body": body})

    def add_labels(self, pull_request: PullRequest, labels: Sequence[str]) -> None:
        """Add labels, and create those that the repository lacks."""
        if not labels:
            return
        known = {label.name.casefold(): label for label in reversed(self._repository.labels())}
        wanted = {name.casefold(): name for name in labels}
        self._repository.add_labels(
            pull_request.number,
            [known.get(key) or self._repository.create_label(wanted[key]) for key in wanted],
        )

    def request_reviews(self, pull_request: PullRequest, reviewers: Sequence[str]) -> None:
        """Ask people, and teams written as `org/team`, for a review."""
        names = [reviewer.removeprefix("@") for reviewer in reviewers]
        teams = [name.partition("/")[2] for name in names if "/" in name]
        # Gitea refuses the whole list if the pull request's author is on it.
        people = [n for n in names if "/" not in n and n.lower() != self._client.account.lower()]
        if people or teams:
            aim = f"ask {', '.join(names)} to review {self._name(pull_request)}"
            path = f"{self._pulls}/{pull_request.number}/requested_reviewers"
            self._client.send(aim, "POST", path, {"reviewers": people, "team_reviewers": teams})

    def set_status(self, commit: str, status: CommitStatus) -> None:
        """Set a status, unless it is there: Gitea keeps each one."""
        said = {"context": status.context, "description": status.description.strip()}
        said["target_url"] = status.url or ""
        for present in self._repository.statuses(commit):
            if present.status == status.state and present.model_dump(include={*said}) == said:
                return
        aim = f"set the status {status.context} on {commit[:12]}"
        path = f"{self._repository.path}/statuses/{quote(commit, '')}"
        self._client.send(aim, "POST", path, said | {"state": status.state})

    def comments(self, pull_request: PullRequest) -> Sequence[Comment]:
        """Read the conversation, oldest first."""
        return [*map(self._repository.as_comment, self._repository.posts(pull_request.number))]

    def add_comment(self, pull_request: PullRequest, markdown: str) -> str:
        """Post a comment and return its id."""
        return self._repository.add_comment(pull_request.number, markdown)

    def edit_comment(self, pull_request: PullRequest, comment_id: str, markdown: str) -> None:
        """Replace a comment's text."""
        self._repository.edit_comment(comment_id, markdown)

    def pulses(self, numbers: Collection[int]) -> Sequence[Pulse]:
        """Tell how these pull requests stand, from the list of the account's open ones."""
        return self._pulses.read(numbers)

    def pull_request(self, number: int) -> PullRequest:
        """Read a pull request as it is now."""
        return _convert(self._repository.pull(number))

    def number_in(self, url: str) -> int | None:
        """Read the number from the address of any of a pull request's pages."""
        start = re.escape(f"{self._site.path}/{self._repository.name}")
        path = urlsplit(url.strip()).path if self._site.owns(url) else ""
        found = re.fullmatch(rf"{start}/pulls/([0-9]{{1,18}})(?:/.*)?", path, re.IGNORECASE)
        return int(found[1]) if found else None

    def remarks(self, pull_request: PullRequest) -> Sequence[Remark]:
        """Read the conversation, the reviews and their comments, oldest first."""
        return self._reviews.read(pull_request.number)

    def can_write(self, author: str) -> bool:
        """Say whether an account may push. False if Gitea will not tell."""
        try:
            # A worker keeps this forge for days, so who can write is not remembered.
            return author in Writers(self._client, self._repository.name)
        except (ConfigError, ServiceError):
            return False

    def reply(self, pull_request: PullRequest, remark: Remark, markdown: str) -> str:
        """Answer on the remark's line, or else in the conversation."""
        return self._reviews.reply(pull_request.number, remark, markdown)

    def checks(self, commit: str) -> Sequence[Check]:
        """List a commit's statuses, which Gitea Actions reports through too."""
        return checks.read(self._client, self._repository, commit)

    def log(self, check: Check) -> str:
        """Return the end of an Actions job's log. Other CI keeps its logs to itself."""
        return checks.log(self._client, self._repository, check)

    def rerun(self, check: Check) -> None:
        """Do nothing: Gitea's API cannot run a job again, and no check says that it can."""

    def _find(self, branch: str, state: str, most: int | None = None) -> PullRequest | None:
        aim = f"find a pull request of {branch}"
        newest_first = self._client.pages(aim, self._pulls, Pull, state=state)
        for pull in islice(newest_first, most):
            # A fork may have a branch of the same name.
            if pull.head.label == branch and pull.head.repo_id == pull.base.repo_id:
                return _convert(pull)
        return None

    def _name(self, pull_request: PullRequest) -> str:
        return f"{self._repository.name}#{pull_request.number}"


def _convert(pull: Pull) -> PullRequest:
    return PullRequest(
        number=pull.number,
        url=pull.html_url,
        title=pull.title,
        body=pull.body,
        branch=pull.head.label,
        base=pull.base.label,
        state=pull.standing,
        draft=pull.draft,
        head=pull.head.sha or None,
    )
