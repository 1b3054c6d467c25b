"""What one run does for a pull request that is open already."""

from devbot.core.following import Check, Remark
from devbot.core.value import Value


class Request(Value):
    """Something that a trusted person asked for."""

    remark: Remark
    earlier: tuple[Remark, ...] = ()
    """What trusted people and devbot said before it in its thread."""


class FollowUp(Value):
    """All that was found to need doing. With work for the agent in it, it is a round."""

    number: int
    url: str
    head: str
    requests: tuple[Request, ...] = ()
    failures: tuple[Check, ...] = ()
    """Checks to repair."""
    has_conflicts: bool = False
    reruns: tuple[Check, ...] = ()
    """Checks that get a second try before any repair."""
    inherited: tuple[Check, ...] = ()
    """Checks that fail on the base too, and are only reported."""
    cap: str | None = None
    """The cap that keeps devbot from work that needs doing."""
    budget_usd: float | None = None
    """What is left for this pull request's rounds."""

    @property
    def is_round(self) -> bool:
        """Whether the agent has work."""
        return bool(self.requests or self.failures or self.has_conflicts)

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to do at all."""
        return not (self.is_round or self.reruns or self.inherited or self.cap)
