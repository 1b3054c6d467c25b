import os
import subprocess
import sys

import pytest
from pydantic import ValidationError

from devbot.core.events import StepFinished
from devbot.steps.check import Check
from devbot.steps.failures import failing_tests
from devbot.steps.junit import ExpectedReport, ReportError

# Each file in `cases` is a test, which fails with the file's text if it has any.
RUNNER = """\
echo 'A very long log'
echo '<testsuite>' > report.xml
for case in cases/*; do
  if [ -s $case ]; then fault="<failure>$(cat $case)</failure>"; code=1; else fault=; fi
  echo "<testcase name='${case#*/}'>$fault</testcase>" >> report.xml
done
echo '</testsuite>' >> report.xml
exit ${code:-0}
"""
PASSING = "<testsuite><testcase name='a'/></testsuite>"


def checks(project):
    return [each for each in project.history().all(StepFinished) if each.step == "check"]


def test_the_repair_gets_failing_tests_and_the_base_is_tried_once(project, tmp_path):
    project.commit({"run.sh": RUNNER, "cases/old": "long broken", "cases/fine": ""})
    command = f"echo $(ls cases) >> {tmp_path}/runs; sh run.sh"
    project.pipeline({"use": "check", "command": command, "junit": "report.xml"})
    project.agent.on("implement", write={"cases/new": "2 is not 3"})
    project.agent.on("repair", write={"cases/new": ""})
    project.agent.on("repair", write={"cases/old": ""})

    result = project.deliver()

    assert (result.outcome.status, result.outcome.warnings) == ("delivered", ())
    assert [each.note for each in checks(project)] == [
        "2 failed, 1 passed; 1 failing on the base too",
        "1 failed, 2 passed; 1 failing on the base too",
        "3 passed",
    ]
    prompt = project.agent.prompts("repair")[0]
    assert "Failing: new." in prompt
    assert "2 is not 3" in prompt
    assert "on the base too, so not caused by this change: old." in prompt
    assert "A very long log" not in prompt
    assert (tmp_path / "runs").read_text().splitlines().count("fine old") == 1
    assert project.pushed_files() == ["cases/new", "cases/old"]


def test_a_pass_after_a_failure_is_flaky_and_names_the_test(project, tmp_path):
    project.commit({"run.sh": RUNNER, "cases/shaky": "", ".gitignore": "report.xml\n"})
    once = f"mkdir {tmp_path}/once && echo bad > cases/shaky; sh run.sh"
    project.pipeline({"use": "check", "command": once, "junit": "*.xml", "retries": 3})

    result = project.deliver()

    assert [each.note for each in checks(project)] == ["flaky: passed on try 2; 1 passed"]
    assert "What failed: shaky." in result.outcome.warnings[-1]
    assert project.agent.prompts("repair") == []


def test_exit_codes_and_reports_must_both_be_good(project):
    project.commit({"run.sh": RUNNER, "cases/a": "wrong", "old.xml": PASSING})
    entries = {
        "hidden": {"command": "sh run.sh || true", "junit": "report.xml"},
        "stale": {"command": "true", "junit": "old.xml"},
        "crashed": {"command": "echo Crashed; false", "junit": "old.xml", "retries": 1},
        "empty": {"command": "echo '<testsuites/>' > none.xml", "junit": "none.xml"},
    }
    project.pipeline(*({"use": "check", "id": k, "onFail": "warn", **entries[k]} for k in entries))

    hidden, stale, crashed, empty = project.deliver().outcome.warnings

    assert "exited with 0: 1 failed" in hidden
    assert stale == "stale has no results per test: the command did not write old.xml."
    assert "Crashed" in crashed
    assert "no test passed" in empty
    assert project.artifact("crashed")[1].count(b"Crashed") == 2


def test_pytests_own_report_is_read(tmp_path):
    (tmp_path / "test_a.py").write_text(
        "import pytest\n"
        "def test_good(): pass\n"
        "def test_bad(): assert 'hunter2' == 'x'\n"
        "def test_error(missing): pass\n"
        "def test_later(): pytest.skip()\n"
    )
    expected = ExpectedReport(tmp_path, "out/**/*.xml")
    argv = [sys.executable, "-m", "pytest", "--junitxml=out/a/r.xml"]
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True)

    report = expected.read(lambda text: text.replace("hunter2", "***"))

    assert report.tally == "2 failed, 1 passed, 1 skipped"
    assert "assert '***' == 'x'" in report.failures["test_a.test_bad"]


def huge(file, outside):
    file.touch()
    os.truncate(file, 2**30)


def in_a_linked_folder(file, outside):
    file.parent.rmdir()
    file.parent.symlink_to(outside.parent)


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda file, outside: None, "did not write"),
        (lambda file, outside: file.write_text("<testsuite><testc"), "not JUnit XML"),
        (lambda file, outside: file.write_text("<html/>"), "no <testsuite>"),
        (lambda file, outside: file.write_text("<?xml version='1.0' encoding='x'?><a/>"), "XML"),
        (lambda file, outside: file.write_text(f"<!DOCTYPE a []>{PASSING}"), "DOCTYPE"),
        (lambda file, outside: file.symlink_to(outside), "outside the worktree"),
        (lambda file, outside: os.mkfifo(file), "not a file"),
        (lambda file, outside: file.mkdir(), "not a file"),
        (in_a_linked_folder, "outside the worktree"),
        (huge, "over 32 MiB"),
    ],
)
def test_a_report_that_cannot_be_used_says_why(tmp_path, make, said):
    (tmp_path / "worktree/out").mkdir(parents=True)
    (tmp_path / "r.xml").write_text(PASSING)
    expected = ExpectedReport(tmp_path / "worktree", "out/r.xml")

    make(tmp_path / "worktree/out/r.xml", tmp_path / "r.xml")

    with pytest.raises(ReportError, match=said):
        expected.read(str)


@pytest.mark.parametrize("path", ["", ".", "/r.xml", "../r.xml", "a**/r.xml"])
def test_a_report_outside_the_worktree_is_refused_at_the_start(path):
    with pytest.raises(ValidationError):
        Check(command="true", junit=path)


def test_the_findings_stay_short_however_much_fails():
    failures = {f"test_{n}": f"first{'.' * 100_000}last" for n in range(1000)}

    text = failing_tests(failures, on_base=["test_0"])

    assert len(text) < 8000
    assert text.count("first") == text.count("last") == 5
    assert "and 969 more" in text
