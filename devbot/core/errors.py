"""The errors that devbot expects. They print briefly; any other keeps its traceback."""

import errno
from collections.abc import Iterable
from datetime import datetime
from difflib import get_close_matches
from typing import Self


class DevbotError(Exception):
    """What happened, and what to do about it."""

    def __init__(self, cause: str, fix: str | None = None) -> None:
        super().__init__(f"{cause}\n{fix}" if fix else cause)
        self.cause = cause
        self.fix = fix


class ConfigError(DevbotError):
    """Bad usage or configuration. Found before a run begins, it exits with 2."""


class CredentialError(ConfigError):
    """A credential is missing, or its service rejected it."""


class NotFoundError(ConfigError):
    """A ticket, repository or comment does not exist, or the credential cannot see it."""


class ServiceError(DevbotError):
    """A tracker, forge or store refused a request. Sending it again would not help."""


class OutageError(DevbotError):
    """A passing fault: a rate limit, a 5xx or a lost connection. A write may have landed."""

    def __init__(
        self, cause: str, fix: str | None = None, *, retry_after: float | None = None
    ) -> None:
        super().__init__(cause, fix)
        self.retry_after = retry_after


class GitError(DevbotError):
    """A git command failed."""


class PushRefusedError(GitError):
    """The remote was reached and would not take a push, so trying again cannot help."""


class BusyError(ConfigError):
    """Another process is working on the task."""


class LeaseLostError(DevbotError):
    """Another process has taken the task over, so this one may write nothing more."""

    def __init__(self) -> None:
        super().__init__(
            "This process was silent for too long, and its task has passed to another.",
            "See where it stands with: devbot runs list",
        )


class DiskError(DevbotError):
    """A disk is full or read-only. That says nothing of the work, so it decides no outcome."""

    @classmethod
    def full(cls, place: object) -> Self:
        """Say that there is no room at a path."""
        return cls(
            f"The disk that holds {place} is full.",
            "Free some space there, and run the same command again. It goes on where it stopped.",
        )

    @classmethod
    def read_only(cls, place: object) -> Self:
        """Say that nothing can be written at a path."""
        return cls(
            f"{place} is read-only.",
            "Make it writable, and run the same command again. It goes on where it stopped.",
        )

    @classmethod
    def behind(cls, error: OSError, place: object) -> Self | None:
        """Explain a failed write, if it is of this kind. `place` serves if it names no path."""
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return cls.full(error.filename or place)
        return cls.read_only(error.filename or place) if error.errno == errno.EROFS else None


class AgentError(DevbotError):
    """An agent call failed or timed out."""


class UsageLimitError(DevbotError):
    """Every agent that could take the call is at its usage limit."""

    resets_at: datetime | None = None
    """When the first of them is free again, if they all say."""


class StepExecutionError(Exception):
    """A passing fault in a step. The step is tried once more, and a second one halts the run."""


def no_reply(error: Exception, failed: str, fix: str) -> DevbotError:
    """Explain a request that got no whole reply. `failed` says what could not be done."""
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return ConfigError(
            f"{failed}: its TLS certificate is not trusted.",
            "Set REQUESTS_CA_BUNDLE to a file that holds your certificate authority.",
        )
    # The error's own text is left out, since it can quote a signed URL.
    return OutageError(f"{failed}: no whole reply came ({type(error).__name__}).", fix)


def nearest(word: str, choices: Iterable[str]) -> str:
    """Say which of `choices` a mistyped `word` probably meant, or else list them."""
    by_folded = {choice.casefold(): choice for choice in sorted(choices)}
    if close := get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[close[0]]}'?"
    return f"Choose from: {', '.join(by_folded.values())}." if by_folded else "Remove it."
