"""devbot's home on a small tmpfs, which really fills up or turns read-only."""

import ctypes
import os
import subprocess
from itertools import count

import pytest

from devbot.core.events import AgentCallFinished
from devbot.testing import Result
from tests.conftest import QuickProject
from tests.fleet.scene import Fleet
from tests.forking import ForkServer

_CLONE_NEWNS = 0x20000
FULL, FIX = "is full.", "run the same command again"
FILLER = """
    import os, subprocess

    @hookimpl
    def devbot_event(event):
        if str(event.seq) == os.environ.get("FILL_AT"):
            subprocess.run(os.environ["FILL"], shell=True, capture_output=True)
"""


class Disk:
    def __init__(self, path):
        self.path, self._ballast = path, path / "ballast"
        self.filling = f"cat /dev/zero > {self._ballast}"
        path.mkdir(exist_ok=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", path], check=True)

    def remount(self, options):
        subprocess.run(["mount", "-o", f"remount,{options}", self.path], check=True)

    def fill(self):
        subprocess.run(self.filling, shell=True, capture_output=True)
        assert os.statvfs(self.path).f_bavail == 0

    def clear(self):
        self._ballast.unlink()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Commands that share a mount namespace with these tests, and with nothing else."""
    assert ctypes.CDLL(None).unshare(_CLONE_NEWNS) == 0
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    server = ForkServer(tmp_path_factory.mktemp("commands"))
    yield server
    server.close()


@pytest.fixture
def new_project(server, tmp_path):
    made = []

    def new_project():
        (folder := tmp_path / str(len(made))).mkdir()
        made.append(project := QuickProject(folder, server))
        project.disk = Disk(project.home)
        return project

    yield new_project
    for project in made:
        for command in project.started:
            command.kill()
        subprocess.run(["umount", "--lazy", project.home], check=True)


@pytest.fixture
def project(new_project):
    return new_project()


def assert_clear(result, cause=FULL):
    said = " ".join((result.stdout + result.stderr).split())
    assert result.code == 1, said
    assert cause in said, said
    assert FIX in said
    assert "Traceback" not in said, said


def assert_delivered_once(project):
    result = project.deliver()

    assert (result.outcome.status, result.outcome.warnings) == ("delivered", ()), result.stderr
    assert project.remote_git("show", "devbot/task-1:feature.txt").startswith("done")
    assert project.pushed_branches == ["devbot/task-1"]
    assert project.pull_request().number == 1
    assert project.ticket().status == "In Review"
    (comment,) = project.ticket().comments
    assert "delivered" in comment.body
    finished = [call for call in project.history().all(AgentCallFinished) if call.status == "ok"]
    assert [call.purpose for call in finished] == ["clarity", "implement"]
    assert "repair" not in project.agent.calls()
    assert not list(project.home.glob("worktrees/[!.]*"))


def test_a_disk_that_is_full_from_the_start(project):
    project.disk.fill()

    assert_clear(project.deliver())
    assert_clear(project.devbot("workspace", "init"))
    assert (project.agent.calls(), project.ticket().status) == ([], "To Do")

    project.disk.clear()
    assert_delivered_once(project)
    assert project.devbot("workspace", "init").code == 0


def test_a_disk_that_fills_between_events(new_project):
    for seq in count(1, 3):
        project = new_project()
        project.pipeline({"use": "check", "command": "true"}, plugins=[project.plugin(FILLER)])
        project.env |= {"FILL_AT": str(seq), "FILL": project.disk.filling}

        result = project.deliver()
        if not (project.home / "ballast").exists():
            break
        assert_clear(result)

        del project.env["FILL_AT"]
        project.disk.clear()
        assert_delivered_once(project)
    assert seq > 20


def test_a_disk_that_runs_out_of_inodes_along_the_way(new_project):
    for inodes in count(4, 7):
        project = new_project()
        project.disk.remount(f"nr_inodes={inodes}")

        if (result := project.deliver()).code == 0:
            break
        assert_clear(result)

        project.disk.remount("nr_inodes=100000")
        assert_delivered_once(project)
    assert inodes > 50


@pytest.mark.parametrize("who", ["agent", "check", "hook", "setup"])
def test_a_program_that_meets_the_full_disk_is_not_blamed_for_it(project, who):
    # It leaves a little room, as one does that tidies up after itself.
    once = project.folder / "once"
    script = (
        f"if mkdir {once}; then {project.disk.filling}; "
        f"truncate --size=-600K {project.home}/ballast; exit {int(who != 'agent')}; fi"
    )
    match who:
        case "agent":
            project.agent.on("implement", run=f"{script}; echo done > feature.txt")
        case "check":
            project.pipeline({"use": "check", "command": script, "onFail": "halt"})
        case "hook":
            project.hook("pre-commit", script)
        case "setup":
            project.settings(setup=script)

    assert_clear(project.deliver())

    project.disk.clear()
    assert_delivered_once(project)
    assert "hook-fix" not in project.agent.calls()


def test_a_full_ticket_folder_is_updated_afterwards(project):
    tickets = Disk(project.folder / "tickets")
    project.add_ticket("TASK-1")
    project.agent.on("implement", run=tickets.filling, write={"feature.txt": "done"})

    assert_clear(project.deliver())

    tickets.clear()
    assert_delivered_once(project)
    subprocess.run(["umount", tickets.path], check=True)


def test_init_leaves_no_half_file_on_a_full_disk(project):
    folder = Disk(project.checkout / ".devbot")
    folder.fill()

    assert_clear(project.devbot("init", "--yes"))

    folder.clear()
    assert project.devbot("init", "--yes").code == 0
    assert project.devbot("pipeline", "check").code == 0
    subprocess.run(["umount", folder.path], check=True)


@pytest.mark.parametrize("how", ["mount", "permissions"])
def test_a_read_only_home_keeps_its_run(project, how):
    project.pipeline({"use": "check", "command": "mkdir ~/once && kill -TERM $PPID; sleep 1"})
    assert project.deliver().outcome.status == "interrupted"
    if how == "mount":
        project.disk.remount("ro")
    else:
        subprocess.run(["chmod", "-R", "a-w", project.home], check=True)

    for command in (["TASK-1", "--create-pr"], ["runs", "retry", "TASK-1"], ["runs", "list"]):
        # Without this capability, root is held to a file's mode as anyone is.
        ended = project._run("setpriv", "--bounding-set=-dac_override", "devbot", *command)
        assert_clear(Result(ended.returncode, ended.stdout, ended.stderr), "is read-only.")

    project.disk.remount("rw")
    subprocess.run(["chmod", "-R", "u+w", project.home], check=True)
    assert_delivered_once(project)


def test_a_worker_stops_on_a_full_disk_and_the_next_one_goes_on(project):
    fleet = Fleet(project)
    fleet.configure(workspace={"max_retries": 0})
    gate = fleet.gate()
    for key in ("A-1", "A-2", "A-3"):
        fleet.ticket(key)
    worker = fleet.start()
    fleet.until(lambda: len(fleet.at_gate()) == 2)

    project.disk.fill()
    gate.touch()
    assert_clear(worker.wait())
    assert_clear(project.devbot("worker", "--once"))

    project.disk.clear()
    fleet.once()
    assert [run["status"] for run in fleet.runs()] == ["delivered"] * 3
    assert len(fleet.pushed()) == len(fleet.pulls()) == 3
