"""The paths that the operator adds to the sandbox, or takes from it."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from devbot.core.errors import ConfigError
from devbot.process.sandbox.places import Places


@dataclass(frozen=True)
class Grants:
    """What the `DEVBOT_SANDBOX_*` variables say."""

    read: list[Path]
    write: list[Path]
    agent: list[Path]
    """Writable in agents' calls, and hidden from all else."""
    hide: list[Path]

    @classmethod
    def of(cls, places: Places, own: Collection[Path]) -> Self:
        """Read the variables. None may open devbot's `own` files."""
        read, write, agent = (
            _allowed(f"DEVBOT_SANDBOX_{name}", places, own) for name in ("READ", "WRITE", "AGENT")
        )
        return cls(read, write, agent, places.granted("DEVBOT_SANDBOX_HIDE"))


def _allowed(variable: str, places: Places, own: Collection[Path]) -> list[Path]:
    paths = places.granted(variable)
    for path in paths:
        if path.resolve() == Path("/"):
            raise ConfigError(f"{variable} names /.", "Name less, or use --sandbox none.")
        if any(path.resolve().is_relative_to(each.resolve()) for each in own):
            raise ConfigError(
                f"{variable} names {path}, which is one of devbot's own files.",
                "Take it out, and keep what agent-written code needs somewhere else.",
            )
    return paths
