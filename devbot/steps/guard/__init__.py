"""The `guard` gate: what a change must not hold, found with no model."""

from devbot.steps.guard.gate import Guard

__all__ = ["Guard"]
