"""A conversation with the agent: pydantic-ai's loop, with devbot's tools, rules and session."""

import asyncio
import warnings
from collections.abc import AsyncIterable, Sequence
from contextlib import AsyncExitStack
from datetime import date
from typing import Self

from pydantic import ValidationError
from pydantic_ai import Agent, RunContext, Tool, UsageLimits, messages
from pydantic_ai.capabilities import (
    AbstractCapability,
    Caching,
    CompactionThreshold,
    ModelFallback,
    RetryOnModelErrors,
)
from pydantic_ai.exceptions import (
    AgentRunError,
    DeprecatedModelWarning,
    FallbackExceptionGroup,
    UserError,
)

from devbot.api import ConfigError, nearest, one_line
from devbot_agent.bench import Bench, Surroundings
from devbot_agent.compaction import THRESHOLD, Compaction
from devbot_agent.config import Profile
from devbot_agent.failures import result_of
from devbot_agent.job import Job, Notice, Result, StopError, Text
from devbot_agent.meter import Meter
from devbot_agent.models import model_of, window_of
from devbot_agent.prompts import render
from devbot_agent.servers import Connection, connect
from devbot_agent.sessions import Session
from devbot_agent.supervision import Supervision, grant
from devbot_agent.tools.kit import tools_of
from devbot_agent.tools.shell import Shell
from devbot_agent.workspace import ToolError

_ATTEMPTS = 4
"""At one request, and at getting a tool's arguments right."""
_UNCAPPED = UsageLimits(request_limit=None)  # The meter holds the caps, sub-agents included.
_MODEL_ERRORS = (AgentRunError, FallbackExceptionGroup, UserError)


