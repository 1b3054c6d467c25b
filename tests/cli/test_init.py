import json
import os
import pty
import shutil
import subprocess
import sys

import pytest
from jsonschema import validate

MAKEFILE = "setup:\n\ttouch ready\n\ntest:\n\ttest -f ready\n\ttest -f repair.txt\n"
TEST_TEA = """\
import unittest
import tea

class Tea(unittest.TestCase):
    def test_it_is_hot(self):
        self.assertTrue(tea.HOT)
"""


def settings_of(project):
    return json.loads((project.checkout / ".devbot/settings.json").read_text())


def contents(project):
    return {file.name: file.read_bytes() for file in (project.checkout / ".devbot").iterdir()}


def checks_in(result):
    return [step for step in result.steps if step.startswith("tests:")]


@pytest.mark.skipif(not shutil.which("make", path=os.defpath), reason="needs make")
@pytest.mark.slow
def test_make_sets_up_and_judges_a_fresh_worktree(project):
    project.commit({"Makefile": MAKEFILE, ".gitignore": "ready\n"})

    assert project.devbot("init", "--yes").code == 0
    result = project.deliver()

    assert result.outcome.status == "delivered"
    assert ["no test file" in warning for warning in result.outcome.warnings] == [True]
    assert checks_in(result) == ["tests:fail", "tests:continue"]


@pytest.mark.slow
def test_plain_python_is_really_tested_with_no_virtualenv(project, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(os.path.realpath(sys.executable))
    project.env["PATH"] = project.env["PATH"].replace(sys.prefix, str(tmp_path), 1)
    project.commit({"tea.py": "HOT = True\n", "tests/test_tea.py": TEST_TEA})
    project.agent.on("implement", write={"tea.py": "HOT = False\n"})
    project.agent.on("repair", write={"tea.py": "HOT = 'very hot'\n"})

    assert project.devbot("init", "--yes").code == 0
    result = project.deliver()

    assert checks_in(result) == ["tests:fail", "tests:continue"]
    assert "test_it_is_hot" in project.agent.prompts("repair")[0]
    assert project.pushed_files() == ["tea.py"]


def test_from_a_subfolder_with_no_terminal_it_writes_valid_files_at_the_root(project):
    project.commit({"go.mod": "", "cmd/main.go": ""})

    result = project.devbot("init", cwd=project.checkout / "cmd")

    folder, settings = project.checkout / ".devbot", settings_of(project)
    assert "go test ./..." in result.stdout
    assert "devbot doctor" in result.stdout
    assert "guard, check, prove, verify" in result.stdout
    assert [(step["use"], step.get("onFail")) for step in settings["pipeline"]["steps"][2:-1]] == [
        ("guard", None),
        ("check", None),
        ("prove", "warn"),
        ("auto-review", None),
        ("verify", None),
    ]
    validate(settings, json.loads((folder / settings["$schema"]).read_text()))
    assert project.devbot("pipeline", "check").code == 0
    assert (folder / ".env").stat().st_mode & 0o777 == 0o600
    assert all(line[:1] in "#" for line in (folder / ".env").read_text().splitlines())
    assert project.git("ls-files", "--others", "--exclude-standard").split() == [
        ".devbot/.gitignore",
        ".devbot/settings.json",
        ".devbot/settings.schema.json",
    ]


def test_it_keeps_every_file_even_a_broken_one_and_says_so(project):
    mine = {
        "settings.json": "{,",
        ".env": "not valid",
        ".gitignore": ".env",
        "settings.schema.json": "",
    }
    project.write({f".devbot/{name}": text for name, text in mine.items()})
    before = contents(project)

    result = project.devbot("init", "--yes")

    assert (result.code, contents(project)) == (0, before)
    assert result.stdout.count("Kept") == 4
    assert "devbot pipeline schema >" in result.stdout


def test_ignore_rules_that_miss_the_env_file_are_added_to(project):
    project.write({".devbot/.gitignore": "cache"})

    report = json.loads(project.devbot("init", "--json").stdout)

    assert contents(project)[".gitignore"] == b"cache\n.env\n"
    assert [file["action"] for file in report["files"]].count("extended") == 1


def test_it_warns_of_a_tracked_env_file_and_of_having_no_tests(project):
    project.commit({".devbot/.env": "A=1\n"})

    no_tests, tracked = json.loads(project.devbot("init", "--json").stdout)["warnings"]

    assert "no test command" in no_tests
    assert "git rm --cached .devbot/.env" in tracked


def test_it_warns_of_a_tool_that_is_not_installed(project, tmp_path):
    project.commit({"go.mod": ""})
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    project.env["PATH"] = str(tmp_path / "bin")

    assert "go is not on PATH" in project.devbot("init").stdout


def test_outside_a_repository_it_writes_nothing(project, tmp_path):
    result = project.devbot("init", cwd=tmp_path)

    assert (result.code, (tmp_path / ".devbot").exists()) == (2, False)
    assert "git init" in result.stderr


def test_a_file_in_the_folders_place_is_a_clear_error(project):
    project.write({".devbot": ""})

    result = project.devbot("init")

    assert result.code == 2
    assert "Make .devbot a folder" in result.stderr


@pytest.mark.slow
def test_at_a_terminal_each_command_can_be_accepted_changed_or_dropped(project):
    project.commit({"go.mod": "", "Cargo.toml": ""})
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"\ngo test -race ./...\n-\n")

    with os.fdopen(keyboard), os.fdopen(terminal):
        subprocess.run(
            [sys.executable, "-P", "-m", "devbot", "init"],
            cwd=project.checkout,
            env=project.env,
            stdin=terminal,
            stdout=subprocess.DEVNULL,
            stderr=terminal,
            timeout=120,
            check=True,
        )

    settings = settings_of(project)
    checks = [step["command"] for step in settings["pipeline"]["steps"] if "command" in step]
    assert settings["setup"] == "go mod download && cargo fetch"
    assert checks == ["go test -race ./...", "go test -race {tests}"]
