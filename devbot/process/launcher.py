"""Running agent-written code: the agent itself, checks, hooks and set-up."""

import os
import selectors
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from secrets import token_hex
from typing import IO

from devbot.core.agent import Exit
from devbot.core.secrets import Secrets
from devbot.process.disk import require_room
from devbot.process.output import OutputStream
from devbot.process.sandbox.bubblewrap import never_started, trusted_program
from devbot.process.sandbox.enclosure import Access, Enclosure
from devbot.process.tree import TAG_VARIABLE, dying_with_us, end_confined, end_tagged, end_tree

_LINGER_SECONDS = 2
_POLL_SECONDS = 0.5
_CHUNK_BYTES = 64 * 1024
_CANNOT_START = 127


@dataclass(frozen=True)
class Launch:
    """A process to run."""

    argv: Sequence[str]
    cwd: Path
    log: Path
    """Both output streams are appended here."""
    timeout: float
    stdin: bytes = b""
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Added to the launcher's environment."""
    on_line: Callable[[str], None] | None = None
    is_done: Callable[[], bool] = lambda: False
    """Once true, a process that lingers is stopped, and that is no timeout."""
    access: Access | None = None
    """For an agent's call, what it has in the sandbox besides."""
    on_error_line: Callable[[str], None] | None = None
    spooled: bool = False
    """Standard output is a file, read as it grows, and not a pipe."""


@dataclass(frozen=True)
class Launcher:
    """Runs one run's processes in a scrubbed environment, and leaves none of them behind."""

    env: Mapping[str, str] = field(repr=False)
    secrets: Secrets
    run_id: str
    enclosure: Enclosure | None = None
    stop: threading.Event = field(default_factory=threading.Event)
    """Does for the threads that use this launcher what a signal does for the main one."""
    on_exit: Callable[[], None] = lambda: None
    """Called once a process, which may have changed any file, is over."""

    def run(self, launch: Launch) -> Exit:
        """Run a process to its end. One that cannot start exits with 127, as in a shell."""
        try:
            return self._run(launch)
        finally:
            self.on_exit()

    def _run(self, launch: Launch) -> Exit:
        tag = f"{self.run_id}/{token_hex(4)}"
        launch.log.parent.mkdir(parents=True, exist_ok=True)

        with (
            tempfile.TemporaryFile() as stdin,
            tempfile.TemporaryFile() if launch.spooled else nullcontext() as spool,
            launch.log.open("ab") as log,
        ):
            # A file cannot fill up and block as a pipe would, however large the prompt.
            stdin.write(launch.stdin)
            stdin.seek(0)
            try:
                argv, cwd = launch.argv, launch.cwd
                if self.enclosure:
                    argv, cwd = self.enclosure.command(argv, cwd, launch.access), Path("/")
                process = subprocess.Popen(
                    argv,
                    cwd=cwd,
                    env={**self.env, **launch.env, "PWD": str(launch.cwd), TAG_VARIABLE: tag},
                    stdin=stdin,
                    stdout=spool or subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                cause = self.secrets.redact(f"Cannot start {launch.argv[0]}: {error}\n")
                log.write(cause.encode(errors="replace"))
                return Exit(code=_CANNOT_START, stderr=cause)

            stdout = OutputStream(log, self.secrets, launch.on_line)
            stderr = OutputStream(log, self.secrets, launch.on_error_line)
            with process, dying_with_us(process):
                streams = stdout, stderr
                timed_out = _follow(process, launch, tag, streams, spool, self)
            code, said, complained = process.returncode, stdout.finish(), stderr.finish()

        # On a full disk a failure means nothing, and a success may have left half a file.
        require_room(launch.cwd)
        if self.enclosure and never_started(code, said, complained):
            code = _CANNOT_START
        return Exit(code=code, stdout=said, stderr=complained, timed_out=timed_out)

    def trusted(self, program: str) -> str:
        """Name a program so that none which confined code has put on PATH can take its place."""
        return (self.enclosure and trusted_program(program, self.env)) or program

    def end_orphans(self) -> None:
        """Kill what an earlier process of this run left running."""
        end_tagged(f"{self.run_id}/")


def _follow(
    process: subprocess.Popen[bytes],
    launch: Launch,
    tag: str,
    streams: tuple[OutputStream, OutputStream],
    spool: IO[bytes] | None,
    launcher: Launcher,
) -> bool:
    """Read the output until the process ends or is ended, and say whether it timed out."""
    deadline, taken = time.monotonic() + launch.timeout, 0
    with selectors.DefaultSelector() as pipes:
        try:
            for pipe, stream in zip((process.stdout, process.stderr), streams, strict=True):
                if pipe:
                    pipes.register(pipe, selectors.EVENT_READ, stream)

            # The pipes do not tell when it has ended: a server that it started may hold them.
            while process.poll() is None and time.monotonic() < deadline:
                if launcher.stop.is_set():
                    raise KeyboardInterrupt
                _read(pipes, _POLL_SECONDS if pipes.get_map() else 0.002)
                taken = _read_spool(spool, taken, streams[0])
                if launch.is_done():
                    deadline = min(deadline, time.monotonic() + _LINGER_SECONDS)
            timed_out = process.poll() is None and not launch.is_done()
        finally:
            if launcher.enclosure:
                end_confined(process)
            end_tree(process, tag)

        deadline = time.monotonic() + _LINGER_SECONDS
        while _read(pipes, 0) and time.monotonic() < deadline:
            pass
    _read_spool(spool, taken, streams[0])
    return timed_out


def _read_spool(spool: IO[bytes] | None, taken: int, stream: OutputStream) -> int:
    """Pass on what was written after the first `taken` bytes, and return how many that makes."""
    size = os.fstat(spool.fileno()).st_size if spool else 0
    while spool and taken < size and (chunk := os.pread(spool.fileno(), _CHUNK_BYTES, taken)):
        stream.feed(chunk)
        taken += len(chunk)
    return taken


def _read(pipes: selectors.BaseSelector, wait: float) -> bool:
    ready = pipes.select(wait)
    for key, _ in ready:
        if chunk := os.read(key.fd, _CHUNK_BYTES):
            key.data.feed(chunk)
        else:
            pipes.unregister(key.fileobj)
    return bool(ready)
