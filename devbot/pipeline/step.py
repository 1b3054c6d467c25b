"""The base classes of steps and gates."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field, GetJsonSchemaHandler, model_validator

from devbot.config.configuration import Configuration
from devbot.config.model import Configured, Seconds
from devbot.core.text import slug
from devbot.pipeline.conditions import Condition
from devbot.pipeline.results import Result

if TYPE_CHECKING:
    from devbot.pipeline.context import Context


@dataclass
class Site:
    """Where a step stands, while the pipeline is being resolved."""

    configuration: Configuration
    earlier: Sequence[Step] = ()
    doubts: list[str] = field(default_factory=list)
    """What a run warns of, and `pipeline check` refuses."""
    agents: list[tuple[str | None, str | None]] = field(default_factory=list)
    """The agents and models that steps ask for, to be found before any is called."""


class AgentChoice(Configured):
    """Who makes a call. Text stands for `agent`, which may end in `:MODEL`."""

    agent: str | None = None
    """As `--agent`. By default, the run's."""
    model: str | None = None
    """By default, that agent's."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        return {"agent": given} if isinstance(given, str) else given

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: GetJsonSchemaHandler) -> Any:
        schema = super().__get_pydantic_json_schema__(core, handler)
        handler.resolve_ref_schema(schema)["type"] = ["object", "string"]
        return schema


class Step(Configured):
    """One stage of a pipeline. Its fields are its options."""

    name: ClassVar[str]
    """What `use` says."""

    id: str = Field(default="", pattern=r"^[^/\x00-\x1f]{0,64}$")
    """The name in results and in `Repeat`. By default the step's name, then `verify-2`, ..."""
    timeout: Seconds | None = None
    """Seconds for each command, hook or agent call of the step; for a plugin's, for all of it."""
    when: Condition | None = None
    """The step runs only if this holds: `labels`, `type`, `changed`, or `step` and `result`."""

    @property
    def judges_tree(self) -> bool:
        """Whether its result holds only for the tree that it saw."""
        return False

    @property
    def artifact_key(self) -> str:
        """Its id, made fit to be the key of an artifact."""
        return self.id if self.id.isprintable() and " " not in self.id else slug(self.id)

    def prepare(self, site: Site) -> None:
        """Read files and check options, before any agent call. Raise `ConfigError` to refuse."""

    @abstractmethod
    def run(self, ctx: Context) -> Result | Awaitable[Result | None] | None:
        """Do the step's work. It may be `async`."""

    def about(self) -> str:
        """Say in a line what the step does, for the pull request and `pipeline show`."""
        return (type(self).__doc__ or "").strip().partition("\n")[0]


class Gate(Step):
    """A step that judges the work. Its pass holds only for the tree that it saw."""

    on_fail: Literal["loopback", "halt", "warn"] = "loopback"
    """Have the agent repair and run the gate again, end the run, or only warn."""
    max_iterations: int = Field(default=3, ge=1, le=100, strict=True)
    """The most repairs."""
    escalate_to: AgentChoice | None = None
    """The `agent` or `model` that makes the last of them."""

    @property
    def judges_tree(self) -> bool:
        """A gate's does."""
        return True
