"""One call to an agent's program, the same way for every adapter."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from devbot.core import limits
from devbot.core.agent import (
    Agent,
    AgentReply,
    AgentRequest,
    AgentState,
    Deed,
    Quirks,
)
from devbot.core.text import one_line, plain
from devbot.process.launcher import Launch, Launcher
from devbot.process.sandbox.enclosure import Access


@dataclass(frozen=True)
class ChosenAgent:
    """An agent that is ready to be called."""

    name: str
    adapter: Agent
    model: str | None = None
    keys: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The variables that this agent sees and other agent-written code does not."""
    reports: tuple[str, ...] = ()
    """The budgets that its replies let devbot hold."""
    state: AgentState = field(default_factory=AgentState)

    @property
    def label(self) -> str:
        """As `--agent` would name it."""
        return f"{self.name}:{self.model}" if self.model else self.name

    def call(
        self,
        request: AgentRequest,
        prompt: str,
        *,
        launcher: Launcher,
        transcript: Path,
        timeout: float,
        on_activity: Callable[[str], None] = lambda activity: None,
        on_deed: Callable[[Deed], None] = lambda deed: None,
    ) -> AgentReply:
        """Run the program on `prompt`. A failure is a reply too, since it may have cost money."""
        if enclosure := launcher.enclosure:
            confined = {"sandbox": "bwrap", "can_nest": enclosure.can_nest}
            request = request.model_copy(update=confined)
        call = self.adapter.begin(request.model_copy(update={"model": request.model or self.model}))

        def tell(told: str | Deed | None) -> None:
            if isinstance(told, Deed):
                on_deed(told)
            elif told:
                on_activity(one_line(told[: 4 * limits.KIB]))  # A line can be megabytes long.

        quirks = call if isinstance(call, Quirks) else Quirks()
        # A key may be a file's name, as GOOGLE_APPLICATION_CREDENTIALS is.
        key_files = [Path(key) for key in self.keys.values() if key.startswith("/")]
        state_dirs = [request.state_dir] if request.state_dir else []
        ended = launcher.run(
            Launch(
                call.argv,
                cwd=request.working_dir,
                log=transcript,
                timeout=timeout,
                stdin=quirks.reword(prompt).encode(errors="replace"),
                env={**self.keys, **call.env},
                on_line=lambda line: tell(call.read(line)),
                on_error_line=lambda line: tell(quirks.overhear(line)),
                spooled=quirks.drops_piped_output,
                is_done=lambda: call.answered,
                access=Access(self.state, key_files, state_dirs, request.read_only),
            )
        )

        reply = call.reply(ended)
        if ended.timed_out and reply.status != "limited":
            cause = f"It was stopped at its time limit of {timeout:g} s."
            return reply.model_copy(update={"status": "failed", "text": cause})
        return reply.model_copy(update={"text": plain(reply.text).strip()})
