"""Ending the processes that devbot started, and all that they started in turn."""

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO

import psutil

TAG_VARIABLE = "DEVBOT_PROCESS_TAG"
"""Inherited by every descendant, so that one is still known after it leaves its group."""

_GRACE_SECONDS = 2


def end_tree(process: subprocess.Popen[bytes], tag: str | None = None) -> None:
    """Ask a process and its descendants to stop, and kill those that do not."""
    descendants = []
    if process.poll() is None:
        with suppress(psutil.Error):
            descendants = psutil.Process(process.pid).children(recursive=True)
        _signal_group(process, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_SECONDS)

    _signal_group(process, signal.SIGKILL)
    for descendant in descendants:
        with suppress(psutil.Error):
            descendant.kill()
    process.wait()
    if tag:
        end_tagged(tag)


def end_confined(sandbox: subprocess.Popen[bytes]) -> None:
    """End what is inside a sandbox. A signal to bubblewrap itself would allow it no grace."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        if sandbox.poll() is not None:
            return
        with suppress(psutil.Error):
            for inside in psutil.Process(sandbox.pid).children(recursive=True):
                with suppress(psutil.Error):
                    inside.send_signal(number)
        with suppress(subprocess.TimeoutExpired):
            sandbox.wait(_GRACE_SECONDS)


def end_tagged(prefix: str) -> None:
    """Kill each process whose tag starts with `prefix`."""
    # A process can fork between the look and the kill, so look again after any find.
    for _ in range(10):
        strays = [each for each in _candidates(prefix) if _tag(each).startswith(prefix)]
        if not strays:
            return
        for stray in strays:
            with suppress(psutil.Error):
                stray.kill()


@contextmanager
def dying_with_us(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """Kill the process's group if devbot itself is killed, so that no orphan goes on spending."""
    # The watchdog's read fails only when the pipe closes with no line sent: when devbot has died.
    script = 'read -r _ || kill -s KILL -- "-$0"'
    with subprocess.Popen(
        ["/bin/sh", "-c", script, str(process.pid)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={},
        start_new_session=True,
    ) as watchdog:
        try:
            yield
        finally:
            watchdog.communicate(b"\n")


def _signal_group(process: subprocess.Popen[bytes], number: signal.Signals) -> None:
    # macOS answers EPERM for a group that holds only zombies.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


def _candidates(prefix: str) -> Iterator[psutil.Process]:
    """This follows every command. Where it can, it spares parsing every process's environment."""
    if not psutil.LINUX:
        yield from psutil.process_iter()
        return
    wanted = os.fsencode(f"{TAG_VARIABLE}={prefix}")
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError), FileIO(f"/proc/{pid}/environ") as environment:
            if wanted in environment.readall():
                yield psutil.Process(pid)


def _tag(process: psutil.Process) -> str:
    try:
        return process.environ().get(TAG_VARIABLE, "")
    except (psutil.Error, OSError):
        return ""
