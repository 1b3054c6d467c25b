"""The `github` forge."""

import re
from collections.abc import Collection, Sequence
from http import HTTPStatus
from urllib.parse import quote

from github import GithubException
from github.PullRequest import PullRequest as GitHubPull

from devbot.core.adapters import AdapterContext
from devbot.core.errors import ConfigError, ServiceError
from devbot.core.following import Check, FollowableForge, Pulse, Remark
from devbot.core.forge import CommitStatus, GitLogin, NewPullRequest, PullRequest
from devbot.core.remote import Remote
from devbot.core.text import one_line
from devbot.core.tracker import Comment
from devbot.forges.github import checks, pulses, remarks
from devbot.services.github.client import GHOST, MAX_BODY_LENGTH, Client, bounded
from devbot.services.github.credentials import GIT_USERNAME
from devbot.services.github.target import repository_of
from devbot.services.github.transport import reason

_MAX_TITLE_LENGTH = 256
_MAX_STATUS_LENGTH = 140


def create(context: AdapterContext) -> FollowableForge:
    """Build the forge for GITHUB_REPO, or else for the remote's repository."""
    return GitHubForge(Client(context, repository_of(context)), context.remote)


class GitHubForge:
    """One repository's pull requests."""

    max_body_length = MAX_BODY_LENGTH

    def __init__(self, client: Client, remote: Remote | None) -> None:
        self._client = client
        self._remote = remote

    def check(self) -> str:
        """Prove that the credential reaches the repository, and name both."""
        return self._client.describe()

    def git_login(self) -> GitLogin | None:
        """Return the token as a login, if the remote is HTTP on this very site."""
        if not (self._remote and self._client.site.owns(self._remote.url)):
            return None
        # Git cannot ask for another token halfway through a push, so it gets a new one.
        self._client.credential.discard()
        return GitLogin(username=GIT_USERNAME, password=self._client.credential.token)

    def file_url(self, commit: str, path: str) -> str:
        """Return the address on the site itself, which a signed-in reader of a private one has."""
        return f"{self._client.site.web_url}/{self._client.name}/raw/{commit}/{quote(path)}"

    def find_pull_request(self, branch: str) -> PullRequest | None:
        """Return the open pull request from this repository's `branch`, or else its latest."""
        return self._client.attempt(f"find a pull request of {branch}", lambda: self._find(branch))

    def open_pull_request(self, request: NewPullRequest) -> PullRequest:
        """Open a pull request, or return the one that is open already."""
        aim = f"open a pull request from {request.branch} into {request.base}"
        return self._client.attempt(aim, lambda: self._open(request, draft=request.draft))

    def edit_body(self, pull_request: PullRequest, body: str) -> None:
        """Replace the description."""
        pull = self._client.repository.get_pull(pull_request.number)
        self._client.attempt(f"edit {self._name(pull_request)}", lambda: pull.edit(body=body))

    def add_labels(self, pull_request: PullRequest, labels: Sequence[str]) -> None:
        """Add labels. GitHub creates those that the repository lacks."""
        if labels:
            self._client.add_labels(pull_request.number, labels)

    def request_reviews(self, pull_request: PullRequest, reviewers: Sequence[str]) -> None:
        """Ask people, and teams written as `org/team`, for a review."""
        names = [reviewer.removeprefix("@") for reviewer in reviewers]
        teams = [name.partition("/")[2] for name in names if "/" in name]
        # GitHub refuses the whole list if the pull request's author is on it.
        people = [n for n in names if "/" not in n and n.lower() != self._client.account.lower()]
        if people or teams:
            pull = self._client.repository.get_pull(pull_request.number)
            aim = f"ask {', '.join(names)} to review {self._name(pull_request)}"
            self._client.attempt(aim, lambda: pull.create_review_request(people, teams))

    def set_status(self, commit: str, status: CommitStatus) -> None:
        """Set a status, unless it is there: GitHub keeps each one, and takes only 1,000."""
        # It refuses characters outside the basic plane, and links that are not to the web.
        description = re.sub("[\U00010000-\U0010ffff]", "", status.description)
        wanted = {
            "context": status.context,
            "state": status.state,
            "description": one_line(description, _MAX_STATUS_LENGTH) or None,
            "target_url": status.url if re.match("https?://", status.url or "") else None,
        }
        aim, sha = f"set the status {status.context} on {commit[:12]}", quote(commit, safe="")
        present = self._client.pages(aim, f"/commits/{sha}/status", "statuses")
        if not any(wanted.items() <= each.items() for each in present):
            self._client.call(aim, "POST", f"/statuses/{sha}", wanted)

    def comments(self, pull_request: PullRequest) -> Sequence[Comment]:
        """Read the conversation, oldest first."""
        return self._client.comments(pull_request.number)

    def add_comment(self, pull_request: PullRequest, markdown: str) -> str:
        """Post a comment and return its id."""
        return self._client.add_comment(pull_request.number, markdown)

    def edit_comment(self, pull_request: PullRequest, comment_id: str, markdown: str) -> None:
        """Replace a comment's text."""
        self._client.edit_comment(pull_request.number, comment_id, markdown)

    def pulses(self, numbers: Collection[int]) -> Sequence[Pulse]:
        """Tell how these pull requests stand, in one query for each hundred."""
        return list(pulses.read(self._client, sorted(numbers)))

    def pull_request(self, number: int) -> PullRequest:
        """Read a pull request as it is now."""
        pull = self._client.repository.get_pull(number)
        return self._client.attempt(f"read {self._client.name}#{number}", lambda: _convert(pull))

    def number_in(self, url: str) -> int | None:
        """Read the number from the address of any of a pull request's pages."""
        site = re.escape(self._client.site.web_url)
        found = re.fullmatch(rf"{site}/([^/]+/[^/]+)/pull/([0-9]{{1,9}})(?:[/?#].*)?", url, re.I)
        return int(found[2]) if found and self._client.is_named(found[1]) else None

    def remarks(self, pull_request: PullRequest) -> Sequence[Remark]:
        """Read the conversation, the reviews and their threads, oldest first."""
        return remarks.read(self._client, pull_request)

    def can_write(self, author: str) -> bool:
        """Say whether an account may push. False if GitHub will not tell."""
        try:
            return author != GHOST and self._client.can_write(author)
        except (ConfigError, ServiceError):
            return False

    def reply(self, pull_request: PullRequest, remark: Remark, markdown: str) -> str:
        """Answer in the remark's thread, or else in the conversation."""
        if remark.thread is None:
            return self.add_comment(pull_request, markdown)
        return remarks.reply(self._client, pull_request, remark.thread, markdown)

    def checks(self, commit: str) -> Sequence[Check]:
        """List a commit's Actions jobs, other check runs and statuses."""
        return checks.read(self._client, commit)

    def log(self, check: Check) -> str:
        """Return the end of a job's log, or what another check run reported."""
        return checks.log(self._client, check)

    def rerun(self, check: Check) -> None:
        """Run the failed jobs of this job's workflow again."""
        if check.can_rerun:
            checks.rerun(self._client, check)

    def _find(self, branch: str) -> PullRequest | None:
        name = self._client.name
        head = f"{name.partition('/')[0]}:{branch}"
        # The filter names only the owner, who may have a fork with a branch of the same name.
        ours = [
            _convert(pull)
            for pull in bounded(self._client.repository.get_pulls(state="all", head=head))
            if pull.head.repo and pull.head.repo.full_name == name and pull.head.ref == branch
        ]
        return max(ours, key=lambda pull: (pull.state == "open", pull.number), default=None)

    def _open(self, request: NewPullRequest, *, draft: bool) -> PullRequest:
        try:
            pull = self._client.repository.create_pull(
                base=request.base,
                head=request.branch,
                title=one_line(request.title, _MAX_TITLE_LENGTH),
                body=request.body,
                draft=draft,
            )
        except GithubException as error:
            if error.status != HTTPStatus.UNPROCESSABLE_ENTITY:
                raise
            if (existing := self._find(request.branch)) and existing.state == "open":
                return existing
            # Drafts depend on the owner's plan, and only this wording says so.
            if draft and "draft pull request" in reason(error).lower():
                return self._open(request, draft=False)
            raise
        return _convert(pull)

    def _name(self, pull_request: PullRequest) -> str:
        return f"{self._client.name}#{pull_request.number}"


def _convert(pull: GitHubPull) -> PullRequest:
    return PullRequest(
        number=pull.number,
        url=pull.html_url,
        title=pull.title,
        body=pull.body or "",
        branch=pull.head.ref,
        base=pull.base.ref,
        state="open" if pull.state == "open" else "merged" if pull.merged_at else "closed",
        draft=bool(pull.draft),
        head=pull.head.sha,
    )
