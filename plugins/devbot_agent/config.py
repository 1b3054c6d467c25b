"""The operator's `$DEVBOT_HOME/agent.toml`. A repository has no say in any of it."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from devbot.api import ConfigError, Configured, read_text, validated
from devbot_agent import CONFIG_FILE

RULE = re.compile(r"(?P<tool>[\w*-]+)(?:\((?P<pattern>.+)\))?", re.DOTALL)
REFERENCE = re.compile(r"\$\{(\w+)\}")


def _fitting(pattern: re.Pattern[str] | str, complaint: str) -> AfterValidator:
    def check(given: str) -> str:
        if not re.fullmatch(pattern, given):
            raise ValueError(complaint)
        return given

    return AfterValidator(check)


RULE_FORM = "Write TOOL or TOOL(PATTERN), such as shell(make *) or edit(docs/**)."
_Rule = Annotated[str, _fitting(RULE, f"not a rule.\n{RULE_FORM}")]
_Url = Annotated[str, _fitting(r"https?://\S+", "not a URL.\nStart it with http:// or https://.")]
_Name = Annotated[str, _fitting(r"[A-Za-z][\w-]*", "not a name.\nUse letters, digits, - and _.")]
# devbot keeps a variable from checks and hooks when its name looks like a secret's.
_KeyVariable = Annotated[
    str, _fitting(r"\w+_API_KEY", "not a key's variable.\nGive a name that ends in _API_KEY.")
]
_Price = Annotated[float, Field(ge=0)]


class _Table(Configured):
    model_config = ConfigDict(alias_generator=None, frozen=True)


class Profile(_Table):
    """A model with its settings, under a name that `--model` takes."""

    model: str
    base_url: _Url | None = None
    key_variable: _KeyVariable | None = None
    context_window: Annotated[int, Field(ge=4000)] | None = None
    max_output_tokens: Annotated[int, Field(gt=0)] | None = None
    temperature: float | None = None
    input_price: _Price | None = None
    """In dollars for a million tokens."""
    output_price: _Price | None = None
    fallback: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _priced_whole(self) -> Self:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("it has half a price.\nGive both input_price and output_price.")
        return self


class Rules(_Table):
    """What needs no approval, and what is never done."""

    allow: tuple[_Rule, ...] = ()
    deny: tuple[_Rule, ...] = ()


class Web(_Table):
    """The `web_fetch` tool."""

    fetch: bool = False
    domains: tuple[str, ...] | None = None
    private_addresses: bool = False


class Server(_Table):
    """An MCP server. `${NAME}` in `env` and `headers` is taken from the agent's environment."""

    command: tuple[str, ...] = ()
    url: _Url | None = None
    env: dict[str, str] = Field(default_factory=dict)
    headers: dict[str, str] = Field(default_factory=dict)
    read_only: bool = False
    """The operator vouches that its tools change nothing. A server's own word is not taken."""

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("a server has either a command or a url.\nGive one of them.")
        return self


class Config(_Table):
    """The whole file."""

    model: str | None = None
    models: dict[_Name, Profile] = Field(default_factory=dict)
    permissions: Rules = Field(default_factory=Rules)
    web: Web = Field(default_factory=Web)
    mcp: dict[_Name, Server] = Field(default_factory=dict)

    @property
    def server_variables(self) -> set[str]:
        """The variables that are meant for MCP servers, and so not for the agent's commands."""
        tables = [table for each in self.mcp.values() for table in (each.env, each.headers)]
        values = " ".join(value for table in tables for value in table.values())
        return set(REFERENCE.findall(values)) - {"HOME", "PATH"}

    @classmethod
    def read(cls, home: Path) -> Self:
        """Read the file, which need not exist."""
        file = home / CONFIG_FILE
        try:
            given = tomllib.loads(read_text(file)) if file.exists() else {}
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise ConfigError(f"{file}: not valid TOML: {error}.", "Correct it.") from None
        return validated(cls, given, str(file))
