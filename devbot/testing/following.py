"""The conformance suite for forges whose pull requests can be followed.

Subclass `FollowingConformance`, beside `ForgeConformance`, and give it the fixtures `forge` and
`people`. The repository is a real one, with a commit on `main`.
"""

import time
from collections.abc import Callable, Mapping
from typing import Any, Literal, Protocol

import pytest

from devbot.core import limits
from devbot.core.following import Check, CheckState, FollowableForge, Pulse
from devbot.core.forge import CommitStatus, NewPullRequest, PullRequest

_BRANCH = "devbot/proj-1"
_FILE = "src/greeting.py"
_AWKWARD_TEXT = "@devbot don't $(touch x)\n\n# 日本語 🙂 <b> & \\n"


class People(Protocol):
    """The people and the CI at a forge, who act without going through the adapter."""

    @property
    def writer(self) -> str:
        """The account that does these things. It has write access, and is not devbot's."""

    def push(self, branch: str, files: Mapping[str, str]) -> str:
        """Commit files to a branch, which starts from `main` if it is new. Return the commit."""

    def comment(self, pull: PullRequest, body: str) -> object:
        """Comment in the conversation."""

    def review(
        self, pull: PullRequest, body: str, verdict: Literal["changes", "approve", "comment"]
    ) -> object:
        """Submit a review."""

    def comment_on_line(self, pull: PullRequest, path: str, line: int, body: str) -> Any:
        """Start a thread on a line of the new file, and return what `resolve` takes."""

    def resolve(self, pull: PullRequest, thread: Any) -> None:
        """Mark a thread as resolved."""

    def set_check(self, commit: str, name: str, state: CheckState, log: str = "") -> object:
        """Report a result, as CI does."""

    def merge(self, pull: PullRequest) -> None:
        """Merge a pull request."""

    def close(self, pull: PullRequest) -> None:
        """Close a pull request without merging it."""


