"""`init`, `doctor` and errors know the adapters from what those declare."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from devbot import agents, forges, trackers
from devbot.api import ConfigError, Needs, TrackerSpec, hookimpl, require_extra
from devbot.config.environment import read_env_file
from devbot.delivery.workplace import Workplace
from devbot.onboarding.doctor.services import Services
from devbot.onboarding.variables import env_template
from devbot.pipeline.registry import Registry


class Outsider:
    @staticmethod
    @hookimpl
    def devbot_trackers():
        needs = Needs("Ask {your} admin.", required={"CARDS_URL": "https://c.example", "CARDS": ""})
        return [
            TrackerSpec("cards", None, needs=needs),
            TrackerSpec("old", None, credentials=("OLD",)),
        ]


@pytest.fixture
def registry():
    return Registry((trackers, forges, agents, Outsider))


@pytest.fixture
def place(tmp_path):
    env = {"HOME": str(tmp_path), "PATH": str(tmp_path)}
    return lambda **more: Workplace(tmp_path, tmp_path, env | more, None)


@pytest.fixture
def doctor(place, registry):
    def findings(name, **env):
        return [it for it in Services(place(**env), registry, None).check() if it.name == name]

    return findings


def every_adapter(registry):
    return [*registry.trackers.values(), *registry.forges.values(), *registry.agents.values()]


def test_the_env_file_offers_each_adapters_variables_once(registry, tmp_path):
    text = env_template(registry)
    offered = re.findall(r"(?m)^# ([A-Z_]+=.*)", text)
    (tmp_path / "uncommented").write_text("\n".join(offered))

    variables = read_env_file(tmp_path / "uncommented")

    assert len(variables) == len(offered)
    assert {"LINEAR_API_KEY", "GITLAB_TOKEN", "GEMINI_API_KEY", "OLD"} <= variables.keys()
    assert "# cards: Ask {your} admin.\n# CARDS_URL=https://c.example\n# CARDS=\n" in text
    assert all(spec.name in text for spec in every_adapter(registry))


def test_the_docs_table_has_every_adapter():
    table = (Path(__file__).parents[2] / "docs/adapters.md").read_text()

    names = {spec.name for spec in every_adapter(Registry((trackers, forges, agents)))}

    assert names == set(re.findall(r"(?m)^\| \[`([\w-]+)`\]", table))


def test_the_doctor_names_each_way_to_a_tracker_or_an_agent(doctor):
    (tracker,), (agent,) = doctor("tracker"), doctor("agent")

    assert "LINEAR_API_KEY for linear" in tracker.fix
    assert "CARDS_URL and CARDS for cards" in tracker.fix
    assert "opencode: npm install -g opencode-ai" in agent.fix


def test_the_doctor_notices_half_a_set_up(doctor):
    partly, _ = doctor("tracker", JIRA_API_TOKEN="dummy")

    assert (partly.result, partly.fix) == ("warning", "Set JIRA_BASE_URL in .devbot/.env.")


def test_the_doctor_looks_for_an_agents_key_or_sign_in(doctor, tmp_path):
    (tmp_path / "gemini").symlink_to(sys.executable)
    (missing,) = doctor("login")
    assert "GEMINI_API_KEY" in missing.fix
    assert doctor("login", GEMINI_API_KEY="dummy") == []

    (tmp_path / ".gemini").mkdir()
    (tmp_path / ".gemini/oauth_creds.json").write_text(json.dumps({}))

    assert doctor("login") == []


def test_a_key_that_fits_two_trackers_names_the_variables_of_both(place):
    both = "Set JIRA_BASE_URL and JIRA_API_TOKEN for jira, or LINEAR_API_KEY for linear"
    with pytest.raises(ConfigError, match=both):
        place().tracker_for("ENG-1")

    assert place(JIRA_BASE_URL="https://jira.example").tracker_for("ENG-1").name == "jira"
    assert place().tracker_for("gh-1").name == "github"


@pytest.mark.parametrize("is_pipx", [False, True])
def test_a_missing_extra_gets_the_command_for_this_installation(tmp_path, monkeypatch, is_pipx):
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    if is_pipx:
        (tmp_path / "pipx_metadata.json").touch()

    with pytest.raises(ConfigError) as raised:
        require_extra("s3", "json", "no_such_module")

    _, *command, package = shlex.split(raised.value.fix)
    pip = [sys.executable, "-m", "pip", "install"]
    assert command == (["pipx", "inject", tmp_path.name] if is_pipx else pip)
    assert package.startswith("boto3>=")
