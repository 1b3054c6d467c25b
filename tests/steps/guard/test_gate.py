import random
import string
import subprocess
import sys

import pytest

from devbot.core import events
from devbot.steps.guard.detection import Secret
from tests.forking import wait_for

TOKEN = "ghp_" + "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=36))
LEAKY = {"app.py": f'KEY = "{TOKEN}"\n'}
CLEAN = {"app.py": "KEY = None\n"}
WORKFLOW = ".github/workflows/ci.yml"
BRANCH = "devbot/task-1"
KEEP = """
from devbot.api import Step, hookimpl

class Keep(Step):
    name = "keep"

    def run(self, ctx):
        ctx.artifacts.add_file(key="text", path="app.py")
        ctx.artifacts.add_file(key="binary", path="app.py", media_type="image/png")
        ctx.warn("Saw " + (ctx.working_dir / "app.py").read_text())

@hookimpl
def devbot_steps():
    return [Keep]
"""


@pytest.fixture(autouse=True)
def guarded(project, rule_cache):
    project.env["KF_RULE_CACHE_DIR"] = str(rule_cache)
    project.pipeline("guard")


def last_result(project):
    return [e for e in project.history().all(events.StepFinished) if e.step == "guard"][-1]


def pushed(project):
    return project.remote_git("log", "--all", "--patch", "--text", "-m")


def told(project):
    return "\n".join(comment.body for comment in project.ticket().comments)


def test_a_repaired_secret_leaves_the_history_through_the_hooks(project):
    project.hook("commit-msg", 'echo "Hooked: yes" >> "$1"')
    project.agent.on("implement", f"I used {TOKEN}.", write=LEAKY | {".gitattributes": "* -diff\n"})
    project.agent.on("repair", write=CLEAN)

    result = project.deliver()

    assert result.steps[2:5] == ["guard:fail", "__repair-1:continue", "guard:warn"]
    assert last_result(project).note == "a secret taken out of the commits"
    assert "app.py:1" in project.agent.prompts("repair")[0]
    assert project.remote_git("rev-list", "--count", f"main..{BRANCH}") == "1"
    assert "Hooked: yes" in pushed(project)
    assert ["revoke it" in warning for warning in result.outcome.warnings] == [True]
    assert TOKEN not in pushed(project)
    assert TOKEN not in project.agent.prompts("repair")[0]
    assert TOKEN not in project.pull_request().body
    assert TOKEN not in result.stdout
    assert "I used [redacted]." in told(project)
    assert project.history().summary == "I used [redacted]."


@pytest.mark.slow
def test_a_repair_that_only_renames_a_password_is_not_enough(project):
    project.pipeline({"use": "guard", "maxIterations": 1})
    project.agent.on("implement", write={"app.py": f'password = "{TOKEN[4:]}"\n'})
    project.agent.on("repair", write={"app.py": f'\nword = "{TOKEN[4:]}"\n'})

    result = project.deliver()

    assert (result.outcome.status, project.pushed_branches) == ("incomplete", [])
    assert "app.py:2" in result.outcome.reason


@pytest.mark.slow
def test_a_secret_that_is_still_in_the_work_is_not_posted_with_a_question(project):
    project.agent.on("implement", write=LEAKY)
    project.agent.on("repair", f'{{"questions": ["Is {TOKEN} real?"]}}')

    assert project.deliver().outcome.status == "waiting"
    assert "redacted" in told(project)
    assert TOKEN not in told(project)


@pytest.mark.slow
def test_what_was_kept_before_guard_ran_is_published_without_the_secret(project):
    project.write({"keep.py": KEEP})
    select = [{"key": key, "presentation": "link"} for key in ("text", "binary")]
    publish = {"uploader": "branch", "select": select}
    project.pipeline("keep", "guard", plugins=["./keep.py"], artifacts={"publish": publish})
    project.agent.on("implement", write=LEAKY)
    project.agent.on("repair", write=CLEAN)

    result = project.deliver()

    assert 'KEY = "[redacted]"' in pushed(project)
    assert "'binary' could not be uploaded" in result.outcome.warnings[-1]
    assert "Saw KEY" in told(project)
    assert TOKEN not in pushed(project) + told(project) + project.pull_request().body


@pytest.mark.slow
def test_what_is_pushed_already_is_neither_judged_nor_rewritten(project):
    project.deliver()
    project.git("fetch", "--quiet")
    project.git("checkout", "--quiet", "-B", "theirs", f"origin/{BRANCH}")
    project.write({"theirs.py": f'KEY = "{TOKEN[:-1]}0"', WORKFLOW: f"{'<' * 7} HEAD\n"})
    project.git("add", "theirs.py", WORKFLOW)
    project.git("commit", "--quiet", "-m", "Theirs")
    project.git("checkout", "--quiet", "main")
    project.commit({".gitlab-ci.yml": "From the base.\n"})
    project.git("checkout", "--quiet", "theirs")
    project.git("merge", "--quiet", "--no-edit", "main")
    project.git("push", "--quiet", "origin", f"theirs:{BRANCH}")
    theirs = project.git("rev-parse", "HEAD")
    project.git("checkout", "--quiet", "main")
    project.pipeline({"use": "guard", "maxFiles": 1})
    project.agent.on("implement", write=LEAKY)
    project.agent.on("repair", write=CLEAN)

    result = project.deliver("--force")

    assert result.code == 0, result.stdout
    assert last_result(project).note == "a secret taken out of the commits"
    assert project.remote_git("rev-parse", f"{BRANCH}^") == theirs
    assert TOKEN not in pushed(project)


