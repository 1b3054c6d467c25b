"""What people say to a waiting run: an answer, an approval or a rejection."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile
from typing import Protocol, TypeVar

from devbot.core import events
from devbot.core.errors import ConfigError
from devbot.core.history import History

# "Approve of the idea, but..." is no approval, so the word must stand alone or end a clause.
_APPROVAL = re.compile(r"approved?[*_`]*(?:[.!]*[ \t]*(?:\n|$)|[:,])", re.IGNORECASE)
_REJECTION = re.compile(r"reject(?:ed)?[*_`]*(?![\w?])[.!:,]*", re.IGNORECASE)
_ADDRESS = re.compile(r"[\s*_`]*(?:\\?@devbot[:,]?\s+|/)?", re.IGNORECASE)


class Said(Protocol):
    """A comment, on a ticket or a pull request."""

    @property
    def id(self) -> str:
        """Its id."""

    @property
    def author(self) -> str:
        """Who wrote it."""

    @property
    def body(self) -> str:
        """What they wrote."""


S = TypeVar("S", bound=Said)


@dataclass(frozen=True)
class Reply:
    """A person's word to one run, given outside the tracker."""

    run_id: str
    text: str
    approved: bool | None = None
    """None for an answer to questions."""
    by: str = ""
    subject: str | None = None
    """What they were shown, if the run may have come to wait for something else since."""

    def event(self, run: History) -> events.Answered | events.Decided:
        """Return what to journal, if the run is waiting for this kind of reply."""
        finished, run_id = run.finished, self.run_id
        is_waiting = finished is not None and finished.status == "waiting"
        wanted = "an answer" if self.approved is None else "an approval"
        if not finished or not is_waiting or self.subject not in (None, finished.approval):
            raise ConfigError(
                f"Run {run_id} is not waiting for {'that approval' if is_waiting else wanted}.",
                f"See where it stands: devbot runs show {run_id}",
            )
        if self.approved is None and not finished.approval:
            return events.Answered(questions=finished.reason or "", text=self.text)
        if self.approved is not None and finished.approval:
            return events.Decided(
                subject=finished.approval, approved=self.approved, by=self.by, comment=self.text
            )
        raise ConfigError(
            f"Run {run_id} is not waiting for {wanted}.",
            f"It needs an approval: devbot runs approve {run_id}, or devbot runs reject {run_id}"
            if finished.approval
            else f'It has questions: devbot runs answer {run_id} "..."',
        )


def has_reply(run: History) -> bool:
    """Say whether a waiting run's journal has what it waits for."""
    since = run.since(events.RunFinished)
    return bool(since.last(events.Answered) or since.last(events.Decided))


def after_question(run: History, comments: Sequence[S]) -> list[S]:
    """Return what was said after the comment in which a waiting run asked."""
    asked = run.since(events.RunFinished).last(events.CommentWritten)
    if not asked or not run.finished or run.finished.status != "waiting":
        return []
    return list(dropwhile(lambda each: each.id != asked.comment_id, comments))[1:]


def decisions_in(run: History, comments: Sequence[Said]) -> list[events.Decided]:
    """Read the comments that approve or reject what a run waits for, whoever wrote them."""
    if not (subject := run.awaited_approval):
        return []
    decisions = []
    for comment in after_question(run, comments):
        words = _ADDRESS.sub("", comment.body.replace("\r\n", "\n"), count=1)
        if word := _APPROVAL.match(words) or _REJECTION.match(words):
            decisions.append(
                events.Decided(
                    subject=subject,
                    approved=word.re is _APPROVAL,
                    by=comment.author,
                    comment=words[word.end() :].strip(),
                    comment_id=comment.id,
                )
            )
    return decisions
