"""The conformance suite for forges.

Subclass `ForgeConformance` and give it two fixtures, `forge` and `maintainer`:

    class TestMyForge(ForgeConformance):
        @pytest.fixture
        def forge(self, context):
            return my_plugin.devbot_forges()[0].create(context)

        @pytest.fixture
        def maintainer(self, service):
            return MyMaintainer(service)

The repository starts with a branch `main` and no pull request.
"""

from collections.abc import Sequence
from typing import Protocol
from urllib.parse import unquote

import pytest

from devbot.core.errors import NotFoundError
from devbot.core.forge import CommitStatus, Forge, NewPullRequest, PullRequest

_BRANCH = "devbot/proj-1"
_AWKWARD_TITLE = "Don't $(touch x): 日本語 #1"
_AWKWARD_TEXT = "---\nstate: merged\n---\n\n# 日本語 🙂\n\n    <b> & \\n\n\n`devbot:summary`"


class Maintainer(Protocol):
    """A person at the forge, who acts and looks without going through the adapter."""

    @property
    def reviewers(self) -> Sequence[str]:
        """Two or more people or teams who can be asked for a review."""

    def push(self, branch: str) -> None:
        """Create a branch that has something to merge."""

    def close(self, pull_request: PullRequest) -> None:
        """Close a pull request without merging it."""

    def merge(self, pull_request: PullRequest) -> None:
        """Merge a pull request."""

    def comment(self, pull_request: PullRequest, markdown: str) -> None:
        """Comment from an account that is not devbot's."""

    def labels_on(self, pull_request: PullRequest) -> Sequence[str]:
        """List a pull request's labels."""

    def tip(self, branch: str) -> str:
        """Return the commit that a branch is at."""

    def statuses_on(self, commit: str) -> Sequence[tuple[str, str]]:
        """List the context and state of each status that the forge keeps, oldest first."""

    def reviewers_of(self, pull_request: PullRequest) -> Sequence[str]:
        """List who was asked for a review, as `reviewers` spells them."""


