"""A pull request as it is now, beside what devbot has done about it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

from markdown_it import MarkdownIt

from devbot.core import events
from devbot.core.follow_up import FollowUp
from devbot.core.following import Check, FollowableForge, Remark
from devbot.core.forge import EVIDENCE_STATUS, PullRequest
from devbot.core.history import History
from devbot.core.markup import topic_of
from devbot.delivery.answers import after_question
from devbot.delivery.cancelling import can_go_on
from devbot.delivery.following.wording import ended
from devbot.delivery.workplace import short_hash
from devbot.services.retry import patiently

_MENTION = re.compile(r"(?<![\w@/.-])@devbot(?![\w/-])", re.IGNORECASE)


def reply_topic(remark: Remark) -> str:
    """Return the marker by which the reply to a remark is known, even with no journal."""
    return f"reply/{short_hash(remark.id)}"


def checks_of(forge: FollowableForge, commit: str) -> list[Check]:
    """List a commit's checks, less devbot's own."""
    return [c for c in patiently(partial(forge.checks, commit)) if c.name != EVIDENCE_STATUS]


@dataclass(frozen=True)
class Situation:
    """What has happened and is not yet dealt with, whoever is behind it."""

    pull_request: PullRequest
    remarks: Sequence[Remark]
    checks: Sequence[Check]
    conflicts: bool
    runs: Sequence[History]
    """All of the task's, oldest first."""
    is_forced: bool = False
    """Whether a person wants another try at what rounds have left undone."""

    @classmethod
    def fetch(
        cls,
        forge: FollowableForge,
        pull_request: PullRequest,
        conflicts: bool,
        runs: Sequence[History],
        is_forced: bool = False,
    ) -> Self:
        """Read the conversation and the checks."""
        remarks = patiently(partial(forge.remarks, pull_request))
        checks = checks_of(forge, str(pull_request.head))
        return cls(pull_request, remarks, checks, conflicts, runs, is_forced)

    @cached_property
    def follow_ups(self) -> list[History]:
        """The runs that followed this pull request up. One that was retried counts from then."""
        number = self.pull_request.number
        ours = [run for run in self.runs if run.follow_up and run.follow_up.number == number]
        return sorted(ours, key=lambda run: run.attempt_started.at)

    @cached_property
    def past(self) -> list[FollowUp]:
        """What each of those set out to do."""
        return [run.follow_up for run in self.follow_ups if run.follow_up]

    @cached_property
    def asks(self) -> list[Remark]:
        """The remarks that ask for something, and that no round has taken."""
        taken = set(self._takers)
        for run in self.follow_ups:
            taken |= {each.comment_id or "" for each in run.all(events.Decided)}
            taken |= {remark for each in run.all(events.Answered) for remark in each.remarks}
        return [each for each in self._unreplied if each.id not in taken]

    @property
    def stranded(self) -> list[Remark]:
        """The requests that a round took and never got to reply to, which pass to the next."""
        stuck = {remark for remark, run in self._takers.items() if can_go_on(run)}
        return [each for each in self._unreplied if each.id in stuck]

    @cached_property
    def failures(self) -> list[Check]:
        """The failed checks that no round has been given on this commit."""
        given = {check.name for each in self._on_this_head for check in each.failures}
        return [each for each in self.checks if each.state == "failed" and each.name not in given]

    @property
    def has_new_conflicts(self) -> bool:
        """Whether it conflicts, and no round has tried to merge into this commit."""
        return self.conflicts and not any(each.has_conflicts for each in self._on_this_head)

    @property
    def answers(self) -> list[Remark]:
        """What has been said to a round that is waiting. A new review is for the next one."""
        if not self.follow_ups:
            return []
        threads = {request.remark.thread for request in self.past[-1].requests} - {None}
        return [
            each
            for each in after_question(self.follow_ups[-1], self.remarks)
            if each.body.strip()
            and not (self.is_ours(each) or each.requests_changes)
            and (each.kind != "inline" or each.thread in threads)
        ]

    @property
    def has_news(self) -> bool:
        """Whether a closer look may find something to do."""
        return bool(self.asks or self.failures or self.has_new_conflicts or self.answers)

    @cached_property
    def reruns(self) -> list[events.CheckRerun]:
        """The second tries that checks were given on this commit."""
        every = [each for run in self.follow_ups for each in run.all(events.CheckRerun)]
        return [each for each in every if each.commit == self.pull_request.head]

    def is_ours(self, remark: Remark) -> bool:
        """Tell devbot's own words. The author cannot: it often uses a person's token."""
        topic = topic_of(remark.body)
        # No account's marked reply is a request, or two devbots would answer each other.
        is_marked = topic is not None and (remark.own_account or topic.startswith("reply/"))
        return is_marked or remark.id in self._written

    @cached_property
    def _standing(self) -> list[History]:
        """The follow-ups, less any cut short by a close, which has been taken back by now."""
        closed = ("cancelled", ended("closed"))
        return [
            run
            for run in self.follow_ups
            if not run.finished or (run.finished.status, run.finished.reason) != closed
        ]

    @cached_property
    def _takers(self) -> dict[str, History]:
        """The latest round that was given each request, by the remark's id."""
        return {
            request.remark.id: run
            for run in self._standing
            if run.follow_up
            for request in run.follow_up.requests
        }

    @cached_property
    def _unreplied(self) -> list[Remark]:
        replied = {topic_of(each.body) for each in self.remarks if each.own_account}
        return [
            each
            for each in self.remarks
            if not self.is_ours(each) and _is_an_ask(each) and reply_topic(each) not in replied
        ]

    @cached_property
    def _written(self) -> set[str]:
        written = [each for run in self.runs for each in run.all(events.CommentWritten)]
        return {each.comment_id for each in written if each.on == "pull_request"}

    @property
    def _on_this_head(self) -> list[FollowUp]:
        tried = [] if self.is_forced else [run.follow_up for run in self._standing]
        return [each for each in tried if each and each.head == self.pull_request.head]


def _is_an_ask(remark: Remark) -> bool:
    if not remark.body.strip() or remark.resolved:
        return False
    return remark.kind == "inline" or remark.requests_changes or _addresses_devbot(remark.body)


def _addresses_devbot(markdown: str) -> bool:
    """A mention in code or in a quotation is none."""
    quotes = 0
    for block in MarkdownIt("commonmark").parse(markdown):
        quotes += block.nesting if block.tag == "blockquote" else 0
        prose = [each.content for each in block.children or [] if each.type == "text"]
        if not quotes and any(map(_MENTION.search, prose)):
            return True
    return False
