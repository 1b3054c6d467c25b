import hashlib
import shlex
import signal
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from pathlib import Path

import pytest

import devbot
from devbot.core.limits import KIB, MIB, OUTPUT_TAIL_BYTES
from devbot.process.launcher import Launch

# These hold the lifeline, as does all that they start.
HOLD = "exec 3> lifeline; "
ESCAPE = shlex.join(
    [sys.executable, "-ISc", "import subprocess as s; s.Popen(['sleep', '90'], "
     "start_new_session=True, pass_fds=[3])"]
)  # fmt: skip

DEVBOT = """
import os, sys
from pathlib import Path
from devbot.core.secrets import Secrets
from devbot.process.launcher import Launch, Launcher

launch = Launch(["sh", "-c", sys.argv[2]], Path.cwd(), Path("log"), 90, on_line=print)
Launcher({"PATH": os.defpath}, Secrets(), sys.argv[1]).run(launch)
"""


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr("devbot.process.launcher._LINGER_SECONDS", 0.05)
    monkeypatch.setattr("devbot.process.tree._GRACE_SECONDS", 0.05)


@pytest.fixture
def log(tmp_path):
    return tmp_path / "logs" / "output.log"


@pytest.fixture
def run(launcher, tmp_path, log):
    def run(script, **options):
        return launcher.run(replace(Launch(["sh", "-c", script], tmp_path, log, 60), **options))

    return run


@pytest.fixture
def run_until_ready(run):
    """Run a script that never ends, and call it done once it has printed a line."""

    def run_until_ready(script):
        lines = []
        return run(script, on_line=lines.append, is_done=lambda: bool(lines))

    return run_until_ready


@pytest.fixture
def kill_devbot_during(launcher, tmp_path):
    """Run a script from another process, and kill that with -9 once the script prints a line."""

    def kill_devbot_during(script):
        with subprocess.Popen(
            [sys.executable, "-uc", DEVBOT, launcher.run_id, script],
            cwd=tmp_path,
            env={"PYTHONPATH": str(Path(devbot.__file__).parents[1])},
            stdout=subprocess.PIPE,
        ) as process:
            assert process.stdout.readline() == b"ready\n"
            process.kill()

    return kill_devbot_during


def test_returns_the_exit_and_appends_both_streams_to_the_log(run, log):
    run("echo first")

    ended = run("echo out; echo err >&2; exit 3")

    assert (ended.code, ended.stdout, ended.stderr, ended.timed_out) == (3, "out\n", "err\n", False)
    assert sorted(log.read_text().split()) == ["err", "first", "out"]


def test_the_environment_is_only_what_was_given(run, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "not-for-children")

    ended = run("", argv=["env"], env={"EXTRA": "1"})

    variables = dict(line.split("=", 1) for line in ended.stdout.splitlines())
    assert variables.keys() == {"PATH", "EXTRA", "PWD", "DEVBOT_PROCESS_TAG"}
    assert variables["PWD"] == str(tmp_path)


def test_a_prompt_of_300_kb_arrives_whole(run, tmp_path):
    prompt = hashlib.shake_128().digest(300 * KIB)

    run("cat > prompt", stdin=prompt)

    assert (tmp_path / "prompt").read_bytes() == prompt


def test_a_prompt_that_is_never_read_blocks_nothing(run):
    assert run("true", stdin=b"x" * 300 * KIB).ok


def test_a_line_of_1_mb_is_passed_on_whole(run):
    lines = []

    run("cat; printf '\\nlast'", stdin=b"x" * MIB, on_line=lines.append)

    assert lines == ["x" * MIB, "last"]


def test_memory_does_not_grow_with_the_output(run, log):
    tracemalloc.start()
    ended = run(f"head -c {64 * MIB} /dev/zero; echo end")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert peak < 32 * MIB
    assert log.stat().st_size == 64 * MIB + 4
    assert (len(ended.stdout), ended.stdout[-4:]) == (OUTPUT_TAIL_BYTES, "end\n")
    log.unlink()


def test_a_credential_is_redacted_everywhere(run, log):
    lines = []

    ended = run(
        "printf a-dummy-; echo a-dummy-credential >&2; echo credential", on_line=lines.append
    )

    assert [*lines, *ended.output.split(), *log.read_text().split()] == ["[redacted]"] * 5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"argv": ["no-such-program"]}, "no-such-program"),
        ({"argv": ["echo", "a\0b"]}, "null byte"),
        ({"cwd": Path("/no/such/folder")}, "/no/such/folder"),
    ],
)
def test_a_process_that_cannot_start_exits_with_127(run, log, options, cause):
    ended = run("true", **options)

    assert ended.code == 127
    assert cause in ended.stderr
    assert cause in log.read_text()


def test_a_process_is_stopped_at_its_timeout(run):
    ended = run("exec sleep 90", timeout=0.05)

    assert (ended.timed_out, ended.ok, ended.code) == (True, False, -signal.SIGTERM)


def test_a_process_that_lingers_when_done_is_stopped_and_has_not_timed_out(run_until_ready):
    ended = run_until_ready("echo ready; exec sleep 90")

    assert (ended.timed_out, ended.stdout, ended.code) == (False, "ready\n", -signal.SIGTERM)


def test_a_server_left_running_does_not_hold_up_the_result(run, lifeline):
    ended = run(HOLD + "sleep 90 & echo done")

    assert (ended.ok, ended.stdout) == (True, "done\n")
    assert lifeline.ends()


def test_a_tree_that_ignores_sigterm_is_killed(run_until_ready, lifeline):
    ended = run_until_ready(HOLD + "trap '' TERM; sleep 90 & echo ready; wait")

    assert ended.code == -signal.SIGKILL
    assert lifeline.ends()


def test_a_child_that_left_the_session_is_killed(run, lifeline):
    assert run(HOLD + ESCAPE).ok
    assert lifeline.ends()


def test_an_error_while_following_leaves_no_process(run, lifeline):
    def interrupt(line):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(HOLD + "sleep 90 & echo ready; wait", on_line=interrupt)

    assert lifeline.ends()


def test_the_tree_dies_when_devbot_is_killed(kill_devbot_during, lifeline):
    kill_devbot_during(HOLD + "trap '' TERM HUP; sleep 90 & echo ready; wait")

    assert lifeline.ends()


def test_end_orphans_kills_what_a_killed_run_left_and_no_other_runs(
    kill_devbot_during, launcher, lifeline
):
    kill_devbot_during(f"{HOLD}{ESCAPE}; echo ready; sleep 90")

    replace(launcher, run_id=launcher.run_id[:-1]).end_orphans()
    assert not lifeline.ends(patience=0.2)

    launcher.end_orphans()
    assert lifeline.ends()


def test_a_spooled_process_writes_to_a_file_and_is_heard_as_it_goes(run, log):
    lines = []
    script = "test -f /dev/stdout && echo a-dummy-credential; exec sleep 90"

    ended = run(script, spooled=True, on_line=lines.append, is_done=lambda: bool(lines))

    assert (lines, ended.timed_out, log.read_text()) == (["[redacted]"], False, "[redacted]\n")
