"""Finding out whether bubblewrap works on this host, and starting a command in it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from devbot.core.errors import ConfigError, DevbotError
from devbot.core.text import one_line
from devbot.process.tools import run_tool

VARIABLE = "DEVBOT_SANDBOX"
UNPROTECTED = (
    "The agent, checks, hooks and setup can read and change all that devbot's user can, "
    "env files, SSH keys and other runs included."
)

_PROBE_SECONDS = 20
_NOTHING = ("/bin/sh", "-c", ":")
_ISOLATION = (
    *("--unshare-pid", "--as-pid-1", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)

# This shell is process 1. When it ends, the kernel ends all the others before bubblewrap returns,
# so nothing is left to move files while devbot looks at them.
_INIT = """\
case $1 in */*) [ -f "$1" ] && [ -x "$1" ] ;; *) command -v -- "$1" > /dev/null ;; esac ||
    { printf 'Cannot start %s: the sandbox has no such program.\\n' "$1" >&2; exit 127; }
(exec "$@")
exit $?
"""

_INSTALL = "Install bubblewrap (apt install bubblewrap, or dnf install bubblewrap)"
_ALLOW = "Allow user namespaces for bwrap (see docs/security.md)"


@dataclass(frozen=True)
class Choice:
    """How this process will confine agent-written code."""

    program: str | None
    """bubblewrap, which has been seen to work."""
    lack: str | None = None
    """Why there is none, though one was wanted."""
    remedy: str | None = None
    """How to get one, less its full stop."""

    @classmethod
    def make(cls, flag: str | None, env: Mapping[str, str]) -> Self:
        """Follow `--sandbox`, or else the variable. One that is named and cannot start raises."""
        wanted = flag or env.get(VARIABLE, "").strip().lower() or "auto"
        if wanted not in ("auto", "bwrap", "none"):
            raise ConfigError(f"{VARIABLE} is '{wanted}'.", "Set it to auto, bwrap or none.")
        choice = cls(None) if wanted == "none" else cls._probe(env)
        if wanted == "bwrap" and not choice.program:
            raise ConfigError(
                f"The sandbox bwrap cannot start: {choice.lack}",
                f"{choice.remedy}, or go without: --sandbox none",
            )
        return choice

    @property
    def name(self) -> Literal["bwrap", "none"]:
        """As `--sandbox` would name it."""
        return "bwrap" if self.program else "none"

    @property
    def doubts(self) -> list[str]:
        """What to warn of, where nobody has chosen to go without a sandbox."""
        if not self.lack:
            return []
        advice = f"{self.remedy}, or accept this with --sandbox none."
        return [f"There is no sandbox: {self.lack} {UNPROTECTED} {advice}"]

    @classmethod
    def _probe(cls, env: Mapping[str, str]) -> Self:
        if not sys.platform.startswith("linux"):
            return cls(None, "bubblewrap needs Linux.", "Run devbot in a Linux virtual machine")
        if not (program := trusted_program("bwrap", env)):
            return cls(None, "bwrap is not on PATH.", _INSTALL)
        try:
            ended = _try(program, _NOTHING)
        except (DevbotError, OSError) as error:
            return cls(None, f"{one_line(str(error)).rstrip('.')}.", _INSTALL)
        if ended.returncode:
            said = one_line(ended.stderr.decode(errors="replace")) or "bwrap failed"
            return cls(None, f"{said.rstrip('.')}.", _ALLOW)
        return cls(program)


def command(program: str, options: Sequence[str], argv: Sequence[str]) -> list[str]:
    """Return what runs `argv` on a read-only view of the host, as changed by `options`."""
    return [program, *_ISOLATION, *options, "--", "/bin/sh", "-c", _INIT, "sandbox", *argv]


def can_nest(program: str) -> bool:
    """Say whether a sandbox can start inside ours. For root, or under AppArmor, it may not."""
    inner = [program, "--unshare-user", "--unshare-pid", "--unshare-net", "--ro-bind", "/", "/"]
    return not _try(program, [*inner, *_NOTHING]).returncode


def never_started(code: int, stdout: str, stderr: str) -> bool:
    """Tell bubblewrap's own failure, for which it has no exit code, from the command's."""
    return code == 1 and not stdout and stderr.startswith("bwrap: ") and stderr.count("\n") == 1


def trusted_program(name: str, env: Mapping[str, str]) -> str | None:
    """Find a program on the host's PATH, less the entries that would mean the worktree."""
    folders = [folder for folder in os.get_exec_path(env) if folder.startswith("/")]
    return shutil.which(name, path=os.pathsep.join(folders))


def _try(program: str, argv: Sequence[str]) -> subprocess.CompletedProcess[bytes]:
    return run_tool(command(program, (), argv), cwd=Path("/"), env={}, timeout=_PROBE_SECONDS)
