"""Calls to an agent."""

from typing import Literal

from devbot.core.agent import Deed, Purpose, Usage
from devbot.core.events.event import Event
from devbot.core.work import Snapshot


class AgentCallStarted(Event):
    """An agent was called."""

    type: Literal["agent.started"] = "agent.started"
    step: str
    purpose: Purpose
    agent: str
    model: str | None
    read_only: bool
    transcript: str
    """A file in the output directory."""
    branch: str | None = None
    """Names the lane, where a step makes several calls at once."""
    budget_usd: float | None = None
    """The part of the run's budget that the call was given."""
    budget_tokens: int | None = None


class AgentActed(Event):
    """An agent told of a change that it was about to make, or was refused."""

    type: Literal["agent.acted"] = "agent.acted"
    step: str
    deed: Deed
    branch: str | None = None
    """As its call's `agent.started` has it."""


class AgentCallFinished(Event):
    """An agent call ended."""

    type: Literal["agent.finished"] = "agent.finished"
    step: str
    purpose: Purpose
    agent: str
    model: str | None
    status: Literal["ok", "failed", "limited", "interrupted"]
    text: str = ""
    usage: Usage = Usage()
    snapshot: Snapshot | None = None
    """What an editing call left."""
    transcript: str | None = None
    """The digest of the stored transcript, which keeps its start and its end."""
    ignored: tuple[str, ...] = ()
    """In a pipeline with gates, the git-ignored paths that an editing call wrote."""
    branch: str | None = None
    """As its `agent.started` has it."""
    subject: str | None = None
    """Stands for what a voter or a judge was shown. Its answer is replayed for nothing else."""


class AgentFellBack(Event):
    """An agent was at its usage limit, and the next took over."""

    type: Literal["agent.fallback"] = "agent.fallback"
    limited: str
    successor: str
