import subprocess
import sys

import pytest
from pydantic import ValidationError

from devbot.core.agent import Exit
from devbot.core.globs import matcher
from devbot.steps.failures import adds_nothing
from devbot.steps.layout import NOT_SOURCE, TESTS
from devbot.steps.prove import Prove
from devbot.steps.selection import filled, runnable

PYTHON = ["tests/test_a.py", "tests/conftest.py", "tests/util.py", "tests/static/a.test.js"]
PYTHON += ["tests/b/test_b.py", "tests/b/data/b.json", "tests/fixtures/test_sample.py"]
GO = ["a/a_test.go", "b/b_test.go", "b/testdata/in.go"]


@pytest.mark.parametrize(
    ("command", "changed", "every", "chosen"),
    [
        ("pytest {tests}", PYTHON, PYTHON, ["tests/b/test_b.py", "tests/test_a.py"]),
        ("pytest {tests}", ["tests/b/data/b.json"], PYTHON, ["tests/b/test_b.py"]),
        ("pytest {tests}", ["a.test.js"], ["a.test.js"], []),
        ("go test {tests}", ["b/testdata/in.go"], GO, ["b/b_test.go"]),
        (
            "mocha {tests}",
            ["test/a.js", "test/a.json"],
            ["test/a.js", "test/a.json"],
            ["test/a.js"],
        ),
        ("./run {tests}", ["cases/a.sql"], ["cases/a.sql", "cases/b.sql"], ["cases/a.sql"]),
    ],
)
def test_only_files_that_run_are_chosen(command, changed, every, chosen):
    assert runnable(command, changed, every) == chosen


def test_names_reach_the_command_as_they_are_and_never_as_options():
    names = ["a b.py", "it's $(exit 3) `x` \\1 {tests}.py", "new\nline.py", "-x.py", "@y.py"]
    wanted = [*names[:3], "./-x.py", "./@y.py"]

    shell = filled("tests=end; printf '%s\\0' {tests} ${tests}", names)
    printed = subprocess.run(["/bin/sh", "-c", shell], env={}, capture_output=True, text=True)

    assert printed.stdout.split("\0") == [*wanted, "end", ""]
    assert filled(("run", "{tests}", "-q"), names) == ("run", *wanted, "-q")


def test_go_gets_each_package_once():
    files = ["main_test.go", "a/x_test.go", "a/y_test.go"]

    assert filled("go test {tests}", files) == "go test . ./a"


@pytest.mark.parametrize(
    "command", ['sh -c "pytest {tests} -q"', "run --only={tests}", ["sh", "-c", "pytest {tests}"]]
)
def test_a_placeholder_that_cannot_be_quoted_is_refused(command):
    with pytest.raises(ValidationError, match="argument of its own"):
        Prove(command=command)


def test_a_malformed_pattern_is_refused_before_the_agent_runs():
    with pytest.raises(ValidationError, match=r"as in \.gitignore"):
        Prove(command="true", tests=["tests\\"])


def test_source_is_what_is_neither_a_test_nor_a_document():
    source = ["a.py", "lib/testing/kit.py", "src/docs/view.ts", "requirements.txt", "latest.py"]
    others = ["docs/conf.py", "README.md", "LICENSE", "a/b_test.go", "src/test/java/A.java"]

    assert [path for path in source + others if not matcher(TESTS + NOT_SOURCE)(path)] == source


OLD = "import unittest\nclass T(unittest.TestCase):\n    def test_1(self): self.fail(object())\n"


@pytest.mark.parametrize("runner", [("pytest", "-v"), ("unittest",)])
def test_real_runners_fail_the_same_way_until_a_new_test_fails(runner, tmp_path):
    def run(code):
        (tmp_path / "test_a.py").write_text(code)
        argv = [sys.executable, "-B", "-m", *runner, "test_a.py"]
        env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        ended = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)
        return Exit(code=ended.returncode, stdout=ended.stdout, stderr=ended.stderr)

    base = run(OLD)

    assert adds_nothing(run(f"\n{OLD}    def test_error(self): pass\n"), base)
    assert not adds_nothing(run(f"{OLD}    def test_2(self): self.fail(object())\n"), base)


@pytest.mark.parametrize(
    ("failure", "earlier", "is_same"),
    [
        (Exit(code=1), Exit(code=1), True),
        (Exit(code=1), Exit(code=0), False),
        (Exit(code=1), Exit(code=1, stderr="cannot open a.sh"), False),
        (Exit(code=-9, timed_out=True), Exit(code=1), False),
        (Exit(code=-9, timed_out=True), Exit(code=-15, timed_out=True), True),
        (
            Exit(code=1, stdout="failed: run a.sh b.sh"),
            Exit(code=1, stdout="failed: run a.sh"),
            True,
        ),
    ],
)
def test_silence_timeouts_and_echoed_arguments(failure, earlier, is_same):
    assert adds_nothing(failure, earlier, ["a.sh", "b.sh"]) == is_same
