"""The ways in which people write an issue: a key or a URL."""

import re
from typing import NamedTuple, Self

from devbot.api import ConfigError

_KEY = r"(?P<team>[0-9]{0,9}[a-z][a-z0-9]{0,15})-(?P<number>[0-9]{1,9})"
_FORMS = (_KEY, rf"https://linear\.app/(?P<workspace>[^/?#\s]+)/issue/{_KEY}(?:[/?#]\S*)?")


class Reference(NamedTuple):
    """Where an issue is. It prints as its key."""

    team: str
    number: int
    workspace: str | None
    """Only a URL names it."""

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Read a key or a URL, in any letter case, and return None for anything else."""
        for form in _FORMS:
            if found := re.fullmatch(form, text.strip().lower()):
                workspace = found.groupdict().get("workspace")
                return cls(found["team"].upper(), int(found["number"]), workspace)
        return None

    @classmethod
    def required(cls, text: str) -> Self:
        """Read a key or a URL, or show how to write one."""
        if reference := cls.parse(text):
            return reference
        raise ConfigError(
            f"'{text}' does not name an issue on Linear.",
            "Give a key such as ENG-123, or a URL such as https://linear.app/acme/issue/ENG-123.",
        )

    def __str__(self) -> str:
        return f"{self.team}-{self.number}"
