"""Saying how to add one of devbot's extras to this very installation."""

import shlex
import sys
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path

from devbot.core.errors import ConfigError


def require_extra(extra: str, *modules: str) -> None:
    """Raise a `ConfigError` with the command to run, unless the extra's `modules` are there."""
    if not all(map(find_spec, modules)):
        raise missing_extra(extra)


def missing_extra(extra: str) -> ConfigError:
    """Name the extra's packages, since the source that devbot came from may be gone."""
    devbot = distribution("devbot")
    declared = (line.partition(";") for line in devbot.requires or ())
    packages = [name.strip() for name, _, when in declared if extra in shlex.split(when)]

    if Path(sys.prefix, "pipx_metadata.json").exists():
        installer = ["pipx", "inject", Path(sys.prefix).name]
    elif (devbot.read_text("INSTALLER") or "").strip() == "uv":
        installer = ["uv", "pip", "install", "--python", sys.executable]
    else:
        installer = [sys.executable, "-m", "pip", "install"]
    return ConfigError(
        f"devbot's {extra} extra is not installed.", f"Run: {shlex.join([*installer, *packages])}"
    )
