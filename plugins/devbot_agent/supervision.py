"""What happens around each request to the model and each call of a tool."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

from pydantic_ai import ModelRetry, RunContext, ToolDefinition, ToolFailed
from pydantic_ai.capabilities import AbstractCapability, WrapToolExecuteHandler
from pydantic_ai.messages import ModelMessage, ModelResponse, ToolCallPart
from pydantic_ai.models import ModelRequestContext
from pydantic_core import to_jsonable_python

from devbot.api import one_line
from devbot_agent import job
from devbot_agent.bench import Bench
from devbot_agent.meter import Meter
from devbot_agent.permissions import Proposal, is_banned
from devbot_agent.repetition import STOP_AT, WARN_AT, Repetition
from devbot_agent.tools.overflow import Overflow
from devbot_agent.workspace import ToolError

_ACTIVITIES = {
    "read": "Reading {path}",
    "list": "Listing {path}",
    "glob": "Searching for {pattern}",
    "grep": "Searching for {pattern}",
    "write": "Editing {path}",
    "edit": "Editing {path}",
    "patch": "Applying a patch",
    "shell": "Running {command}",
    "git_status": "Looking at git's status",
    "git_diff": "Reading the diff",
    "read_output": "Reading more of an output",
    "web_fetch": "Fetching {url}",
    "todos": "Updating its to-dos",
    "ask_user": "Asking a question",
    "remember": "Noting: {note}",
    "skill": "Loading the skill {name}",
    "delegate": "Asking {agent}: {task}",
}
_GOING_ROUND = (
    "\n\n[You have made this call {times} times with the same result. Do something else, or say "
    "what is stopping you.]"
)


@dataclass
class Supervision(AbstractCapability[None]):
    """Holds the permissions, the caps and the limits on results, for one agent's loop."""

    bench: Bench
    meter: Meter
    save: Callable[[Sequence[ModelMessage]], None] = lambda messages: None
    granted: Callable[[str, str], bool] = lambda name, kind: True
    """Whether this agent has a tool, by its name and kind."""
    repetition: Repetition = field(default_factory=Repetition)
    circling: str | None = None

    def offers(self, name: str, kind: str) -> bool:
        """Say whether the model is to have a tool."""
        terms = self.bench.job
        is_possible = terms.mode != "plan" or kind in ("reads", "talks")
        return (
            is_possible
            and self.granted(name, kind)
            and not is_banned(name, terms.config.permissions)
        )

    async def prepare_tools(
        self, ctx: RunContext[None], tool_defs: list[ToolDefinition]
    ) -> list[ToolDefinition]:
        """Offer only the tools that could be used. Those that only read may run side by side."""
        offered = [each for each in tool_defs if self.offers(each.name, kind_of(each))]
        return [replace(each, sequential=kind_of(each) != "reads") for each in offered]

    async def before_model_request(
        self, ctx: RunContext[None], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        """Save the turn, and stop if there is to be no other."""
        self.save(ctx.messages)
        if self.bench.question:
            raise job.StopError(job.Result(status="waiting", text=self.bench.question))
        if self.circling:
            raise job.StopError(job.Result(status="failed", text=self.circling))
        self.meter.check()
        self.meter.turns += 1
        return request_context

    async def after_model_request(
        self,
        ctx: RunContext[None],
        *,
        request_context: ModelRequestContext,
        response: ModelResponse,
    ) -> ModelResponse:
        """Count the response, and save it before any of its calls is made."""
        self.meter.count(response, request_context.model)
        answering = self.meter.profile_of(request_context.model.model_name).model
        if answering != (asked := self.meter.model or self.bench.job.models[0].model):
            self.bench.around.tell(job.Notice(text=f"Moving from {asked} to {answering}"))
        self.meter.model = answering
        self.save([*ctx.messages, response])
        return response

    async def wrap_tool_execute(
        self,
        ctx: RunContext[None],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: WrapToolExecuteHandler,
    ) -> Any:
        """Run a tool, and give the model its result: clean, cut to size, and never an exception."""
        bench, name, given = self.bench, tool_def.name, _as_text(args)
        bench.around.tell(job.ToolCalled(tool=name, activity=self._activity(name, args)))
        try:
            if self.bench.question:
                raise ToolError("Not run, since your question has no answer yet.")
            if kind_of(tool_def) == "foreign":
                await bench.permit(Proposal(name, given))
            ok, text = True, _as_text(await handler(args))
        except job.StopError:
            raise
        except (ToolError, ToolFailed, ModelRetry) as error:
            ok, text = False, str(error)
        except Exception as error:
            ok, text = False, f"{type(error).__name__}: {error}"

        times = self.repetition.times(f"{name} {given}", text)
        text = Overflow(bench).fitted(bench.clean(text))
        bench.around.tell(job.ToolAnswered(tool=name, ok=ok, text=text))
        if times >= STOP_AT:
            self.circling = (
                f"It was going round in circles, and was stopped: {name} "
                f"{one_line(bench.clean(given))} had the same result {times} times."
            )
        text += _GOING_ROUND.format(times=times) if times >= WARN_AT else ""
        if not ok:
            raise ToolFailed(text)
        return text

    def _activity(self, name: str, args: Mapping[str, Any]) -> str:
        wording = _ACTIVITIES.get(name, f"Using {name}").format_map({"path": "."} | dict(args))
        return one_line(self.bench.clean(wording).replace(f"{self.bench.workspace.root}/", ""))


def kind_of(tool: ToolDefinition) -> str:
    """Return a tool's `Kind`. One that has none is foreign."""
    return str((tool.metadata or {}).get("kind", "foreign"))


def grant(patterns: Sequence[str] | None) -> Callable[[str, str], bool]:
    """Return what picks a sub-agent's tools: those named, or else those that only read."""

    def granted(name: str, kind: str) -> bool:
        if name in ("delegate", "ask_user", "todos"):
            return False
        if patterns is None:
            return kind == "reads"
        return name == "read_output" or any(fnmatchcase(name, each) for each in patterns)

    return granted


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    plain = to_jsonable_python(value, bytes_mode="base64", fallback=str)
    return json.dumps(plain, ensure_ascii=False, sort_keys=True)
