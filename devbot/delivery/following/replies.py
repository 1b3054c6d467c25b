"""Telling a pull request how a follow-up ended. Each write looks first, and is journalled."""

from dataclasses import dataclass
from functools import partial

from devbot.core import events
from devbot.core.errors import CredentialError, NotFoundError, ServiceError
from devbot.core.following import Check, FollowableForge, Remark
from devbot.core.forge import PullRequest
from devbot.core.markup import marked, topic_of
from devbot.delivery.following.situation import reply_topic
from devbot.delivery.following.wording import (
    cap_comment,
    inherited_comment,
    outcome_comment,
    reply_to,
)
from devbot.delivery.report import topic_of_outcome
from devbot.pipeline.comments import Conversation
from devbot.pipeline.policy import Policy
from devbot.services.retry import patiently
from devbot.store.journal import Journal

_ENDED = ("delivered", "unchanged", "incomplete", "stopped")
_REFUSALS = (CredentialError, NotFoundError, ServiceError)


@dataclass(frozen=True)
class Replies:
    """One follow-up's writes to its pull request, apart from what `finalize` publishes."""

    forge: FollowableForge
    pull_request: PullRequest
    journal: Journal
    policy: Policy

    def write(self) -> None:
        """Write all that is due. The outcome goes last, since an answer is what follows it."""
        history = self.journal.history
        follow_up, finished = history.follow_up, history.finished
        assert follow_up
        assert finished
        for check in follow_up.reruns:
            self._rerun(check, follow_up.head)
        if follow_up.inherited:
            names = [each.name for each in follow_up.inherited]
            self._comment(f"{history.started.topic}-base", inherited_comment(names))
        if follow_up.cap:
            self._comment(f"{history.started.topic}-cap", cap_comment(follow_up))

        if finished.status in _ENDED:
            for number, request in enumerate(follow_up.requests, 1):
                self._reply(request.remark, reply_to(number, history))
        if comment := outcome_comment(history, self.forge.max_body_length):
            self._comment(topic_of_outcome(history), comment)

    def _rerun(self, check: Check, commit: str) -> None:
        if any(each.check_id == check.id for each in self.journal.history.all(events.CheckRerun)):
            return
        rerun = partial(events.CheckRerun, commit=commit, name=check.name, check_id=check.id)
        try:
            patiently(partial(self.forge.rerun, check))
        except _REFUSALS as error:
            warning = events.Warned(text=f"{check.name} could not be run again: {error.cause}")
            self.journal.record(rerun(is_granted=False), warning)
        else:
            self.journal.record(rerun(is_granted=True))

    def _comment(self, topic: str, markdown: str) -> None:
        if self.policy.allows("comment", on="pull_request", body=markdown):
            Conversation.of(self.forge, self.pull_request).keep(topic, markdown, self.journal)

    def _reply(self, remark: Remark, markdown: str) -> None:
        topic, attempt = reply_topic(remark), self.journal.history.attempt
        if any(each.topic == topic for each in attempt.all(events.CommentWritten)):
            return
        if not self.policy.allows("comment", on="pull_request", body=markdown):
            return
        # A retry replies anew, so what an earlier attempt said is not the reply to look for.
        earlier = {each.comment_id for each in self.journal.history.all(events.CommentWritten)}

        def post() -> str:
            for each in self.forge.remarks(self.pull_request):
                if each.own_account and topic_of(each.body) == topic and each.id not in earlier:
                    return each.id
            text = marked(self.journal.redact(markdown), topic)
            return self.forge.reply(self.pull_request, remark, text)

        try:
            posted = patiently(post)
        except _REFUSALS as error:
            text = f"The reply to {remark.author} could not be posted: {error.cause}"
            self.journal.record(events.Warned(text=text))
        else:
            self.journal.record(
                events.CommentWritten(on="pull_request", topic=topic, comment_id=posted)
            )
