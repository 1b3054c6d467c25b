"""What all events have."""

from datetime import UTC, datetime

from pydantic import Field

from devbot.core.value import Value


class Event(Value):
    """What all events have. The journal fills these in."""

    type: str
    """Which event it is."""
    version: int = 1
    """Of this type's fields. Adding one does not change it."""
    run_id: str = ""
    """The run."""
    seq: int = 0
    """Its place in the run's journal, from 1."""
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    """When it was stored, in UTC."""
