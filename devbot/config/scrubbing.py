"""Which variables agent-written code may see."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote

from devbot.core.errors import ConfigError

_SECRET_NAME = re.compile(
    r"TOKEN(?!IZ)|SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|API_?KEY|PRIVATE_?KEY|WEBHOOK"
    r"|(^|_)(KEY|PASS|PAT|AUTH|DSN|COOKIE|JWT)(_|$)|_PWD$|OTLP.*_HEADERS",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_WAYS_IN = re.compile(
    r"SSH_(AUTH_SOCK|AGENT_PID|ASKPASS)|GPG_AGENT_INFO|GIT_ASKPASS|GIT_SSH(_COMMAND)?"
    r"|GIT_CONFIG_(COUNT|PARAMETERS|KEY_\d+|VALUE_\d+)"
)
_PASS_LISTS = ("DEVBOT_PASS_ENV", "DEVBOT_AGENT_PASS_ENV")

# A name only looks secret, so its value must too before it is cut from text or blocks a push.
_SHORTEST_GUESSED = 16


@dataclass(frozen=True)
class Scrubber:
    """Splits devbot's environment into what each kind of process gets."""

    env: Mapping[str, str] = field(repr=False)
    own: Collection[str]
    """The credentials of trackers, forges, uploaders and the store."""
    providers: Collection[str]
    """The keys of every agent."""

    def for_commands(self) -> dict[str, str]:
        """Return what checks, hooks and set-up see."""
        passed = self._passed("DEVBOT_PASS_ENV")
        return {
            name: value
            for name, value in self.env.items()
            # Poetry and uv would install the worktree into the user's own active virtualenv.
            if name in passed or not (self._is_secret(name, value) or name == "VIRTUAL_ENV")
        }

    def for_agent(self, keys: Collection[str]) -> dict[str, str]:
        """Return what one agent sees besides."""
        names = {*keys, *self._passed("DEVBOT_AGENT_PASS_ENV")}
        return {name: self.env[name] for name in names if name in self.env}

    def withheld(self) -> dict[str, str]:
        """Return the credentials, of which some may name a key's file."""
        return {
            name: value
            for name, value in self.env.items()
            if self._is_secret(name, value) and not _WAYS_IN.fullmatch(name)
        }

    def secret_values(self) -> list[str]:
        """Return the values that must never be stored, posted or pushed."""
        values = []
        for name, value in self.env.items():
            declared = name in self.own or name in self.providers
            guessed = _SECRET_NAME.search(name) and len(value) >= _SHORTEST_GUESSED
            names_something = value.startswith(("/", "./", "~/")) or name in _PASS_LISTS
            if (declared or guessed) and not names_something and _could_be_secret(name):
                values.append(value.strip())
            if password := _URL_PASSWORD.search(value):
                shortest = 0 if declared else _SHORTEST_GUESSED
                values += [unquote(password[1])] if len(password[1]) >= shortest else []
        return values

    def _is_secret(self, name: str, value: str) -> bool:
        if name in self.own or name in self.providers or _WAYS_IN.fullmatch(name):
            return True
        holds_password = _URL_PASSWORD.search(value) and not name.upper().endswith("_PROXY")
        return bool(holds_password or _SECRET_NAME.search(name))

    def _passed(self, variable: str) -> set[str]:
        names = set(self.env.get(variable, "").replace(",", " ").split())
        if forbidden := sorted(names & set(self.own)):
            raise ConfigError(
                f"{variable} names {forbidden[0]}, which is one of devbot's own credentials.",
                "Take it out. If the project needs such a token, give it another, by another name.",
            )
        return names


def _could_be_secret(name: str) -> bool:
    """Tell a credential from what only goes with one, such as an email or an App's id."""
    return not name.endswith(("_EMAIL", "_APP_ID", "_PATH", "_FILE")) and not _WAYS_IN.match(name)
