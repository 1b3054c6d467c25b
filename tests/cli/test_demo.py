import os
import pty
import re
import subprocess
import sys


def test_the_demo_repairs_a_failed_check_and_shows_the_pull_request(project):
    project.env["GITHUB_TOKEN"] = "must-not-matter"

    result = project.devbot("demo", "--dir", str(project.folder / "demo"))

    assert result.code == 0, result.stderr
    assert "scripted" in result.stderr
    assert re.search(r"✗ tests.*✓ repair-1.*✓ tests", result.stderr, re.DOTALL)
    assert "passed after 1 repair" in result.stdout
    assert re.search(r"prove +✅ passed: proven.* a command", result.stdout)
    assert "\x1b" not in result.stdout + result.stderr
    assert not project.home.exists()


def test_a_terminal_shows_the_step_and_what_the_agent_is_doing(project):
    shown = project.folder / "shown"
    project.agent.on(
        "implement", write={"x": "1"}, run=f"until [ -e {shown} ]; do sleep 0.02; done"
    )
    ours, theirs = pty.openpty()
    env = project.env | {"TERM": "xterm", "DEVBOT_AGENT_TIMEOUT": "60"}
    argv, screen = [sys.executable, "-m", "devbot", "TASK-1"], b""

    with subprocess.Popen(
        argv, cwd=project.checkout, env=env, stdout=theirs, stderr=theirs
    ) as devbot:
        os.close(theirs)
        while b"Next" not in screen:
            screen += os.read(ours, 4096)
            if re.search(rb"implement .*\ds.*command: implement", screen):
                shown.touch()
    os.close(ours)

    assert devbot.returncode == 0