class ForgeConformance:
    """What devbot relies on in every forge."""

    @pytest.fixture
    def pull(self, forge: Forge, maintainer: Maintainer) -> PullRequest:
        """An open pull request."""
        maintainer.push(_BRANCH)
        return forge.open_pull_request(_request())

    def test_check_names_the_repository(self, forge: Forge) -> None:
        """People see this line, so it says something."""
        assert forge.check().strip()

    def test_a_file_url_names_its_commit_and_path(self, forge: Forge) -> None:
        """It is posted for reviewers, so it keeps its meaning and holds no login."""
        commit, path = "0123456789abcdef" * 2 + "01234567", "run-1/0f3a-report.v2.png"

        url = forge.file_url(commit, path)

        assert "://" in url
        assert commit in url
        assert path in unquote(url)
        assert not (login := forge.git_login()) or login.password not in url

    def test_a_pull_request_is_found_as_it_was_opened(
        self, forge: Forge, pull: PullRequest
    ) -> None:
        """Text stays literal, and a resumed run finds what the first one made."""
        assert (pull.title, pull.body) == (_AWKWARD_TITLE, _AWKWARD_TEXT)
        assert (pull.branch, pull.base, pull.state, pull.draft) == (_BRANCH, "main", "open", False)
        assert "://" in pull.url
        assert forge.find_pull_request(_BRANCH) == pull

    @pytest.mark.usefixtures("pull")
    @pytest.mark.parametrize("branch", ["main", _BRANCH[:-1], _BRANCH + "0", _BRANCH.upper()])
    def test_only_the_very_branch_finds_it(self, forge: Forge, branch: str) -> None:
        """Another task's pull request is never taken for this one's."""
        assert forge.find_pull_request(branch) is None

    def test_any_name_that_git_accepts_will_do(self, forge: Forge, maintainer: Maintainer) -> None:
        """Branch names reach URLs and files."""
        branch, base = "devbot/日本語+a&b#1%20", "release/1.x(lts)"
        maintainer.push(base)
        maintainer.push(branch)

        opened = forge.open_pull_request(_request(branch=branch, base=base))

        assert (opened.branch, opened.base) == (branch, base)
        assert forge.find_pull_request(branch) == opened

    def test_opening_it_twice_gives_one(self, forge: Forge, pull: PullRequest) -> None:
        """Looking first cannot rule out a race."""
        assert forge.open_pull_request(_request()) == pull

    def test_a_draft_is_reported_as_what_it_became(
        self, forge: Forge, maintainer: Maintainer
    ) -> None:
        """A forge without drafts opens a normal pull request, and says so."""
        maintainer.push(_BRANCH)

        opened = forge.open_pull_request(_request(draft=True))

        assert forge.find_pull_request(_BRANCH) == opened

    def test_closed_and_merged_are_told_apart(
        self, forge: Forge, maintainer: Maintainer, pull: PullRequest
    ) -> None:
        """An ended pull request is still found, until the branch has a later one."""
        maintainer.close(pull)
        assert _found(forge) == pull.model_copy(update={"state": "closed"})

        second = forge.open_pull_request(_request())
        assert second.number != pull.number
        assert _found(forge) == second

        maintainer.merge(second)
        assert _found(forge) == second.model_copy(update={"state": "merged"})

    def test_editing_the_body_changes_nothing_else(self, forge: Forge, pull: PullRequest) -> None:
        """The longest body that the forge promises fits."""
        body = "é" * forge.max_body_length

        forge.edit_body(pull, body)

        assert _found(forge) == pull.model_copy(update={"body": body})

    def test_labels_add_up(self, forge: Forge, maintainer: Maintainer, pull: PullRequest) -> None:
        """Adding none, or the same again, is harmless."""
        for labels in ([], ["bot"], ["bot", "area/needs review"]):
            forge.add_labels(pull, labels)

        assert sorted(maintainer.labels_on(pull)) == ["area/needs review", "bot"]

    def test_reviewers_add_up(
        self, forge: Forge, maintainer: Maintainer, pull: PullRequest
    ) -> None:
        """Asking nobody, or the same again, is harmless."""
        first, *others = maintainer.reviewers
        for reviewers in ([], [first], others, others):
            forge.request_reviews(pull, reviewers)

        assert sorted(maintainer.reviewers_of(pull)) == sorted(maintainer.reviewers)

    def test_the_head_is_the_branchs_tip(self, maintainer: Maintainer, pull: PullRequest) -> None:
        """Evidence belongs to one commit."""
        assert pull.head == maintainer.tip(_BRANCH)

    def test_a_status_is_replaced_and_never_piles_up(
        self, forge: Forge, maintainer: Maintainer, pull: PullRequest
    ) -> None:
        """A resumed run sets it again."""
        commit, context = maintainer.tip(pull.branch), "devbot/evidence"
        failed = CommitStatus(context=context, state="failure", description="é" * 140, url=pull.url)

        for _ in range(2):
            forge.set_status(commit, failed)
        assert maintainer.statuses_on(commit) == [(context, "failure")]

        forge.set_status(commit, CommitStatus(context=context, state="success", description=""))
        assert dict(maintainer.statuses_on(commit)) == {context: "success"}

    def test_comments_say_whose_they_are(
        self, forge: Forge, maintainer: Maintainer, pull: PullRequest
    ) -> None:
        """A person who copies devbot's marker is still not devbot."""
        maintainer.comment(pull, "Mine.\n\n`devbot:summary`")
        posted = forge.add_comment(pull, _AWKWARD_TEXT)

        theirs, ours = forge.comments(pull)

        assert (theirs.body, theirs.own_account) == ("Mine.\n\n`devbot:summary`", False)
        assert (ours.id, ours.body, ours.own_account) == (posted, _AWKWARD_TEXT, True)

    def test_every_comment_is_read_in_order(
        self, forge: Forge, maintainer: Maintainer, pull: PullRequest
    ) -> None:
        """The managed comment may be on any page."""
        bodies = [f"Comment {number}" for number in range(105)]
        for body in bodies:
            maintainer.comment(pull, body)

        assert [comment.body for comment in forge.comments(pull)] == bodies

    def test_comments_stay_with_their_pull_request(
        self, forge: Forge, maintainer: Maintainer, pull: PullRequest
    ) -> None:
        """Two tasks never share a conversation."""
        maintainer.push("other")
        other = forge.open_pull_request(_request(branch="other"))

        forge.add_comment(pull, "Only here.")

        assert not forge.comments(other)

    def test_a_comment_is_edited_in_place(self, forge: Forge, pull: PullRequest) -> None:
        """The longest comment that the forge promises fits."""
        first, second = forge.add_comment(pull, "One"), forge.add_comment(pull, "Two")
        longest = "é" * forge.max_body_length

        forge.edit_comment(pull, first, longest)

        read = [(comment.id, comment.body, comment.own_account) for comment in forge.comments(pull)]
        assert read == [(first, longest, True), (second, "Two", True)]

    def test_a_missing_comment_cannot_be_edited(self, forge: Forge, pull: PullRequest) -> None:
        """A person may have deleted it."""
        with pytest.raises(NotFoundError):
            forge.edit_comment(pull, "987654321", "Gone")


def _request(branch: str = _BRANCH, base: str = "main", *, draft: bool = False) -> NewPullRequest:
    return NewPullRequest(
        title=_AWKWARD_TITLE, body=_AWKWARD_TEXT, branch=branch, base=base, draft=draft
    )


def _found(forge: Forge) -> PullRequest | None:
    return forge.find_pull_request(_BRANCH)
