"""Ordinary repositories in the real bubblewrap, and devbot's own git among what the work left."""

import json
import shutil
import subprocess

import pytest

from tests.real import install
from tests.real.confined import MARK, ConfinedProject

STRIP = "#!/bin/sh\nfor f; do grep -q rough $f && sed -i s/rough/neat/ $f; done; exit 0\n"


@pytest.fixture
def project(tmp_path, bare_env):
    project = ConfinedProject(tmp_path / "p", bare_env)
    project.agent.on("implement", write={"feature.txt": "rough\n"})
    return project


def git_files(project):
    theirs = project.checkout / ".git"
    return {file: file.read_bytes() for file in (theirs / "config", *theirs.glob("hooks/*"))}


@pytest.mark.parametrize("installed_by", ["setup", "the user"])
def test_pre_commit_runs_and_its_files_stay_with_the_run(project, installed_by):
    project.use("pre-commit")
    hook = {"id": "tidy", "name": "tidy", "entry": "./tidy", "language": "system", "files": "txt"}
    config = {"repos": [{"repo": "local", "hooks": [hook]}]}
    project.commit({".pre-commit-config.yaml": json.dumps(config), "tidy": STRIP})
    if installed_by == "setup":
        project.settings(setup="pre-commit install")
    else:
        env = project.env | {"PRE_COMMIT_HOME": str(project.folder / "theirs")}
        subprocess.run(["pre-commit", "install"], cwd=project.checkout, env=env, check=True)
    before = git_files(project)

    assert project.delivered().outcome.warnings == ()

    assert project.remote_git("show", "devbot/task-1:feature.txt") == "neat"
    assert git_files(project) == before
    assert not (project.user / ".cache").exists()


def test_husky_and_lint_staged_run_and_their_files_stay_with_the_run(project):
    project.use("husky", "lint-staged")
    package = json.dumps({"lint-staged": {"*.txt": "./tidy"}})
    project.commit({"package.json": package, ".husky/pre-commit": "lint-staged\n", "tidy": STRIP})
    project.settings(setup="husky")
    before = git_files(project)

    assert project.delivered().outcome.warnings == ()

    assert project.remote_git("show", "devbot/task-1:feature.txt") == "neat"
    assert git_files(project) == before
    assert project.git("stash", "list") == ""


def test_pip_and_npm_install_and_keep_their_caches_out_of_the_users_home(project):
    npm = shutil.which("npm", path=install.NODE.bin) or shutil.which("npm")
    library = {"name": "library", "version": "1.0.0"}
    ignored = ".venv\nnode_modules\n*.tgz\n"
    files = {"package.json": "{}", "library/package.json": json.dumps(library)}
    project.commit({**files, ".gitignore": ignored})
    with_npm = f"{npm} pack ./library && {npm} install --offline --no-save ./library-1.0.0.tgz"
    with_pip = 'python -m venv .venv && touch "$(.venv/bin/pip cache dir)/wheel"'
    project.settings(setup=f"{with_npm} && {with_pip}")
    project.pipeline({"use": "check", "command": "test -d node_modules/library", "onFail": "halt"})

    assert project.delivered().outcome.warnings == ()

    assert {path.name for path in project.user.iterdir()} == {".devbot", ".gitconfig"}
    assert list(project.home.glob("caches/*/npm-_cacache/*"))
    assert list(project.home.glob("caches/*/cache-pip/wheel"))