class Conversation:
    """One session, open for requests inside `async with`."""

    def __init__(self, job: Job, session: Session, around: Surroundings) -> None:
        self.bench = Bench(job, session, around)
        self.meter = Meter(self.bench)
        self.history: list[messages.ModelMessage] = []
        self.servers: list[Connection] = []
        self._shell = Shell(self.bench)
        self.tools = tools_of(self.bench, self._shell, self.delegate)
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        session = self.bench.session
        async with AsyncExitStack() as stack:
            stack.enter_context(session.held())
            stack.enter_context(warnings.catch_warnings())
            warnings.showwarning = self._pass_on
            try:
                self.history = messages.ModelMessagesTypeAdapter.validate_json(session.messages())
            except ValidationError:
                self.bench.warn(f"Session {session.id} is damaged, so it starts afresh.")

            self.use(self.bench.job.models, self.bench.around)
            stack.callback(self._shell.close)
            self.servers = await connect(self.bench, stack)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    def use(self, profiles: Sequence[Profile], around: Surroundings) -> None:
        """Take up a model and its fallbacks, whose keys are in `around`."""
        self.meter.models = [(each, model_of(each, around.keys)) for each in profiles]
        self.meter.model = None
        # Every result must fit the smallest window that may have to hold it.
        self.window = min(window_of(*each) for each in self.meter.models)
        sized = tuple(each.model_copy(update={"context_window": self.window}) for each in profiles)
        self.bench.job = self.bench.job.model_copy(update={"models": sized})
        self.bench.around = around

    async def ask(self, prompt: str) -> Result:
        """Work on a request. If the last one was cut short, this goes on from its last turn."""
        bench, state = self.bench, self.bench.session.state
        title, briefing = one_line(prompt, 80), None if self.history else bench.job.briefing
        prompt = said = bench.clean(
            f"{briefing}\n## The request\n\n{prompt}" if briefing else prompt
        )
        if self.history and not state.is_answered:
            bench.around.tell(Notice(text="Going on from the last turn"))
            said = render("resumed", request=None if prompt == state.request else prompt)
        bench.question, self.meter.turns = None, 0
        opening = {"title": state.title or title, "goal": state.goal or prompt, "request": prompt}

        def save(history: Sequence[messages.ModelMessage]) -> None:
            # In this order, the state never names a request that the messages lack.
            self._save(history)
            bench.session.update(**opening, is_answered=False)

        try:
            run = await self._agent(Supervision(bench, self.meter, save)).run(
                said,
                message_history=messages.repair_messages(self.history),
                usage_limits=_UNCAPPED,
                event_stream_handler=self._relay,
            )
            self._save(run.all_messages())
            result = Result(status="ok", text=run.output)
        except StopError as stop:
            result = stop.result
        except _MODEL_ERRORS as error:
            result = result_of(error, self.meter)
        except asyncio.CancelledError:
            result = Result(status="interrupted", text="Interrupted.")

        bench.session.update(is_answered=result.status in ("ok", "waiting"))
        facts = {"session": bench.session.id, "usage": self.meter.usage, "turns": self.meter.turns}
        model = self.meter.model or bench.job.models[0].model
        return result.model_copy(update={**facts, "model": model, "text": bench.clean(result.text)})

    async def compact(self, focus: str | None = None) -> bool:
        """Compact the conversation now, and say whether there was enough of it."""
        if not self.history:
            return False
        agent = self._agent(Supervision(self.bench, self.meter))
        history, self.meter.turns, self.bench.question = self.history, 0, None
        try:
            compacted = await agent.compact_history(messages.repair_messages(history), focus=focus)
        except StopError as stop:
            raise ConfigError(stop.result.text) from None
        except _MODEL_ERRORS as error:
            raise ConfigError(result_of(error, self.meter).text) from None
        self._save(compacted.all_messages())
        return bool(compacted.compactions)

    @property
    def filled(self) -> int:
        """How many tokens of the window the last turn took."""
        responses = [each for each in self.history if isinstance(each, messages.ModelResponse)]
        return responses[-1].usage.total_tokens if responses else 0

    async def offered(self) -> dict[str, str]:
        """Return the tools that the model has now, with their descriptions."""
        tools = [(each.name, each.kind, each.function.__doc__) for each in self.tools]
        for server in self.servers:
            tools += await server.tools()
        offers = Supervision(self.bench, self.meter).offers
        return {name: text or "" for name, kind, text in tools if offers(name, kind)}

    async def delegate(self, agent: str, task: str) -> str:
        """Hand a task to a sub-agent, which has a context of its own, and get its answer.

        Args:
            agent: One of the sub-agents that you were told of.
            task: All that it needs to know, since it has seen none of this conversation.
        """
        agents = self.bench.library.agents
        if agent not in agents:
            raise ToolError(f"There is no sub-agent '{one_line(agent)}'. {nearest(agent, agents)}")
        supervision = Supervision(self.bench, self.meter, granted=grant(agents[agent].tools))
        guided, self.bench.guided = self.bench.guided, set()
        try:
            run = await self._agent(supervision, agents[agent].body, task).run(
                task, usage_limits=_UNCAPPED, event_stream_handler=_unheard
            )
        except StopError:
            if not supervision.circling:
                raise
            raise ToolError(supervision.circling) from None
        except _MODEL_ERRORS as error:
            raise ToolError(result_of(error, self.meter).text) from None
        finally:
            self.bench.guided = guided
        return run.output

    def _agent(
        self, supervision: Supervision, role: str | None = None, task: str | None = None
    ) -> Agent[None, str]:
        bench = self.bench
        model, *fallbacks = [model for _, model in self.meter.models]
        capabilities: list[AbstractCapability[None]] = [
            supervision,
            Caching(),
            RetryOnModelErrors(max_attempts=_ATTEMPTS),
            *([ModelFallback(*fallbacks, sticky=True)] if fallbacks else []),
            CompactionThreshold(fraction=THRESHOLD, context_window=self.window),
            Compaction(bench, self.meter, self.window, task),
        ]
        offered = {each.name for each in self.tools if supervision.offers(each.name, each.kind)}
        instructions = render(
            "instructions",
            role=role,
            job=bench.job,
            library=bench.library,
            tools=offered,
            today=date.today(),
        )
        return Agent(
            model,
            name="devbot",
            instructions=bench.clean(instructions),
            deps_type=type(None),
            tools=[
                Tool(it.function, name=it.name, metadata={"kind": it.kind}) for it in self.tools
            ],
            toolsets=[server.toolset for server in self.servers],
            retries=_ATTEMPTS,
            capabilities=capabilities,
        )

    def _pass_on(self, message: Warning | str, *_: object, **__: object) -> None:
        """Tell a library's warning as news. A model's retirement is worth a reviewer's notice."""
        is_grave = isinstance(message, DeprecatedModelWarning)
        text = one_line(str(message), 400)
        self.bench.around.tell(Notice(type="warning" if is_grave else "notice", text=text))

    def _save(self, history: Sequence[messages.ModelMessage]) -> None:
        self.history = list(history)
        self.bench.session.save_messages(messages.ModelMessagesTypeAdapter.dump_json(self.history))

    async def _relay(
        self, _: RunContext[None], events: AsyncIterable[messages.AgentStreamEvent]
    ) -> None:
        async for event in events:
            match event:
                case (
                    messages.PartStartEvent(part=messages.TextPart(content=text))
                    | messages.PartDeltaEvent(delta=messages.TextPartDelta(content_delta=text))
                ) if text:
                    self.bench.around.tell(Text(text=self.bench.clean(text)))


async def _unheard(_: RunContext[None], events: AsyncIterable[messages.AgentStreamEvent]) -> None:
    """Have a sub-agent's requests streamed too: a long answer would time out if they were not."""
    async for _event in events:
        pass
