"""Choosing a sandbox, and working out its view. tests/real runs the real bubblewrap."""

import json

import pytest

from devbot.core.errors import ConfigError
from devbot.core.events import SandboxChosen
from devbot.process.files import cleared, plain_file, within
from devbot.process.sandbox.bubblewrap import Choice
from devbot.process.sandbox.credentials import cleaned_settings
from devbot.process.sandbox.grants import Grants
from devbot.process.sandbox.places import Places
from tests.fleet.scene import Fleet

REFUSAL = "bwrap: setting up uid map: Permission denied"


@pytest.fixture
def project(project):
    """On a host whose bubblewrap cannot start, and with no word about the sandbox."""
    (program := project.folder / "programs/bwrap").parent.mkdir()
    program.write_text(f"#!/bin/sh\necho '{REFUSAL}' >&2; exit 1\n")
    program.chmod(0o755)
    project.env["PATH"] = f"{program.parent}:{project.env['PATH']}"
    del project.env["DEVBOT_SANDBOX"]
    project.agent.on("implement", write={"feature.txt": "done"})
    return project


def test_a_direct_run_without_one_says_what_is_not_protected(project):
    named = project.deliver("--sandbox=bwrap")
    assert (named.code, project.agent.calls()) == (2, [])
    assert "The sandbox bwrap cannot start" in named.stdout

    result = project.deliver()

    [warning] = result.outcome.warnings
    assert "There is no sandbox" in warning
    assert "env files, SSH keys and other runs" in warning
    assert "no sandbox: agent-written code can read" in result.stderr
    assert project.history().last(SandboxChosen).sandbox == "none"


def test_a_worker_without_one_starts_only_when_told_none(project):
    fleet = Fleet(project)
    fleet.ticket("APP-1")

    refused = project.devbot("worker", "--once")
    assert (refused.code, project.agent.calls()) == (2, [])
    assert "DEVBOT_SANDBOX=none" in refused.stderr

    fleet.configure(defaults={"worker_task_args": "--create-pr --sandbox none"})
    fleet.once()
    assert list(fleet.pushed()) == ["devbot/app-1"]


@pytest.mark.slow
def test_a_workers_task_is_refused_once_the_waiver_is_gone(project):
    fleet = Fleet(project)
    (file := fleet.home / "app.env").write_text("DEVBOT_SANDBOX=none\n")
    fleet.configure(repos=[{**fleet.config["repos"][0], "env_file": file.name}])
    fleet.start()
    fleet.after_polls(1)

    file.write_text("")
    fleet.ticket("APP-1")

    assert "The worker has no sandbox" in fleet.until_state("APP-1", "refused").reason
    assert project.agent.calls() == []


@pytest.mark.parametrize("line", ["DEVBOT_SANDBOX=none", "DEVBOT_SANDBOX_WRITE=~"])
def test_a_committed_env_file_has_no_say_in_it(project, line):
    project.commit({".devbot/.env": line})

    result = project.deliver("--dry-run")
    assert result.code == 2
    assert "A repository has no say in its sandbox" in json.loads(result.stdout)["reason"]

    project.git("rm", "--quiet", "--cached", ".devbot/.env")
    assert project.deliver("--dry-run").code == 0


def test_the_flag_outranks_the_variable_which_must_name_a_sandbox(tmp_path):
    env = {"PATH": str(tmp_path), "DEVBOT_SANDBOX": "docker"}

    assert Choice.make("none", env).doubts == []
    assert Choice.make("auto", env).lack
    with pytest.raises(ConfigError, match="DEVBOT_SANDBOX is 'docker'"):
        Choice.make(None, env)


@pytest.mark.parametrize(
    ("value", "complaint"),
    [("/opt:cache", "a relative path"), ("/", "names /"), ("~/.devbot/runs", "devbot's own")],
)
def test_a_path_that_cannot_be_allowed_is_named(tmp_path, value, complaint):
    places = Places({"HOME": str(tmp_path), "DEVBOT_SANDBOX_WRITE": value}, tmp_path)

    with pytest.raises(ConfigError, match=complaint):
        Grants.of(places, [tmp_path / ".devbot"])


@pytest.mark.parametrize(
    ("name", "written", "shown"),
    [
        (".npmrc", "registry=https://a/\r\n//a/:_authToken=x\r\n", "registry=https://a/\r\n"),
        (".npmrc", "//a/:_authToken=${NPM_TOKEN}\n", None),
        (".config/pip/pip.conf", "index-url = https://me:x@a/\n", "index-url = https://a/\n"),
        (".m2/settings.xml", "<id>a</id><password>x</password>", "<id>a</id><password></password>"),
    ],
)
def test_a_package_managers_settings_lose_only_their_credentials(tmp_path, name, written, shown):
    (file := cleared(tmp_path, name)).write_bytes(written.encode())

    cleaned = cleaned_settings(Places({"HOME": str(tmp_path)}, tmp_path))

    assert cleaned.get(file) == (shown and shown.encode())


def test_no_link_in_the_work_is_followed(tmp_path):
    work, outside = tmp_path / "work", tmp_path / "outside"
    work.mkdir()
    (kept := cleared(outside, "inner/file")).write_text("kept")
    (work / "folder").symlink_to(kept.parent)
    (work / "file").symlink_to(kept)

    assert [within(work, name) for name in ("folder/file", "../outside", str(kept))] == [None] * 3
    assert plain_file(work, "file") is None
    for name in ("file", "folder/file"):
        cleared(work, name).write_text("new")
    assert kept.read_text() == "kept"
