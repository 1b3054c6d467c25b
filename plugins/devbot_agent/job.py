"""What the agent is asked to do, and what it tells of its work. All of it travels as JSON."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from devbot.api import Deed, Usage
from devbot_agent.config import Config, Profile

Mode = Literal["plan", "default", "auto"]
Measure = Literal["usd", "tokens"]

USUAL_TURNS = 500


class Frozen(BaseModel):
    """A value."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Job(Frozen):
    """The terms of a conversation. It holds no provider's key."""

    working_dir: Path
    mode: Mode
    models: tuple[Profile, ...]
    """The model, and then its fallbacks."""
    config: Config
    shelves: tuple[Path, ...] = ()
    """The user's own folders of `skills` and `agents`."""
    inputs_dir: Path | None = None
    briefing: str | None = None
    """Goes before a session's first request."""
    notes: tuple[str, ...] = ()
    judges: bool = False
    """It takes no instructions from the work, which an editing call could have written."""
    max_turns: int = USUAL_TURNS
    budget_usd: float | None = None
    budget_tokens: int | None = None


class Text(Frozen):
    """The next piece of what the model is saying."""

    type: Literal["text"] = "text"
    text: str


class ToolCalled(Frozen):
    """A tool is about to run."""

    type: Literal["tool"] = "tool"
    tool: str
    activity: str


class ToolAnswered(Frozen):
    """What a tool gave the model."""

    type: Literal["tool_result"] = "tool_result"
    tool: str
    ok: bool
    text: str


class Acted(Frozen):
    """A change is about to be made, or was refused."""

    type: Literal["deed"] = "deed"
    deed: Deed


class Noted(Frozen):
    """A note for later runs."""

    type: Literal["note"] = "note"
    text: str


class Spent(Frozen):
    """What has been used so far."""

    type: Literal["usage"] = "usage"
    usage: Usage


class Notice(Frozen):
    """News for whoever watches. A warning is for the reviewer too."""

    type: Literal["notice", "warning"] = "notice"
    text: str


class Result(Frozen):
    """How a request ended."""

    type: Literal["result"] = "result"
    status: Literal["ok", "waiting", "failed", "limited", "interrupted"]
    text: str
    """The answer, the question, or the cause of the failure."""
    session: str | None = None
    model: str | None = None
    turns: int = 0
    usage: Usage = Usage()
    spent: Measure | None = None
    """The budget that stopped it."""
    resets_at: datetime | None = None


Report = Annotated[
    Text | ToolCalled | ToolAnswered | Acted | Noted | Spent | Notice | Result,
    Field(discriminator="type"),
]
Tell = Callable[[Report], None]


class StopError(Exception):
    """Ends a request early, from wherever in the agent's loop it is raised."""

    def __init__(self, result: Result) -> None:
        super().__init__(result.text)
        self.result = result
