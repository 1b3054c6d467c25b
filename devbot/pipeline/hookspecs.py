"""The hooks that plugins implement. Built-in steps and adapters use the same ones."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import pluggy

from devbot.core.actions import Action, Veto
from devbot.core.adapters import AgentSpec, ForgeSpec, TrackerSpec
from devbot.core.agent import AgentTool
from devbot.core.artifact import UploaderSpec
from devbot.core.desk import OpenDesk
from devbot.core.events import Event
from devbot.core.history import History
from devbot.pipeline.step import Step

hookspec = pluggy.HookspecMarker("devbot")


@dataclass(frozen=True)
class CommandSpec:
    """A subcommand of `devbot`."""

    name: str
    help: str
    run: Callable[[Sequence[str]], int | None]
    """Takes the arguments that follow the name, and returns the exit code."""


class Hooks(Protocol):
    """A plugin implements any of these, marked `@hookimpl`, with any of their arguments."""

    @hookspec
    def devbot_steps(self) -> Sequence[type[Step]]:
        """Return the steps that `use` may name."""

    @hookspec
    def devbot_trackers(self) -> Sequence[TrackerSpec]:
        """Return trackers. Of those that recognise a task, one that is configured gets it."""

    @hookspec
    def devbot_forges(self) -> Sequence[ForgeSpec]:
        """Return forges."""

    @hookspec
    def devbot_agents(self) -> Sequence[AgentSpec]:
        """Return agents."""

    @hookspec
    def devbot_agent_tools(self) -> Sequence[AgentTool]:
        """Return tools for the built-in agent. Only installed plugins are asked."""

    @hookspec
    def devbot_uploaders(self) -> Sequence[UploaderSpec]:
        """Return places that can host artifacts."""

    @hookspec
    def devbot_commands(self, open_desk: OpenDesk) -> Sequence[CommandSpec]:
        """Return subcommands. Only installed plugins are asked.

        `with open_desk() as desk` gives a command the checkout, its environment and its notes.
        `open_desk(RUN)` gives it a halted run's worktree, sandbox and findings.
        """

    @hookspec
    def devbot_event(self, event: Event, history: History, env: Mapping[str, str]) -> None:
        """Hear an event once it is stored. An exception is logged and ignored.

        `history` is the run so far, and `env` is devbot's environment with its env files.
        """

    @hookspec
    def devbot_before(self, action: Action, env: Mapping[str, str]) -> Veto | None:
        """Forbid an agent call, push, pull request, comment or transition by returning a `Veto`.

        A vetoed comment or transition is skipped with a warning. Any other veto halts the run,
        as an exception does.
        """
