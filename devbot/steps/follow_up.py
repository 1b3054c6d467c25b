"""The private step that takes the place of `implement` in a round."""

import re
from functools import partial
from typing import cast

from devbot.api import Context, ServiceError, Step
from devbot.core.errors import CredentialError, NotFoundError
from devbot.core.following import Check, FollowableForge
from devbot.core.text import plain, tail
from devbot.pipeline.definition import FOLLOW_UP
from devbot.services.retry import patiently
from devbot.steps.asking import ask_for_edits

_MOST_LOGS = 10
_LOG_CHARACTERS = 12_000
_STAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)
_LAST_ERROR = re.compile(r".*^##\[error\][^\n]*", re.MULTILINE | re.DOTALL)


class FollowUpStep(Step):
    """Have the agent act on reviews and failed checks."""

    name = FOLLOW_UP

    def run(self, ctx: Context) -> None:
        """Put all that was asked for to one call."""
        follow_up = ctx.run.history.follow_up
        assert follow_up
        forge = cast(FollowableForge, ctx.run.forge)
        failures = [
            (check, _account_of(check, forge, with_log=place < _MOST_LOGS))
            for place, check in enumerate(follow_up.failures)
        ]
        summary = ask_for_edits(ctx, "follow-up", requests=follow_up.requests, failures=failures)
        ctx.run.write("implementation-summary.md", summary + "\n")


def relevant_end(log: str) -> str:
    """Keep the end of a job's log, less the clean-up that follows its last error."""
    text = _STAMP.sub("", plain(log))
    until_error = _LAST_ERROR.match(text)
    return tail(until_error[0] if until_error else text, _LOG_CHARACTERS)


def _account_of(check: Check, forge: FollowableForge, with_log: bool) -> str:
    try:
        log = relevant_end(patiently(partial(forge.log, check))) if with_log else ""
    except (CredentialError, NotFoundError, ServiceError) as error:
        log = f"Its log could not be read: {error.cause}"
    parts = [f"Check: {check.name}", tail(check.summary, _LOG_CHARACTERS), check.url, log]
    return "\n\n".join(filter(None, parts))
