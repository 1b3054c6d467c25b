"""Tools that start processes."""

import asyncio
import os
import shutil
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from subprocess import DEVNULL, STDOUT
from typing import Annotated

from pydantic import Field

from devbot.api import limits, plain
from devbot_agent.bench import Bench
from devbot_agent.permissions import Proposal, hidden_patterns
from devbot_agent.risk import assess
from devbot_agent.tools.overflow import Overflow
from devbot_agent.workspace import ToolError

_OUTPUT_BYTES = 64 * limits.MIB
_GIT_SECONDS = 120
_POLL_SECONDS = 0.1

# With these, looking at the work neither writes the index nor runs a program of the repository's.
_GIT = ("git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false")
_UNATTENDED = {"GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "true", "PAGER": "cat", "TERM": "dumb"}


class Shell:
    """`shell`, `git_status` and `git_diff`."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._groups: list[int] = []

    async def shell(
        self, command: str, timeout: Annotated[int, Field(ge=1, le=limits.COMMAND_SECONDS)] = 300
    ) -> str:
        """Run a bash command in the workspace's top folder, with no input and no terminal.

        Each call has a new shell, so cd and export do not carry over.

        Args:
            command: The command.
            timeout: Seconds after which it is killed.
        """
        risk = assess(command, self._bench.workspace)
        await self._bench.permit(Proposal("shell", command, risk=risk))

        program = shutil.which("bash", path=os.defpath) or "/bin/sh"
        return await self._run([program, "-c", command], timeout)

    async def git_status(self) -> str:
        """Show the branch, and the files that differ from the last commit."""
        return await self._run([*_GIT, "status", "--short", "--branch"], _GIT_SECONDS)

    async def git_diff(self, base: str = "HEAD", path: str = ".") -> str:
        """Show how tracked files differ from a commit. New files show only in git_status.

        Args:
            base: A commit or a branch.
            path: Only this file or folder.
        """
        if base.startswith("-") or ":" in base:
            raise ToolError(f"{base} is not a commit.")
        bench = self._bench
        name = bench.workspace.name_of(bench.readable("git_diff", path))
        hidden = [
            f":(exclude,glob){'' if '/' in each.rstrip('/') else '**/'}{each.strip('/')}{below}"
            for each in hidden_patterns("git_diff", bench.job.config.permissions)
            for below in ("", "/**")
        ]
        options = ("--no-ext-diff", "--no-textconv", "--no-color")
        argv = [*_GIT, "diff", *options, base, "--", f":(literal){name}", *hidden]
        return await self._run(argv, _GIT_SECONDS)

    def close(self) -> None:
        """End what commands left running in the background."""
        while self._groups:
            _signal(self._groups.pop(), signal.SIGKILL)

    async def _run(self, argv: Sequence[str], timeout: float) -> str:
        bench, around = self._bench, self._bench.around
        file = bench.session.output()
        with file.open("wb") as output:
            process = await asyncio.create_subprocess_exec(
                *(around.confined(argv) if around.confined else argv),
                cwd="/" if around.confined else bench.workspace.root,
                env={**bench.command_env, **_UNATTENDED, "PWD": str(bench.workspace.root)},
                stdin=DEVNULL,
                stdout=output,
                stderr=STDOUT,
                start_new_session=True,
            )
            try:
                trouble = await _follow(process, output.fileno(), timeout)
            finally:
                if process.returncode is None:
                    _signal(process.pid, signal.SIGKILL)
                    await process.wait()
                # A group that has emptied is forgotten, since its number may be used again.
                self._groups = [each for each in (*self._groups, process.pid) if _signal(each, 0)]

        text = plain(Overflow(bench).excerpt(file)).rstrip()
        if trouble or process.returncode:
            raise ToolError(f"{text}\n[{trouble or f'Exit code {process.returncode}'}]".lstrip())
        return text or "[No output]"


async def _follow(process: asyncio.subprocess.Process, output: int, timeout: float) -> str | None:
    """Wait for a process to end, or say why it must be ended."""
    deadline = time.monotonic() + timeout
    while process.returncode is None:
        if time.monotonic() > deadline:
            return f"Killed at its timeout of {timeout:g} s"
        if os.fstat(output).st_size > _OUTPUT_BYTES:
            return "Killed at the limit of 64 MiB of output"
        with suppress(TimeoutError):
            async with asyncio.timeout(_POLL_SECONDS):
                await process.wait()
    return None


def _signal(group: int, number: int) -> bool:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
        return True
    return False
