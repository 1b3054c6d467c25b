"""Merge requests on GitLab."""

import re
from collections.abc import Collection, Sequence
from urllib.parse import quote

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
    one_line,
)
from devbot_gitlab import checks, pulses, reviews
from devbot_gitlab.client import Client, read, read_all
from devbot_gitlab.project import MAX_BODY_LENGTH, Notes, Project, joined
from devbot_gitlab.quick_actions import inert_description
from devbot_gitlab.replies import MergeRequest

_DRAFT_PREFIX = "Draft: "
_MAX_TITLE_LENGTH = 255
_USERNAME = re.compile(r"[\w.-]+")


class GitLabForge:
    """The merge requests of the remote's project."""

    max_body_length = MAX_BODY_LENGTH

    def __init__(self, context: AdapterContext) -> None:
        self._client = Client(context)
        self._site = self._client.site
        self._remote = context.remote
        self._project = Project(self._client, self._site.required_project(context))

    def check(self) -> str:
        """Prove that the token's account can push to the project, and name both."""
        return self._project.describe("Developer")

    def git_login(self) -> GitLogin | None:
        """Return the token as a login, if the remote is HTTP on this very instance."""
        if not (self._remote and self._site.owns(self._remote.url)):
            return None
        return GitLogin(username="oauth2", password=self._client.token)

    def file_url(self, commit: str, path: str) -> str:
        """Return the address on the site itself, which a signed-in reader of a private one has."""
        return f"{self._site.url}/{self._project.name}/-/raw/{commit}/{quote(path)}"

    def find_pull_request(self, branch: str) -> PullRequest | None:
        """Return the open merge request from this project's `branch`, or else its latest."""
        with self._client.trying(f"find a merge request of {branch}"):
            listed = self._project.api.mergerequests.list(iterator=True, source_branch=branch)
            every = read_all(MergeRequest, listed)
        # A fork may have a branch of the same name.
        source = (self._project.overview.id, branch)
        ours = [_convert(it) for it in every if (it.source_project_id, it.source_branch) == source]
        return max(ours, key=lambda pull: (pull.state == "open", pull.number), default=None)

    def open_pull_request(self, request: NewPullRequest) -> PullRequest:
        """Open a merge request, or return the one that is open already."""
        if (existing := self.find_pull_request(request.branch)) and existing.state == "open":
            return existing
        wanted = {
            "source_branch": request.branch,
            "target_branch": request.base,
            "title": one_line(_DRAFT_PREFIX * request.draft + request.title, _MAX_TITLE_LENGTH),
            "description": inert_description(request.body),
        }
        with self._client.trying(f"open a merge request from {request.branch} into {request.base}"):
            return _convert(read(MergeRequest, self._project.api.mergerequests.create(wanted)))

    def edit_body(self, pull_request: PullRequest, body: str) -> None:
        """Replace the description."""
        self._update(pull_request, "edit", description=inert_description(body))

    def add_labels(self, pull_request: PullRequest, labels: Sequence[str]) -> None:
        """Add labels. GitLab creates those that the project and its groups lack."""
        if labels:
            known = {name.casefold(): name for name in self._project.labels()}
            spelled = (known.get(name.casefold(), name) for name in labels)
            self._update(pull_request, "label", add_labels=joined(spelled))

    def request_reviews(self, pull_request: PullRequest, reviewers: Sequence[str]) -> None:
        """Add people to the reviewers, and then name any who could not be added."""
        names = [reviewer.removeprefix("@") for reviewer in reviewers]
        if not names:
            return
        found = {name: self._project.user(name) for name in names if _USERNAME.fullmatch(name)}
        present = self._read(pull_request.number).reviewers or []
        wanted = [*dict.fromkeys(user.id for user in [*present, *found.values()] if user)]
        if len(wanted) > len(present):
            aim = "ask for reviews of"
            present = self._update(pull_request, aim, reviewer_ids=wanted).reviewers or []

        if left_out := [name for name in names if found.get(name) not in present]:
            raise ServiceError(
                f"GitLab did not make {', '.join(left_out)} a reviewer of {pull_request.url}.",
                "Name people who can see the project, and not groups. GitLab Free takes only one.",
            )

    def set_status(self, commit: str, status: CommitStatus) -> None:
        """Set a status, unless it is there. It joins the commit's newest pipeline."""
        checks.set_status(self._project, commit, status)

    def comments(self, pull_request: PullRequest) -> Sequence[Comment]:
        """Read the notes that are not on the diff, oldest first."""
        notes = self._notes(pull_request)
        return [notes.as_comment(it) for it in notes.read() if it.is_for_all and not it.position]

    def add_comment(self, pull_request: PullRequest, markdown: str) -> str:
        """Post a note and return its id."""
        return self._notes(pull_request).add(markdown)

    def edit_comment(self, pull_request: PullRequest, comment_id: str, markdown: str) -> None:
        """Replace a note's text."""
        self._notes(pull_request).edit(comment_id, markdown)

    def pulses(self, numbers: Collection[int]) -> Sequence[Pulse]:
        """Tell how these merge requests stand, in two requests for each hundred."""
        return list(pulses.read_pulses(self._project, sorted(numbers)))

    def pull_request(self, number: int) -> PullRequest:
        """Read a merge request as it is now."""
        return _convert(self._read(number))

    def number_in(self, url: str) -> int | None:
        """Read the number from the address of any of a merge request's pages."""
        if not (found := self._site.merge_request(url)):
            return None
        name, project = found.project.lower(), self._project
        is_ours = (
            name == project.name.lower() or name == project.overview.path_with_namespace.lower()
        )
        return found.number if is_ours else None

    def remarks(self, pull_request: PullRequest) -> Sequence[Remark]:
        """Read the notes, threads and requests for changes, oldest first."""
        return reviews.read_remarks(self._project, pull_request)

    def can_write(self, author: str) -> bool:
        """Say whether an account is a Developer or higher. False if GitLab will not tell."""
        try:
            user = self._project.user(author) if _USERNAME.fullmatch(author) else None
            return user is not None and self._project.can_write(user)
        except (ConfigError, ServiceError):
            return False

    def reply(self, pull_request: PullRequest, remark: Remark, markdown: str) -> str:
        """Answer in the remark's thread. A lone note is not made one, which could block a merge."""
        if remark.thread is None:
            return self.add_comment(pull_request, markdown)
        return reviews.reply(self._project, pull_request, remark.thread, markdown)

    def checks(self, commit: str) -> Sequence[Check]:
        """List the jobs and statuses of a commit, and of a merged results pipeline for it."""
        return checks.read_checks(self._project, commit)

    def log(self, check: Check) -> str:
        """Return the end of a job's log."""
        return checks.log(self._project, check)

    def rerun(self, check: Check) -> None:
        """Retry a job, unless it has been."""
        if check.can_rerun:
            checks.retry(self._project, check)

    def _read(self, number: int) -> MergeRequest:
        with self._client.trying(f"read {self._project.name}!{number}"):
            return read(MergeRequest, self._project.api.mergerequests.get(number))

    def _update(self, pull: PullRequest, verb: str, **changes: object) -> MergeRequest:
        with self._client.trying(f"{verb} {self._project.name}!{pull.number}"):
            return read(MergeRequest, self._project.api.mergerequests.update(pull.number, changes))

    def _notes(self, pull: PullRequest) -> Notes:
        return Notes(self._project, "!", pull.number)


def _convert(merge_request: MergeRequest) -> PullRequest:
    return PullRequest(
        number=merge_request.iid,
        url=merge_request.web_url,
        title=merge_request.title,
        body=merge_request.description,
        branch=merge_request.source_branch,
        base=merge_request.target_branch,
        state=merge_request.standing,
        draft=merge_request.draft,
        head=merge_request.sha,
    )
