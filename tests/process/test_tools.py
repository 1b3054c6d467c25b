import os
import signal

import pytest

from devbot.core.errors import ConfigError, DevbotError
from devbot.core.limits import MIB
from devbot.process.tools import run_tool


@pytest.fixture
def run(tmp_path):
    return lambda *argv, **options: run_tool(
        argv, cwd=tmp_path, env={"PATH": os.defpath}, **options
    )


def test_passes_bytes_in_and_out_with_the_exit_code(run):
    data = b"\xff" * MIB

    done = run("sh", "-c", "cat; echo err >&2; exit 3", stdin=data)

    assert (done.returncode, done.stdout, done.stderr) == (3, data, b"err\n")


def test_keeps_output_from_before_a_pause(run):
    assert run("sh", "-c", "echo a; sleep 0.3; cat", stdin=b"b").stdout == b"a\nb"


def test_loses_no_output_where_the_host_is_too_busy_to_read_in_time(run, monkeypatch):
    monkeypatch.setattr("devbot.process.tools._POLL_SECONDS", 0)

    assert {run("echo", "whole").stdout for _ in range(20)} == {b"whole\n"}


def test_writes_to_a_file_if_given_one(run, tmp_path):
    with (tmp_path / "out").open("wb") as file:
        assert run("env", stdout=file).stdout == b""

    assert (tmp_path / "out").read_text() == f"PATH={os.defpath}\n"


def test_a_missing_tool_is_named(run):
    with pytest.raises(ConfigError, match="no-such-tool is not on PATH"):
        run("no-such-tool")


def test_a_tool_that_hangs_is_ended(run):
    with pytest.raises(DevbotError, match=r"sleep did not finish within 0\.05 s"):
        run("sleep", "90", timeout=0.05)


def test_a_daemon_that_holds_the_pipes_is_not_waited_for(run):
    done = run("sh", "-c", "sleep 90 & echo $!", timeout=60)

    os.kill(int(done.stdout), signal.SIGKILL)
    assert done.returncode == 0
