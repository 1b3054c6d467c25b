"""Starting and ending processes in the real bubblewrap."""

import fcntl
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from devbot.core.agent import AgentState
from devbot.core.secrets import Secrets
from devbot.process.launcher import Launch, Launcher
from devbot.process.sandbox.enclosure import Access, Enclosure
from devbot.process.sandbox.grants import Grants
from devbot.process.sandbox.places import Places
from tests.forking import wait_for
from tests.real import install
from tests.real.confined import ConfinedProject

# It leaves its session and its environment, and holds a lock for as long as it lives.
STRAY = "env -i setsid flock lock sh -c 'touch held; exec sleep 600' > /dev/null 2>&1 &\n"
STRAY += "until [ -e held ]; do sleep 0.01; done\n"


class Box:
    def __init__(self, folder):
        self.work, self.home, self.log = folder / "work", folder / "home", folder / "log"
        self.work.mkdir()
        self.home.mkdir()
        self.env = {"PATH": os.defpath, "HOME": str(self.home)}
        self.enclosure = Enclosure(
            str(install.program("bwrap")),
            Places(self.env, folder),
            Grants([], [], [], []),
            folder / "run",
            folder / "caches",
            [self.work],
        )

    def run(self, argv, timeout=60, **more):
        argv = ["sh", "-c", argv] if isinstance(argv, str) else argv
        launcher = Launcher(self.env, Secrets(), "boxed", self.enclosure)
        return launcher.run(Launch(argv, self.work, self.log, timeout, **more))


@pytest.fixture
def box(tmp_path):
    return Box(tmp_path)


def is_free(lock):
    with lock.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def test_input_output_and_the_exit_code_pass_through(box):
    ended = box.run("cat; pwd >&2; exit 3", stdin=b"given")

    assert (ended.code, ended.stdout, ended.stderr) == (3, "given", f"{box.work}\n")


@pytest.mark.parametrize("program", ["no-such-program", "./no-such-program", "/etc/passwd"])
def test_a_program_that_cannot_start_exits_with_127(box, program):
    ended = box.run([program])

    assert (ended.code, f"Cannot start {program}" in ended.stderr) == (127, True)


def test_a_sandbox_that_cannot_be_built_is_no_failed_check(box):
    box.work.rmdir()

    assert box.run("true").code == 127


def test_a_timeout_gives_time_to_tidy_up(box):
    ended = box.run("trap 'sleep 0.3; echo tidied; exit 0' TERM; sleep 600 & wait", timeout=2)

    assert (ended.timed_out, ended.stdout) == (True, "tidied\n")


@pytest.mark.parametrize("then", ["exit 0", "trap '' TERM; sleep 600"])
def test_nothing_outlives_a_command(box, then):
    ended = box.run(STRAY + then, timeout=2)

    assert ended.timed_out == (then != "exit 0")
    assert is_free(box.work / "lock")


def test_nothing_outlives_devbot(tmp_path, bare_env):
    project = ConfinedProject(tmp_path / "p", bare_env)
    folder = project.folder / "agent"
    project.agent.on("implement", run=f"cd {folder}\n{STRAY}sleep 600")
    argv = [sys.executable, "-m", "devbot", "TASK-1"]

    with subprocess.Popen(argv, cwd=project.checkout, env=project.env) as devbot:
        wait_for(folder / "held")
        assert not is_free(folder / "lock")
        devbot.kill()

    subprocess.run(["flock", "--timeout=60", folder / "lock", "true"], env=project.env, check=True)
    project.agent.on("implement", write={"feature.txt": "done"})
    project.delivered()


def test_an_agent_renews_its_login_and_cannot_change_its_settings(box):
    (folder := box.home / ".agent").mkdir()
    for name in ("login", "settings", "history"):
        (folder / name).write_text(f"{name}\n")
    state = AgentState(
        folders=("~/.agent",), settings=("~/.agent/settings",), login=("~/.agent/login",)
    )
    box.enclosure = replace(box.enclosure, hidden=[folder])
    script = "cd ~/.agent && cat * && for f in login settings hooks; do (echo new > $f); done"

    assert box.run(script, access=Access(state)).stdout == "login\nsettings\n"

    on_host = {file.name: file.read_text() for file in folder.iterdir()}
    assert on_host == {"login": "new\n", "settings": "settings\n", "history": "history\n"}
    assert box.run("ls ~/.agent", access=Access(state)).stdout == "login\nsettings\n"
    assert box.run("ls ~/.agent").stdout == ""


def test_a_link_left_in_the_private_home_does_not_move_a_later_mount(box, tmp_path):
    (box.home / ".config/tool").mkdir(parents=True)
    (box.home / ".config/tool/settings").write_text("real")
    (outside := tmp_path / "outside").mkdir()
    assert box.run(f"mv ~/.config ~/moved && ln -s {outside} ~/.config").ok

    assert box.run("cat ~/.config/tool/settings").stdout == "real"
    assert not list(outside.iterdir())


def test_a_home_that_is_a_link_or_missing_still_serves(box, tmp_path):
    (box.home / "tool").write_text("there")
    (tmp_path / "linked").symlink_to(box.home)

    for name, seen in (("linked", "there"), ("missing", "")):
        box.env["HOME"] = str(tmp_path / name)
        box.enclosure = replace(box.enclosure, places=Places(box.env, tmp_path))
        ended = box.run("cat ~/tool 2> /dev/null; touch made")

        assert (ended.code, ended.stdout) == (0, seen), ended
