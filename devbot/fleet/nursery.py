"""Where tasks' processes come from: a parent that has paid for the imports once.

The worker has threads, so it cannot fork safely. This parent has none. It is started when there is
work and stopped when there has been none for a while, so an idle worker does not carry it.
"""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Connection

_IDLE_SECONDS = 30
_PRELOADED = (
    "devbot.delivery.following.follow",
    "devbot.fleet.task",
    "devbot.trackers.markdown.tracker",
)


class Nursery:
    """The worker's end."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env, self._lock = env, threading.Lock()
        self._parent: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._used = 0.0

    def warm_up(self) -> None:
        """Start the parent, if need be, so that its imports are done by the time it is needed."""
        with self._lock:
            self._door()

    def spawn(self) -> Connection:
        """Start a process, and return the pipe to it. The process dies when that is closed."""
        ours, theirs = socket.socketpair()
        with self._lock, theirs:
            socket.send_fds(self._door(), [b"."], [theirs.fileno()])
        return Connection(ours.detach())

    def rest(self, *, at_once: bool = False) -> None:
        """Stop the parent, if it has not been needed lately. No task may be running."""
        with self._lock:
            if at_once or time.monotonic() - self._used > _IDLE_SECONDS:
                self._stop()

    def _door(self) -> socket.socket:
        self._used = time.monotonic()
        if self._parent and self._parent[0].poll() is not None:
            self._stop()
        return (self._parent or self._start())[1]

    def _start(self) -> tuple[subprocess.Popen[bytes], socket.socket]:
        ours, theirs = socket.socketpair()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=sys.stderr,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._parent = process, ours
        return self._parent

    def _stop(self) -> None:
        if self._parent:
            process, door = self._parent
            door.close()
            process.kill()
            process.wait()
            self._parent = None


def _serve(door: socket.socket) -> None:
    from devbot.delivery.warming import warm_up

    warm_up(*_PRELOADED)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(door, 1, 1)[1]:
        if not os.fork():
            door.close()
            _be_task(descriptors[0])
        os.close(descriptors[0])


def _be_task(descriptor: int) -> None:
    from devbot.fleet.task import serve

    try:
        os.set_inheritable(descriptor, False)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        with suppress(KeyboardInterrupt, EOFError, ConnectionError):
            serve(Connection(descriptor))
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(0)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