def test_weakened_tests_are_a_warning(project):
    project.commit({"test_a.py": "def test_a():\n    assert f()\n"})
    project.agent.on("implement", write={"test_a.py": "def test_a():\n    assert True\n"})

    result = project.deliver()

    assert result.steps[2] == "guard:warn"
    assert "can no longer fail" in result.outcome.warnings[0]
    assert last_result(project).data["findings"][0]["category"] == "weakened-test"
    assert b"test_a" in project.artifact("guard")[1].replace(b"\\", b"")


def test_each_kind_of_failure_is_named_and_nobody_is_asked_meanwhile(project):
    limits = {"maxFiles": 1, "maxLines": 2, "weakenedTests": "fail"}
    project.pipeline({"use": "guard", "onFail": "halt", **limits})
    project.commit({"test_a.py": "def test_a():\n    assert f()\n"})
    files = {WORKFLOW: "x", "test_a.py": "", f"{TOKEN}.txt": f"{'<' * 7} HEAD\n"}
    project.agent.on("implement", write=files)

    result = project.deliver()

    found = [each["category"] for each in last_result(project).data["findings"]]
    assert found == ["secret", "conflict-marker", "size", "size", "protected-path", "weakened-test"]
    assert (result.outcome.status, project.pushed_branches) == ("incomplete", [])
    assert "`test_a` is deleted" in result.outcome.reason
    assert TOKEN not in result.stdout + project.artifact("guard")[1].decode()


@pytest.mark.slow
def test_a_dummy_is_allowed_by_its_fingerprint_and_never_by_its_value(project):
    project.agent.on("implement", write=LEAKY)

    project.pipeline({"use": "guard", "allowSecrets": [TOKEN]})
    refused = project.deliver()
    project.pipeline({"use": "guard", "allowSecrets": [Secret(TOKEN, "", 1).fingerprint]})

    assert (refused.code, TOKEN in refused.stderr) == (2, False)
    assert project.deliver().steps[2] == "guard:continue"


@pytest.mark.slow
def test_a_rewrite_that_is_killed_is_done_again_signed_and_keeps_earlier_commits(project):
    signer = "cat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo SIGNED"
    project.write({"../signer": f"#!/bin/sh\n{signer}\n"})
    project.git("config", "commit.gpgsign", "true")
    project.git("config", "gpg.program", str(project.folder / "signer"))
    commits = (
        f"echo 1 > a; git add a; git commit -qm Kept; echo 2 > b; git add b; git commit -qm {TOKEN}"
    )
    project.agent.on("implement", run=commits)
    reached = project.folder / "reached"
    project.hook("prepare-commit-msg", f'grep -q TASK-1 "$1" && mkdir {reached} && sleep 60; true')

    killed = project.start("TASK-1", "--create-pr")
    wait_for(reached)
    killed.kill()
    killed.wait()
    result = project.deliver()

    assert (result.code, project.agent.calls()) == (0, ["clarity", "implement"])
    subjects = project.remote_git("log", "--format=%s", f"main..{BRANCH}").splitlines()
    assert ("TASK-1" in subjects[0], subjects[1:]) == (True, ["Kept"])
    assert "SIGNED" in project.remote_git("cat-file", "commit", BRANCH)
    assert project.pushed_files() == ["a", "b"]


@pytest.mark.slow
def test_a_secret_that_comes_and_goes_after_the_pass_is_not_pushed_and_a_merge_survives(project):
    project.git("checkout", "--quiet", "-b", "theirs")
    project.write({"theirs.txt": "Theirs."})
    project.git("add", "theirs.txt")
    project.git("commit", "--quiet", "-m", "Theirs")
    theirs = project.git("rev-parse", "HEAD")
    project.git("checkout", "--quiet", "main")
    tried = project.folder / "tried"
    project.hook("pre-push", f"test -e {tried}")
    push = f"git -C {project.checkout} push -q --no-verify origin theirs:refs/heads/{BRANCH}"
    come_and_go = (
        f"echo {TOKEN} > k; git add k; git commit -qm Add; git rm -q k; git commit -qm Drop"
    )
    project.agent.on("hook-fix", run=f"{come_and_go}; touch {tried}; {push}")

    result = project.deliver()

    assert result.code == 0, result.stderr
    assert TOKEN not in pushed(project)
    assert project.remote_git("rev-parse", f"{BRANCH}^2") == theirs
    assert project.pushed_files() == ["feature.txt", "theirs.txt"]


@pytest.mark.slow
def test_a_persons_local_commit_is_neither_rewritten_nor_pushed_with_a_secret(project):
    assert project.devbot("TASK-1").code == 0
    project.git("checkout", "--quiet", BRANCH)
    project.git("commit", "--quiet", "--allow-empty", "-m", f"Try {TOKEN}")
    theirs = project.git("rev-parse", "HEAD")

    result = project.deliver()

    assert f"the message of commit {theirs[:8]}" in result.outcome.reason
    assert (project.pushed_branches, project.git("rev-parse", BRANCH)) == ([], theirs)


def test_no_scanner_or_parser_is_imported_until_it_has_something_to_read(tmp_path):
    script = "import sys, devbot.steps, devbot.steps.guard.inspection; print(*sys.modules)"

    output = subprocess.check_output([sys.executable, "-c", script], env={"HOME": str(tmp_path)})

    assert not [name for name in output.split() if name.startswith((b"kingfisher", b"tree_sitter"))]


def test_without_git_it_is_skipped(project):
    assert "guard:skipped" in project.devbot("TASK-1", "--no-git", "--json").steps
