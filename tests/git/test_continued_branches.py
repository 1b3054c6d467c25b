"""A run that goes on from a pull request's head, which an agent wrote."""

import pytest

BRANCH = "devbot/task-1"


@pytest.fixture
def project(project):
    project.git("config", "--global", "protocol.file.allow", "always")
    return project


def go_on(project, change, run):
    """Deliver, make `change` on the branch, and deliver again."""
    project.agent.on("implement", write={"first.txt": "1"})
    project.agent.on("implement", run=run)
    assert project.deliver("--skip-clarity-check").code == 0
    project.git("checkout", "--quiet", BRANCH)
    change()
    project.git("commit", "--quiet", "--all", "--message=More")
    project.git("push", "--quiet")
    project.git("checkout", "--quiet", "main")
    result = project.deliver("--skip-clarity-check", "--force")
    assert result.code == 0, result.stdout
    return result


@pytest.mark.slow
def test_a_filter_that_the_branch_chooses_is_given_no_credential(project):
    project.env["JIRA_API_TOKEN"] = "a-dummy-token"
    project.git("config", "filter.own.smudge", 'cat; echo "${JIRA_API_TOKEN:+with }keys"')
    project.git("config", "filter.own.clean", "head -n1")

    def change():
        project.write({".gitattributes": "*.own filter=own\n", "a.own": "text\n"})
        project.git("add", ".")

    go_on(project, change, "cp a.own seen")

    assert project.remote_git("show", f"{BRANCH}:seen") == "text\nkeys"


@pytest.mark.slow
def test_the_branchs_submodules_are_fetched_without_credentials_and_stay_as_it_has_them(project):
    project.git("clone", "--quiet", str(project.remote), library := str(project.folder / "library"))
    for name in ("moved", "removed"):
        project.git("submodule", "add", "--quiet", library, name)
    project.commit({"README.md": "With submodules"})
    # Only devbot's own git is given these variables, so they stand for a login.
    project.env |= {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{library}.insteadOf",
        "GIT_CONFIG_VALUE_0": (private := (project.folder / "private").as_uri()),
    }

    def change():
        project.git("-C", library, "commit", "--quiet", "--allow-empty", "--message=Newer")
        project.git("-C", "moved", "pull", "--quiet")
        project.git("rm", "--quiet", "removed")
        project.git("submodule", "add", "--quiet", private, "private")

    result = go_on(project, change, "git -C moved log -1 --format=%s > seen; ls -d */ */* >> seen")

    seen = project.remote_git("show", f"{BRANCH}:seen").split()
    assert seen == ["Newer", "moved/", "moved/README.md", "private/"]
    assert project.remote_git("diff", "--name-only", f"{BRANCH}~", BRANCH) == "seen"
    [warning] = result.outcome.warnings
    assert "the submodule private, which could not be checked out without credentials" in warning


def test_a_partial_clone_gets_the_branchs_files(project):
    project.remote_git("config", "uploadpack.allowFilter", "true")
    project.agent.on("implement", write={"first.txt": "first"})
    project.agent.on("implement", run="cp first.txt second.txt")
    project.git("remote", "set-url", "origin", project.remote.as_uri())
    assert project.deliver("--skip-clarity-check").code == 0
    project.git("clone", "--quiet", "--filter=blob:none", project.remote.as_uri(), "../clone")

    flags = ("--create-pr", "--skip-clarity-check", "--force")
    result = project.devbot("TASK-1", *flags, cwd=project.folder / "clone")

    assert result.code == 0, result.stderr
    assert project.remote_git("show", f"{BRANCH}:second.txt") == "first"