class FollowingConformance:
    """What the watcher and follow-up rounds rely on."""

    @pytest.fixture
    def pull(self, forge: FollowableForge, people: People) -> PullRequest:
        """An open pull request that adds three lines."""
        people.push(_BRANCH, {_FILE: "one\ntwo\nthree\n"})
        return _open(forge, _BRANCH)

    def test_a_pull_request_is_found_by_number_and_by_address(
        self, forge: FollowableForge, pull: PullRequest
    ) -> None:
        """People paste addresses, and one of another repository is not this one's."""
        assert forge.pull_request(pull.number) == pull
        assert forge.number_in(pull.url) == pull.number
        for other in (pull.url.replace("://", "://elsewhere.example/"), "7", "http://[", ""):
            assert forge.number_in(other) is None

    def test_a_pulse_stays_the_same_until_something_happens(
        self, forge: FollowableForge, people: People, pull: PullRequest
    ) -> None:
        """Even when two things happen within one second."""
        first = _pulse(forge, pull)
        assert (first.state, first.head, first.ended) == ("open", pull.head, None)
        assert _pulse(forge, pull).version == first.version

        for act in (
            lambda: people.comment(pull, "One"),
            lambda: people.comment(pull, "Two"),
            lambda: people.review(pull, "Three", "changes"),
            lambda: people.comment_on_line(pull, _FILE, 2, "Four"),
            lambda: people.comment_on_line(pull, _FILE, 3, "Five"),
        ):
            before = _pulse(forge, pull).version
            act()
            assert _pulse(forge, pull).version != before

    def test_a_pulse_follows_a_push(
        self, forge: FollowableForge, people: People, pull: PullRequest
    ) -> None:
        """A round must start from what people have added."""
        before = _pulse(forge, pull)

        commit = people.push(_BRANCH, {"more.txt": "More\n"})

        _soon(lambda: _pulse(forge, pull).head == commit)
        assert _pulse(forge, pull).version != before.version
        assert forge.pull_request(pull.number).head == commit

    def test_a_pulse_tells_of_a_conflict(
        self, forge: FollowableForge, people: People, pull: PullRequest
    ) -> None:
        """A base that has only moved on is no conflict, and one that is settled is over."""
        people.push("main", {"other.txt": "Harmless\n"})
        assert not _pulse(forge, pull).conflicts

        people.push("main", {_FILE: "uno\n"})
        _soon(lambda: _pulse(forge, pull).conflicts)

        people.push(_BRANCH, {_FILE: "uno\n", "more.txt": "More\n"})
        _soon(lambda: not _pulse(forge, pull).conflicts)

    def test_pulses_tell_how_each_ended_and_leave_out_the_rest(
        self, forge: FollowableForge, people: People, pull: PullRequest
    ) -> None:
        """One that was never there does not cost the others."""
        for branch in ("closed", "merged", "not-asked"):
            people.push(branch, {f"{branch}.txt": "A change\n"})
        closed, merged, _ = (_open(forge, each) for each in ("closed", "merged", "not-asked"))
        people.close(closed)
        people.merge(merged)

        pulses = forge.pulses([pull.number, closed.number, 9999, merged.number])

        assert sorted((each.number, each.state, bool(each.ended)) for each in pulses) == [
            (pull.number, "open", False),
            (closed.number, "closed", True),
            (merged.number, "merged", True),
        ]
        assert all(each.ended.tzinfo for each in pulses if each.ended)
        assert not any(each.conflicts for each in pulses)
        assert forge.pull_request(merged.number).state == "merged"
        assert not forge.pulses([])

    def test_remarks_of_every_kind_are_read(
        self, forge: FollowableForge, people: People, pull: PullRequest
    ) -> None:
        """Each says who made it, and where."""
        people.comment(pull, _AWKWARD_TEXT)
        people.review(pull, "Not yet.", "changes")
        people.comment_on_line(pull, _FILE, 2, "Rename this.")
        ours = forge.add_comment(pull, "Noted.")

        remarks = forge.remarks(pull)

        read = {r.body: (r.kind, r.requests_changes, r.path, r.line) for r in remarks}
        assert read == {
            _AWKWARD_TEXT: ("comment", False, None, None),
            "Not yet.": ("review", True, None, None),
            "Rename this.": ("inline", False, _FILE, 2),
            "Noted.": ("comment", False, None, None),
        }
        assert len({remark.id for remark in remarks}) == len(remarks) == len(read)
        assert [remark.id for remark in remarks if remark.own_account] == [ours]
        assert {remark.author for remark in remarks if not remark.own_account} == {people.writer}
        assert not any(remark.is_bot or remark.resolved for remark in remarks)
        assert all(remark.created.tzinfo for remark in remarks)
        assert [r.created for r in remarks] == sorted(r.created for r in remarks)
        assert forge.can_write(people.writer)

    def test_an_approval_withdraws_a_request_for_changes(
        self, forge: FollowableForge, people: People, pull: PullRequest
    ) -> None:
        """A review that only comments does not."""
        people.review(pull, "Not yet.", "changes")
        people.review(pull, "By the way.", "comment")
        assert [r.body for r in forge.remarks(pull) if r.requests_changes] == ["Not yet."]

        people.review(pull, "", "approve")
        read = [(remark.body, remark.requests_changes) for remark in forge.remarks(pull)]
        assert read == [("Not yet.", False), ("By the way.", False)]

    def test_a_reply_joins_its_thread(
        self, forge: FollowableForge, people: People, pull: PullRequest
    ) -> None:
        """So does a reply to a reply. Resolving one thread leaves the others open."""
        thread = people.comment_on_line(pull, _FILE, 1, "First")
        people.comment_on_line(pull, _FILE, 3, "Second")
        first, second = forge.remarks(pull)

        posted = forge.reply(pull, first, _AWKWARD_TEXT)
        [reply] = (remark for remark in forge.remarks(pull) if remark.id == posted)
        again = forge.reply(pull, reply, "And more.")
        people.resolve(pull, thread)

        assert (reply.kind, reply.body, reply.own_account) == ("inline", _AWKWARD_TEXT, True)
        assert first.thread != second.thread
        now = {remark.id: remark for remark in forge.remarks(pull)}
        assert {key: (remark.thread, remark.line) for key, remark in now.items()} == {
            **dict.fromkeys([first.id, posted, again], (first.thread, 1)),
            second.id: (second.thread, 3),
        }
        assert (now[first.id].resolved, now[second.id].resolved) == (True, False)
        assert not forge.comments(pull)

    def test_a_reply_to_a_review_or_a_comment_can_be_found_again(
        self, forge: FollowableForge, people: People, pull: PullRequest
    ) -> None:
        """A round that was killed looks for its replies before it posts them."""
        people.review(pull, "Not yet.", "changes")
        people.comment(pull, "Why?")

        posted = {forge.reply(pull, r, f"Re: {r.body}"): r.body for r in forge.remarks(pull)}

        ours = {remark.id: remark.body for remark in forge.remarks(pull) if remark.own_account}
        assert ours == {key: f"Re: {body}" for key, body in posted.items()}

    def test_checks_are_the_latest_of_each_name_on_that_commit(
        self, forge: FollowableForge, people: People, pull: PullRequest
    ) -> None:
        """devbot's own status is among them."""
        assert pull.head
        assert not forge.checks(pull.head)
        people.set_check(people.push("other", {"other.txt": "A change\n"}), "lint", "failed")
        people.set_check(pull.head, "lint", "failed")
        people.set_check(pull.head, "lint", "passed")
        people.set_check(pull.head, "docs", "pending")
        people.set_check(pull.head, "unit tests (3.12)", "failed")
        ours = CommitStatus(context="devbot/evidence", state="success", description="Passed")
        forge.set_status(pull.head, ours)

        # A forge may put the name of a job's workflow before its own.
        found = [(c.name.rpartition(" / ")[2], c.state) for c in forge.checks(pull.head)]

        assert sorted(found) == [
            ("devbot/evidence", "passed"),
            ("docs", "pending"),
            ("lint", "passed"),
            ("unit tests (3.12)", "failed"),
        ]

    def test_a_second_failure_is_told_from_the_first(
        self, forge: FollowableForge, people: People, pull: PullRequest
    ) -> None:
        """A job may be run again, and fail again, between two polls."""
        pulses, checks = [_pulse(forge, pull).checks], []
        for log in ("Once", "Twice"):
            checks.append(_fail(forge, people, pull, log))
            pulses.append(_pulse(forge, pull).checks)

        assert checks[0].name == checks[1].name
        assert checks[0].id != checks[1].id
        assert pulses == [None] * 3 or len(set(pulses)) == len(pulses)

    def test_a_log_keeps_its_end(
        self, forge: FollowableForge, people: People, pull: PullRequest
    ) -> None:
        """That is where the failure is. A forge that has no logs gives none."""
        log = forge.log(_fail(forge, people, pull, "é" * limits.MIB + "\n1 failed\n"))

        assert not log or log.rstrip().endswith("é\n1 failed")
        assert len(log) <= limits.MIB


def _open(forge: FollowableForge, branch: str) -> PullRequest:
    request = NewPullRequest(title="Add a greeting", body="Hello.", branch=branch, base="main")
    return forge.open_pull_request(request)


def _pulse(forge: FollowableForge, pull: PullRequest) -> Pulse:
    [pulse] = forge.pulses([pull.number])
    return pulse


def _fail(forge: FollowableForge, people: People, pull: PullRequest, log: str) -> Check:
    assert pull.head
    people.set_check(pull.head, "test", "failed", log)
    [check] = forge.checks(pull.head)
    return check


def _soon(holds: Callable[[], bool]) -> None:
    """Forges work out heads and conflicts in the background."""
    deadline = time.monotonic() + 90
    while not holds():
        assert time.monotonic() < deadline, "The forge never showed it."
        time.sleep(0.2)
