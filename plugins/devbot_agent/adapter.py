"""`--agent builtin`, on devbot's side: it describes the agent's process and reads its reports."""

import json
import shutil
import sys
from dataclasses import dataclass
from secrets import token_hex

from pydantic import TypeAdapter, ValidationError

from devbot.api import (
    AdapterContext,
    Agent,
    AgentCall,
    AgentReply,
    AgentRequest,
    ConfigError,
    Deed,
    Exit,
    Usage,
    limits,
)
from devbot_agent import CREDENTIALS, job, require_extra
from devbot_agent.config import Config
from devbot_agent.endpoints import choose, keys_of
from devbot_agent.handover import Handover
from devbot_agent.library import shelves_of

_CAUSE_CHARACTERS = 2000


def create(context: AdapterContext, path: str | None) -> Agent:
    """Read the operator's settings. `path` is another Python that has devbot and its extra."""
    if path is None:
        require_extra()
    elif not (python := shutil.which(context.cwd / path)):
        raise ConfigError(
            f"There is no program at {context.cwd / path}.",
            "Leave out --agent-path, or give it a Python that has devbot's agent extra.",
        )
    return Builtin(str(python) if path else sys.executable, Config.read(context.home), context)


def check_model(context: AdapterContext, model: str | None) -> None:
    """Refuse a model that is mistyped, or lacks its key or its address."""
    choose(model, Config.read(context.home), context)


@dataclass(frozen=True)
class Builtin:
    """The built-in agent."""

    python: str
    config: Config
    context: AdapterContext

    def begin(self, request: AgentRequest) -> AgentCall:
        """Prepare one call."""
        models = choose(request.model, self.config, self.context)
        terms = job.Job(
            working_dir=request.working_dir,
            mode="plan" if request.read_only else "auto",
            models=tuple(models),
            config=self.config,
            shelves=shelves_of(self.context),
            inputs_dir=request.inputs_dir,
            notes=request.notes,
            judges=request.read_only,
            max_turns=request.max_turns or job.USUAL_TURNS,
            budget_usd=request.budget_usd,
            budget_tokens=request.budget_tokens,
        )
        assert request.state_dir, "A run gives every call a folder."
        # Edits continue one conversation. A judge's is new, since an editing call can write here.
        session = "custom" if request.purpose == "custom" else "work"
        session = f"{request.purpose}-{token_hex(4)}" if request.read_only else session
        handover = Handover(request.state_dir, token_hex(8))
        argv = [
            self.python,
            "-P",
            "-m",
            "devbot_agent",
            str(request.state_dir),
            handover.id,
            session,
        ]
        return _Call(argv, handover, terms, keys_of(models, self.context.env))


class _Call:
    def __init__(
        self, argv: list[str], handover: Handover, terms: job.Job, keys: dict[str, str]
    ) -> None:
        self.argv = argv
        # A command can read the environment of the processes above it, so no key is left there.
        self.env = dict.fromkeys([*CREDENTIALS, *keys], "")
        self._handover, self._pipe = handover, handover.offer(terms, keys)
        self._reports: TypeAdapter[job.Report] = TypeAdapter(job.Report)
        self._result: job.Result | None = None
        self._usage = Usage()
        self._notes: list[str] = []
        self._warnings: list[str] = []

    @property
    def answered(self) -> bool:
        return self._result is not None

    def read(self, line: str) -> str | Deed | None:
        try:
            report = self._reports.validate_json(line)
        except ValidationError:
            return None  # A library or a plugin's tool has printed something.

        match report:
            case job.ToolCalled():
                return report.activity
            case job.Acted():
                return report.deed
            case job.Notice(type="warning"):
                self._warnings = [*self._warnings[-limits.NOTES :], report.text]
            case job.Notice():
                return report.text
            case job.Noted():
                self._notes = [*self._notes[-limits.NOTES :], report.text]
            case job.Spent():
                self._usage = report.usage
            case job.Result():
                self._result = report
        return None

    def reply(self, ended: Exit) -> AgentReply:
        self._pipe.close()
        self._handover.clear()

        cause = f"It exited with code {ended.code}.\n{ended.stderr[-_CAUSE_CHARACTERS:]}"
        result = self._result or job.Result(status="failed", text=cause)
        status, text = result.status, result.text
        if status == "waiting":
            status, text = "ok", json.dumps({"questions": [text]}, ensure_ascii=False)
        return AgentReply(
            status="failed" if status == "interrupted" else status,
            text=text,
            spent=result.spent,
            usage=self._usage,
            model=result.model,
            resets_at=result.resets_at,
            warnings=tuple(self._warnings),
            notes=tuple(self._notes),
        )
