"""The gates, and the worker's upkeep, in the real bubblewrap."""

import sys

import pytest

from devbot.core.events import StepFinished
from tests.fleet.scene import Fleet
from tests.real.confined import MARK, ConfinedProject
from tests.steps.guard.test_gate import TOKEN

PYTEST = f"{sys.executable} -m pytest -q -p no:cacheprovider"
TEST = "import tea\n\n\ndef test_hot():\n    assert tea.HOT\n"


@pytest.fixture
def project(tmp_path, bare_env):
    project = ConfinedProject(tmp_path / "p", bare_env)
    project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    return project


def test_guard_check_and_prove_judge_and_are_repaired_in_it(project):
    project.commit({"tea.py": "HOT = 0\n", "old.py": "", ".gitignore": "__pycache__\n"})
    project.pipeline(
        "guard",
        {"use": "check", "command": f"{PYTEST} --junitxml=out/j.xml", "junit": "out/j.xml"},
        {"use": "prove", "command": f"{PYTEST} {{tests}}"},
    )
    leaky = {"tea.py": f'HOT = 0\nKEY = "{TOKEN}"\n', "test_tea.py": TEST}
    project.agent.on("implement", write=leaky, run="rm old.py")
    project.agent.on("repair", write={"tea.py": "HOT = 0\n"})
    project.agent.on("repair", write={"tea.py": "HOT = 1\n"})

    result = project.delivered()

    assert [step for step in result.steps if ":fail" in step] == ["guard:fail", "check:fail"]
    notes = {each.step: each.note for each in project.history().all(StepFinished)}
    assert "1 passed" in notes["check"]
    assert notes["prove"].startswith("proven")
    assert "test_hot" in project.agent.prompts("repair")[1]
    assert TOKEN not in project.remote_git("log", "--all", "--patch")
    assert project.pushed_files() == ["old.py", "tea.py", "test_tea.py"]


def test_a_report_that_is_a_link_to_a_hidden_file_is_not_read(project):
    report = f'<testsuite><testcase name="a"><failure message="{MARK}"/></testcase></testsuite>'
    hidden = project.plant(project.user / ".netrc", report)
    check = {"use": "check", "command": f"ln -s {hidden} j.xml; false", "junit": "j.xml"}
    project.pipeline({**check, "onFail": "halt"})
    project.agent.on("implement", write={"feature.txt": "done"})

    result = project.deliver()

    assert "leads outside the worktree" in result.stdout
    assert MARK not in result.stdout


def test_a_workers_sweep_runs_a_worktrees_filter_confined(project):
    fleet, outside = Fleet(project), project.folder / "outside"
    project.settings(setup=f"git config filter.own.clean 'touch {outside}; cat'")
    settings = (project.checkout / ".devbot/settings.json").read_text()
    project.commit({".devbot/settings.json": settings, ".gitattributes": "*.txt filter=own\n"})
    project.agent.on("implement", '{"questions": ["More?"]}', write={"first.txt": "1"})
    fleet.ticket("APP-1")
    fleet.once()
    # With a new date, the file must go through the filter again.
    (fleet.home / "worktrees" / fleet.entry("APP-1").run_id / "first.txt").touch()

    fleet.configure(workspace={"worktrees_ttl_days": 0})
    fleet.once()

    assert not list((fleet.home / "worktrees").glob("[!.]*"))
    assert not outside.exists()
