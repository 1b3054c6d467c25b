import random
import string

import pytest

from devbot.core import events

TOKEN = "ghp_" + "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=36))
LEAKY = {"app.py": f'KEY = "{TOKEN}"\n'}
CLEAN = {"app.py": "KEY = None\n"}
WORKFLOW = ".github/workflows/ci.yml"
BRANCH = "devbot/task-1"


@pytest.fixture(autouse=True)
def guarded(project, rule_cache):
    project.env["KF_RULE_CACHE_DIR"] = str(rule_cache)
    project.pipeline("guard")


def last_result(project):
    return [e for e in project.history().all(events.StepFinished) if e.step == "guard"][-1]


def pushed(project):
    return project.remote_git("log", "--all", "--patch", "--text", "-m")


def test_a_repaired_secret_leaves_the_history_through_the_hooks(project):
    project.hook("commit-msg", 'echo "Hooked: yes" >> "$1"')
    project.agent.on("implement", f"I used {TOKEN}.", write=LEAKY | {".gitattributes": "* -diff\n"})
    project.agent.on("repair", write=CLEAN)

    result = project.deliver()

    assert result.steps[2:5] == ["guard:fail", "__repair-1:continue", "guard:continue"]
    assert "app.py:1" in project.agent.prompts("repair")[0]
    assert project.remote_git("rev-list", "--count", f"main..{BRANCH}") == "1"
    assert "Hooked: yes" in pushed(project)
    assert "revoke it" in result.outcome.warnings[0]
    assert TOKEN not in pushed(project)
    assert TOKEN not in project.agent.prompts("repair")[0]
    assert TOKEN not in project.pull_request().body
    assert TOKEN not in result.stdout


def test_weakened_tests_warn_unless_they_are_to_fail(project):
    project.commit({"test_a.py": "def test_a():\n    assert f()\n"})
    project.agent.on("implement", write={"test_a.py": "def test_a():\n    assert True\n"})

    result = project.deliver()

    assert result.steps[2] == "guard:warn"
    assert "can no longer fail" in result.outcome.warnings[0]
    assert last_result(project).data["findings"][0]["category"] == "weakened-test"
    assert b"test_a" in project.artifact("guard")[1].replace(b"\\", b"")