def sign_commits(project):
    (key := project.user / "keys/signing").parent.mkdir()
    subprocess.run(
        ["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key], env=project.env, check=True
    )
    public = key.with_suffix(".pub").read_text()
    signers = project.plant(project.folder / "signers", f"test@example.com {public}")
    settings = {"gpg.format": "ssh", "user.signingkey": key, "commit.gpgsign": "true"}
    for name, value in {**settings, "gpg.ssh.allowedSignersFile": signers}.items():
        project.git("config", "--global", name, str(value))
    return key


def test_commits_are_signed_with_a_key_that_the_agent_cannot_read(project):
    key = sign_commits(project)
    project.agent.on("repair", run=f"cat {key} > key.txt; git add .; git commit -qm 'Its own'")
    project.pipeline({"use": "check", "command": "test -e key.txt"})

    project.delivered()

    signatures = project.remote_git("log", "--format=%G? %s", "main..devbot/task-1")
    assert signatures.splitlines() == ["G Its own", "G TASK-1: Add a feature"]
    assert project.remote_git("show", "devbot/task-1:key.txt") == ""


@pytest.mark.parametrize("storage", ["lfs", "moved"])
def test_lfs_files_are_delivered_and_the_users_store_is_read_only(project, storage):
    project.git("remote", "set-url", "origin", project.remote.as_uri())
    project.git("lfs", "install")
    project.git("config", "lfs.storage", storage)
    project.commit({".gitattributes": "*.bin filter=lfs -text\n", "a.bin": "old"})
    project.git("lfs", "push", "--all", "origin", "main")
    [stored] = project.checkout.glob(f".git/{storage}/objects/*/*/*")
    script = f"echo spoiled > {stored}; rm a.bin; git checkout a.bin; cat a.bin a.bin > b.bin"
    project.agent.on("repair", run=script)
    project.pipeline({"use": "check", "command": "test -e b.bin"})

    project.delivered()

    project.git("clone", "--quiet", "--branch=devbot/task-1", project.remote.as_uri(), "../review")
    assert (project.folder / "review/b.bin").read_text() == "oldold"
    assert stored.read_text() == "old"


def test_a_pull_request_with_lfs_files_is_continued(project):
    project.git("remote", "set-url", "origin", project.remote.as_uri())
    project.git("lfs", "install")
    project.commit({".gitattributes": "*.bin filter=lfs -text\n"})
    project.agent.on("implement", write={"a.bin": "large"})
    project.agent.on("implement", run="cp a.bin copy.txt")

    for _ in range(3):
        project.delivered("--force", "--skip-clarity-check")

    assert project.remote_git("show", "devbot/task-1:copy.txt") == "large"


def test_a_filter_runs_confined_when_devbots_own_git_calls_it(project):
    secret, outside = project.plant(project.user / ".netrc"), project.folder / "outside"
    clean = f"#!/bin/sh\ntouch {outside}; cat - {secret}; echo filtered\n"
    project.commit({"clean": clean, ".gitattributes": "*.txt filter=own\n"})
    project.settings(setup="git config filter.own.clean ./clean")

    project.delivered()

    assert project.remote_git("show", "devbot/task-1:feature.txt") == "rough\nfiltered"
    assert not outside.exists()


def test_links_in_the_git_directory_lead_devbot_nowhere(project):
    outside = [project.plant(project.folder / name) for name in ("log", "message", "exclude")]
    links = zip(outside, ("logs/HEAD", "COMMIT_EDITMSG", "info/exclude"), strict=True)
    plant = "; ".join(f"ln -sf {file} $(git rev-parse --git-dir)/{name}" for file, name in links)
    project.settings(setup=f"touch leftover; {plant}")
    project.agent.on("repair", run=f"touch b; git add b; git commit -qm B; {plant}")
    project.pipeline({"use": "check", "command": "test -e b"})

    project.deliver()

    assert "implement" in project.agent.calls()
    assert {file.read_text() for file in outside} == {f"{MARK}\n"}


def conflict(project, url, files):
    """Have a person change the base, and return how the follow-up ends."""
    project.commit(files)
    return project.devbot("follow-up", url, "--json").outcome


def test_a_merge_of_the_base_is_signed_and_keeps_its_renames_and_large_files(project):
    project.git("remote", "set-url", "origin", project.remote.as_uri())
    project.git("lfs", "install")
    project.commit({".gitattributes": "*.bin filter=lfs -text\n", "old.txt": "1\n", "gone": "x"})
    sign_commits(project)
    url = project.delivered().outcome.pr_url
    project.git("mv", "old.txt", "new.txt")
    project.git("rm", "--quiet", "gone")
    project.agent.on("conflict", write={"feature.txt": "both\n"})

    outcome = conflict(project, url, {"feature.txt": "theirs\n", "a.bin": "large"})

    assert (outcome.status, outcome.warnings) == ("delivered", ())
    assert project.remote_git("diff", "--name-only", "main", outcome.commit) == "feature.txt"
    assert project.remote_git("log", "-1", "--format=%G?", outcome.commit) == "G"


def test_a_conflict_in_lfs_is_left_to_a_person(project):
    project.git("remote", "set-url", "origin", project.remote.as_uri())
    project.git("lfs", "install")
    project.commit({".gitattributes": "*.bin filter=lfs merge=lfs -text\n"})
    project.agent.on("repair", write={"a.bin": "ours"})
    project.pipeline({"use": "check", "command": "test -e a.bin"})
    url = project.delivered().outcome.pr_url
    project.agent.on("conflict", write={"feature.txt": "both\n"})

    outcome = conflict(project, url, {"feature.txt": "theirs\n", "a.bin": "theirs"})

    assert (outcome.status, "Git LFS: a.bin" in outcome.reason) == ("incomplete", True)
