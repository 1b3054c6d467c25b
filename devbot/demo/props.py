"""The plugin of `devbot demo --fleet`: made-up prices for the scripted agent, and a report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from devbot.agents import command
from devbot.api import Context, Step, hookimpl
from devbot.core.adapters import AgentSpec
from devbot.core.agent import Agent, AgentCall, AgentReply, AgentRequest, Exit, Usage
from devbot.demo.player import LARGE

_TOKENS = {"implement": 90_000, "repair": 40_000, "verify": 20_000}


class Explain(Step):
    """Keep a short account of the change."""

    name = "explain"

    def run(self, ctx: Context) -> None:
        """Make it from the verdict, so that it has a provenance."""
        rows = "".join(f"| `{each.path}` | {each.status} |\n" for each in ctx.changes())
        file = ctx.output_dir / "explanation.md"
        file.write_text(f"# {ctx.task.title}\n\n| File | Change |\n|---|---|\n{rows}")
        verdicts = filter(None, [ctx.artifacts.latest("verification")])
        ctx.artifacts.add_file(
            key="explanation", path=file, title="Explanation", kind="explanation", inputs=verdicts
        )


@dataclass(frozen=True)
class _Priced:
    program: Agent

    def begin(self, request: AgentRequest) -> AgentCall:
        call, tokens = self.program.begin(request), _TOKENS.get(request.purpose, 5000)
        usd = tokens * (8 if request.model == LARGE else 2) / 1e6
        return _PricedCall(call, call.argv, call.env, Usage(input_tokens=tokens, cost_usd=usd))


@dataclass(frozen=True)
class _PricedCall:
    call: AgentCall
    argv: Sequence[str]
    env: Mapping[str, str]
    usage: Usage
    answered: bool = False

    def read(self, line: str) -> None:
        pass

    def reply(self, ended: Exit) -> AgentReply:
        reply = self.call.reply(ended)
        return reply.model_copy(update={"usage": self.usage}) if ended.ok else reply


@hookimpl
def devbot_steps() -> list[type[Step]]:
    """Add `explain`."""
    return [Explain]


@hookimpl
def devbot_agents() -> list[AgentSpec]:
    """Add `scripted`."""
    return [AgentSpec("scripted", lambda *given: _Priced(command.create(*given)), reports=("usd",))]
