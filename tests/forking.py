"""Starting the real `devbot` command with its imports already paid for.

Imports take longer than a whole delivery with a scripted agent. So a server, started with an empty
environment, imports devbot once and forks for each command. The child gets exactly the variables
that the test gives, and calls the same `main` as the installed script.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path

TIMEOUT_SECONDS = 120


class Command:
    """A running `devbot`."""

    def __init__(self, folder):
        self._folder = folder
        self.pid = int(self._await("pid"))

    def kill(self, number=signal.SIGKILL):
        if not (self._folder / "code").exists():
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def printed(self, stream=1):
        file = self._folder / str(stream)
        return file.read_text("utf-8", "replace") if file.exists() else ""

    def wait(self):
        from devbot.testing import Result

        try:
            code = int(self._await("code"))
        finally:
            self.kill()
        streams = [(self._folder / name).read_text("utf-8", "replace") for name in ("1", "2")]
        return Result(code, *streams)

    def _await(self, name):
        return wait_for(self._folder / name).read_text()


def wait_for(path):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not path.exists():
        assert time.monotonic() < deadline, f"{path} never appeared"
        time.sleep(0.005)
    return path


class ForkServer:
    def __init__(self, folder):
        self._folder = folder
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__], env={"HOME": str(folder)}, stdin=subprocess.PIPE
        )

    def start(self, arguments, cwd, env):
        folder = tempfile.mkdtemp(dir=self._folder)
        request = {"argv": ["devbot", *arguments], "cwd": str(cwd), "env": env, "folder": folder}
        self._process.stdin.write(json.dumps(request).encode() + b"\n")
        self._process.stdin.flush()
        return Command(Path(folder))

    def close(self):
        self._process.communicate()


def _preload():
    from devbot.delivery.warming import warm_up

    heavy = "cli.main cli.delivering cli.records fleet.worker forges.github trackers.github"
    heavy += " trackers.jira.tracker trackers.markdown.tracker"
    ours = (f"devbot.{module}" for module in heavy.split())
    warm_up(*ours, "pathspec", "typer.rich_utils")


def _be_devbot(request):
    from devbot.cli.main import main

    os.setsid()
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for stream in (1, 2):
        os.dup2(os.open(f"{request['folder']}/{stream}", os.O_WRONLY | os.O_CREAT), stream)
    sys.argv = request["argv"]
    try:
        main()
    except SystemExit as ended:
        return ended.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


def _report(folder, name, value):
    Path(folder, "draft").write_text(str(value))
    Path(folder, "draft").replace(Path(folder, name))


def _serve():
    _preload()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for line in sys.stdin:
        if os.fork():
            continue
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        request = json.loads(line)
        if not (pid := os.fork()):
            os._exit(_be_devbot(request))
        _report(request["folder"], "pid", pid)
        _report(request["folder"], "code", os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        os._exit(0)


if __name__ == "__main__":
    _serve()
