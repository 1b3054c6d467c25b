"""Keeping one comment per topic, on a ticket or a pull request."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

from devbot.core.events import CommentWritten
from devbot.core.forge import Forge, PullRequest
from devbot.core.markup import marked, topic_of
from devbot.core.tracker import Comment
from devbot.services.retry import patiently
from devbot.store.journal import Journal


@dataclass(frozen=True)
class Conversation:
    """The comments in one place."""

    on: Literal["ticket", "pull_request"]
    read: Callable[[], Sequence[Comment]]
    add: Callable[[str], str]
    edit: Callable[[str, str], None]

    @classmethod
    def of(cls, forge: Forge, pull_request: PullRequest) -> Self:
        """Return a pull request's."""
        return cls(
            "pull_request",
            read=partial(forge.comments, pull_request),
            add=partial(forge.add_comment, pull_request),
            edit=partial(forge.edit_comment, pull_request),
        )

    def keep(self, topic: str, markdown: str, journal: Journal) -> None:
        """Post the topic's comment, or edit it. It looks first, so it is safe to repeat."""
        text = marked(journal.redact(markdown), topic)
        known = {each.comment_id for each in journal.written_for_task() if each.topic == topic}

        def write() -> str:
            comments = self.read()
            # Anyone can copy the marker, even from our account. It counts only where the journal
            # knows of no comment, or for the very text that is being posted.
            strangers = {each.id for each in comments if known and each.body.strip() != text}
            ours = [each for each in comments if each.id in known] or [
                each
                for each in comments
                if each.own_account and topic_of(each.body) == topic and each.id not in strangers
            ]
            if not ours:
                return self.add(text)
            if ours[0].body.strip() != text:
                self.edit(ours[0].id, text)
            return ours[0].id

        journal.record(CommentWritten(on=self.on, topic=topic, comment_id=patiently(write)))
