import os
import signal
import sys

import pytest

from devbot.core.events import StepFinished
from tests.forking import wait_for

# Each file is a test. Bytecode is written, and the versions of `tea.py` have one size.
RUN = f'for t in {{tests}}; do PYTHONPATH=. {sys.executable} -S "$t" || exit; done'
COLD, HOT = "HOT = 0\n", "HOT = 1\n"
IS_HOT = "import tea\nassert tea.HOT\n"
BASE = {"tea.py": COLD, "tests/test_tea.py": "import tea\n", ".gitignore": "__pycache__\nout\n"}
FIX = {"tea.py": HOT, "tests/test_tea.py": IS_HOT}


def prove(project, write, run="", base=BASE, before=(), **options):
    project.commit(base)
    project.pipeline(*before, {"use": "prove", "command": RUN, "onFail": "halt", **options})
    project.agent.on("implement", write=write, run=run)
    return project.deliver("--skip-clarity-check")


def proof(project):
    return [each for each in project.history().all(StepFinished) if each.step == "prove"][-1]


def test_a_fix_of_the_same_size_is_proven_despite_bytecode(project):
    result = prove(project, FIX, run=f"{sys.executable} -S -c 'import tea'")

    assert (result.outcome.status, result.outcome.warnings) == ("delivered", ())
    assert proof(project).data == {"result": "proven", "tests": ["tests/test_tea.py"]}
    assert proof(project).note == "proven: 1 test file fails without the change"
    assert b"AssertionError" in project.artifact("prove")[1]
    assert project.remote_git("show", "devbot/task-1:tea.py") == HOT.strip()


def test_a_build_that_goes_by_dates_is_redone_for_each_side_and_left_as_the_changes(project):
    build = "{ [ -e out ] && [ ! tea.py -nt out ]; } || cp tea.py out"
    test = f"{build}; sh {{tests}}"
    project.commit({**BASE, "tests/tea_test.sh": "true\n"})
    project.pipeline(
        {"use": "check", "command": build},
        {"use": "prove", "command": test, "tests": ["*.sh"], "onFail": "halt"},
        {"use": "check", "command": "grep 1 out", "onFail": "halt"},
    )
    project.agent.on("implement", write={"tea.py": HOT, "tests/tea_test.sh": "grep 1 out\n"})

    assert project.deliver().outcome.status == "delivered"
    assert proof(project).data["result"] == "proven"


def test_a_snapshot_that_no_commit_holds_proves_nothing(project):
    records = "[ -e snapshot ] || cp tea.py snapshot; cmp tea.py snapshot\n"
    check = {"use": "check", "command": "sh tests/t_test.sh"}

    prove(
        project, {"tea.py": HOT, "tests/t_test.sh": records}, before=[check], command="sh {tests}"
    )

    assert proof(project).data["result"] == "not-proven"


def test_a_new_test_of_a_new_package_is_proven_by_its_failing_import(project):
    files = {"milk/whole.py": "", "-it's $(touch x)_test.py": "import milk\n"}

    prove(project, files, run=f"{sys.executable} -S -c 'import milk.whole'")

    assert proof(project).data["result"] == "proven"
    assert b"No module named 'milk'" in project.artifact("prove")[1]
    assert project.pushed_files() == sorted(files)


@pytest.mark.parametrize(
    ("write", "options", "result", "said"),
    [
        ({**FIX, "tests/test_tea.py": "assert True\n"}, {}, "not-proven", "pass without"),
        ({**FIX, "tea.py": "HOT = None\n"}, {}, "failing", "AssertionError"),
        ({"tea.py": '"""\n>>> HOT\n1\n"""\n' + HOT}, {}, "no-tests", "inside a source file"),
        ({"tea.py": HOT}, {"run": "rm tests/test_tea.py"}, "no-tests", "no test file"),
    ],
)
def test_what_fails_the_gate(project, write, options, result, said):
    ended = prove(project, write, **options)

    assert (ended.outcome.status, proof(project).data["result"]) == ("incomplete", result)
    assert said in proof(project).reason


@pytest.mark.parametrize(
    ("write", "options", "said"),
    [
        (
            {**FIX, "runner": "exit 0\n"},
            {"run": "chmod +x runner", "command": "./runner {tests}"},
            "the base cannot run the command",
        ),
        (
            {"tea.py": HOT, "tests/test_tea.py": f"# Now with a comment.\n{IS_HOT}assert True\n"},
            {"base": {**BASE, "tests/test_tea.py": IS_HOT}},
            "the base fails the same way without the new tests",
        ),
    ],
)
def test_a_failure_that_the_new_tests_did_not_cause_only_warns(project, write, options, said):
    result = prove(project, write, **options)

    assert (result.outcome.status, proof(project).data["result"]) == ("delivered", "inconclusive")
    assert said in result.outcome.warnings[0]


