"""Paths in a user's home, as the environment has them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from devbot.core.errors import ConfigError

# Each of these variables moves a folder that is otherwise in the home.
_MOVED_BY = {
    ".config": "XDG_CONFIG_HOME",
    ".cache": "XDG_CACHE_HOME",
    ".local/share": "XDG_DATA_HOME",
    ".local/state": "XDG_STATE_HOME",
    ".cargo": "CARGO_HOME",
    ".gradle": "GRADLE_USER_HOME",
    "go": "GOPATH",
}


@dataclass(frozen=True)
class Places:
    """Finds paths for one environment."""

    env: Mapping[str, str] = field(repr=False)
    cwd: Path

    @cached_property
    def home(self) -> Path:
        """The user's home."""
        return self.cwd / self.env["HOME"] if self.env.get("HOME") else Path.home()

    def path(self, written: str) -> Path:
        """Read a path that no shell has seen, and that may start with `~`."""
        return self.home / written[2:] if f"{written}/".startswith("~/") else self.cwd / written

    def named(self, variable: str) -> list[Path]:
        """Return the paths in a variable, which colons separate."""
        return [self.path(each) for each in self.env.get(variable, "").split(":") if each]

    def granted(self, variable: str) -> list[Path]:
        """Return the paths in one of the sandbox's own variables."""
        for each in self.env.get(variable, "").split(":"):
            if each and not f"{each}/".startswith(("/", "~/")):
                raise ConfigError(
                    f"{variable} has '{each}', which is a relative path.",
                    "Give paths that start with / or ~/, with a colon between them.",
                )
        return self.named(variable)

    def bases(self, name: str) -> Iterator[tuple[Path, str]]:
        """Yield each folder in which a file of the home may be, and its name there."""
        yield self.home, name
        for folder, variable in _MOVED_BY.items():
            if name.startswith(f"{folder}/"):
                inner = name.removeprefix(f"{folder}/")
                yield from ((base, inner) for base in self.named(variable)[:1])

    def at_home(self, *names: str) -> list[Path]:
        """Return each place where these files of the home may be."""
        return [base / inner for name in names for base, inner in self.bases(name)]
