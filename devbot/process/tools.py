"""Running devbot's own tools, such as git, for their output."""

import os
import selectors
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from devbot.core import limits
from devbot.core.errors import ConfigError, DevbotError
from devbot.process.tree import end_tree

_POLL_SECONDS = 0.2
_PIPE_BYTES = limits.MIB
"""The most that a pipe can hold."""


def run_tool(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    stdin: bytes = b"",
    stdout: IO[bytes] | None = None,
    timeout: float = limits.COMMAND_SECONDS,
) -> subprocess.CompletedProcess[bytes]:
    """Run a program with exactly `env`. It has no terminal, so it cannot prompt."""
    with tempfile.TemporaryFile() if stdin else Path(os.devnull).open("r+b") as given:
        given.write(stdin)
        given.seek(0)
        try:
            process = subprocess.Popen(
                argv,
                cwd=cwd,
                env=env,
                stdin=given,
                stdout=stdout or subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except FileNotFoundError as error:
            if error.filename != argv[0]:
                raise
            raise ConfigError(f"{argv[0]} is not on PATH.", "Install it and try again.") from None

    with process:
        try:
            output, errors = _collect(process, timeout)
        except subprocess.TimeoutExpired:
            raise DevbotError(f"{argv[0]} did not finish within {timeout:g} s.") from None
        finally:
            if process.poll() is None:
                end_tree(process)
    return subprocess.CompletedProcess(argv, process.returncode, output, errors)


def _collect(process: subprocess.Popen[bytes], timeout: float) -> tuple[bytes, bytes]:
    """Read until the process exits: a daemon that it started, as ssh does, may hold the pipes."""
    deadline, output, errors = time.monotonic() + timeout, bytearray(), bytearray()
    with selectors.PollSelector() as pipes:
        for pipe, content in ((process.stdout, output), (process.stderr, errors)):
            if pipe:
                pipes.register(pipe, selectors.EVENT_READ, content)
        while pipes.get_map() and process.poll() is None and time.monotonic() < deadline:
            _read(pipes, _POLL_SECONDS)
        process.wait(deadline - time.monotonic())
        # The rest of what it wrote is in the pipes. No clock may cut that short on a busy host.
        _read(pipes, 0)
    return bytes(output), bytes(errors)


def _read(pipes: selectors.BaseSelector, wait: float) -> None:
    for key, _ in pipes.select(wait):
        if chunk := os.read(key.fd, _PIPE_BYTES):
            key.data.extend(chunk)
        else:
            pipes.unregister(key.fileobj)