def test_tests_and_docs_alone_are_skipped_and_left_to_check(project):
    check = {"use": "check", "command": RUN.replace("{tests}", "tests/*.py"), "onFail": "warn"}

    result = prove(project, {"tests/test_tea.py": IS_HOT, "README.md": "Hot.\n"}, before=[check])

    assert result.steps[2:4] == ["check:warn", "prove:skipped"]


def test_a_kill_with_the_change_taken_out_loses_nothing_and_warns_of_nothing(project, tmp_path):
    seen, hung = tmp_path / "seen", tmp_path / "hung"
    look = f"echo $(find . -type f ! -name '.git*' ! -name '*.md' | LC_ALL=C sort) >> {seen}"
    hang = f"[ -e {hung} ] || {{ touch {hung}; sleep 60; }}"
    project.commit({**BASE, "gone/old.py": "", "was_file": "", "was_folder/a": "", "from": "x\n"})
    command = f"{look}; {hang}; export PYTHONDONTWRITEBYTECODE=1; {RUN}"
    project.pipeline({"use": "prove", "command": command, "onFail": "halt"})
    moves = "rm -r gone was_*; mv from to; mkdir was_file; touch was_file/b was_folder new"
    project.agent.on("implement", write={**FIX, ".env": "A=1\n"}, run=moves)

    running = project.start("TASK-1", "--create-pr", "--json")
    wait_for(hung)
    running.kill()
    running.wait()
    result = project.deliver()

    base = "./from ./gone/old.py ./tea.py ./tests/test_tea.py ./was_file ./was_folder/a"
    work = "./new ./tea.py ./tests/test_tea.py ./to ./was_file/b ./was_folder"
    assert seen.read_text().splitlines() == [base, base, base, work]
    assert (result.outcome.status, proof(project).data["result"]) == ("delivered", "proven")
    assert [".env" in warning for warning in result.outcome.warnings] == [True]
    assert project.agent.calls().count("implement") == 1
    pushed = project.remote_git("ls-tree", "-r", "--name-only", "devbot/task-1").split()
    assert pushed == [".gitignore", "README.md", *map(os.path.normpath, work.split())]


# Each process dies one move or note later than the one before, until one gets through.
KILLER = """
    import os, signal, sys, traceback
    from pathlib import Path

    count = Path(os.environ["MOMENTS"])
    left = [int(count.read_text())]

    def audit(event, arguments):
        if event in ("os.rename", "os.remove", "os.utime"):
            if any(f.f_code.co_name == "_reverted" for f, _ in traceback.walk_stack(None)):
                left[0] -= 1
                if left[0] < 0:
                    count.write_text(str(int(count.read_text()) + 1))
                    os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(audit)

    @hookimpl
    def devbot_steps():
        return []
"""


def test_a_kill_at_each_move_of_a_file_loses_nothing(project, tmp_path):
    (moments := tmp_path / "moments").write_text("0")
    project.env["MOMENTS"] = str(moments)
    project.commit({**BASE, "gone/old.py": "OLD = 1\n"})
    # It ends the experiment at its first run, which has every kind of move in it.
    step = {"use": "prove", "command": "grep -q 1 tea.py || test -e gone/old.py", "onFail": "warn"}
    whole = "grep 1 tea.py && test -e milk/new.py && test ! -e gone/old.py"
    project.pipeline(step, {"use": "check", "command": whole}, plugins=[project.plugin(KILLER)])
    write = {**FIX, "milk/new.py": "", ".env": "A=1\n"}
    project.agent.on("implement", write=write, run="rm -r gone")

    for _ in range(100):
        if (result := project.deliver("--skip-clarity-check")).code != -signal.SIGKILL:
            break

    assert int(moments.read_text()) > 10
    assert (result.outcome.status, project.agent.calls()) == ("delivered", ["implement"])
    withheld, unproven = result.outcome.warnings
    assert (".env" in withheld, "pass without" in unproven) == (True, True)
    assert project.pushed_files() == ["gone/old.py", "milk/new.py", *FIX]
    assert project.remote_git("show", "devbot/task-1:tea.py") == HOT.strip()


def test_a_folder_that_the_command_turns_into_a_link_is_not_followed(project, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "a").write_text("mine")
    command = f"grep new lib/a || {{ rm -r lib; ln -s {elsewhere} lib; }}"
    base, write = {"lib/a": "old", "lib/b": "kept"}, {"lib/a": "new", "tests/a": ""}

    result = prove(project, write, base=base, command=command, onFail="warn")

    assert [file.read_text() for file in elsewhere.iterdir()] == ["mine"]
    assert "'prove' changed lib/b. That was undone." in result.outcome.warnings
    assert project.pushed_files() == ["lib/a", "tests/a"]
