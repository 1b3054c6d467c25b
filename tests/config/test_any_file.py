"""Whatever a file holds, and however it was saved, it reads right or its fault is named."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
import tomlkit
from hypothesis import example, given

from devbot.config.environment import read_env_file
from devbot.config.settings import Settings
from devbot.config.workspace import Workspace
from devbot.core.errors import ConfigError
from devbot.trackers.markdown.ticket import read_ticket
from tests.strategies import mutated, repeatable

SETTINGS = {
    "setup": {"command": ["make", "dépendances"], "timeout": 60},
    "branch": "devbot/{key}",
    "projects": {"OPS": {"statuses": {"inReview": "Code Review"}}},
    "pr": {"labels": ["café"], "draft": True},
    "budget": {"usd": 10.5, "tokens": 5000, "minutes": 9},
    "pipeline": {"steps": [{"use": "implement"}], "artifacts": {"publish": {"select": []}}},
}
WORKSPACE = {
    "workspace": {"max_concurrency": 2, "retry_delay": 1.5},
    "defaults": {"task_query": "labels = café"},
    "repos": [{"name": "app", "remote": "https://example.com/a/b.git", "env": {"A": 1}}],
    "routing": {"rules": [{"repo": "app", "labels": ["x"]}]},
    "schedules": [{"id": "a", "cron": "0 6 * * MON", "timezone": "UTC", "prompt": "Do it."}],
    "policy": {"require_steps": ["guard"]},
}
FILES = {
    "settings.json": (json.dumps(SETTINGS, indent=2, ensure_ascii=False) + "\n", Settings.read),
    "workspace.toml": (tomlkit.dumps(WORKSPACE), Workspace.read),
    "vars.env": ("# Jira\nA=zoë\nexport B='two words'\nC=\"x\"\n", read_env_file),
    "T-1.md": ("---\nstatus: To Do\nlabels: [café]\n---\n# Add tea\n\nFor Zoë.\n", read_ticket),
}
each_file = pytest.mark.parametrize("name", FILES)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def read(name, content):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return FILES[name][1](folder / name)

    return read


@each_file
@pytest.mark.parametrize("bom", ["", "\ufeff"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", " \n"])
def test_a_bom_and_any_line_ending_change_nothing(read, name, bom, newline):
    text = FILES[name][0]

    for saved in (text, text.rstrip(), f"\n{text}\n\n"):
        assert read(name, bom + saved.replace("\n", newline)) == read(name, text)


@each_file
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named(read, name, encoding):
    with pytest.raises(ConfigError, match=f"{name} is not UTF-8"):
        read(name, FILES[name][0].encode(encoding))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("settings.json", '{"branch":\xa0"x"}', "Line 1 has a NO-BREAK SPACE"),
        ("settings.json", '{\n\u201cbranch\u201d: "x"}', "Line 2 has a LEFT DOUBLE QUOTATION"),
        ("settings.json", '{"branch\u200b": "x"}', r"unknown key 'branch\\u200b'"),
        ("settings.json", '{"budget": {"minutes": Infinity}}', "budget.minutes: .*finite"),
        ("settings.json", '{"budget": {"minutes": 1e300}}', "budget.minutes: .*less than"),
        ("settings.json", '{"prompts": {"verify": "a\\u0000"}}', "a NUL"),
        ("settings.json", '{"branch": "\\ud83d"}', "half of a character"),
        pytest.param("settings.json", "9" * 5000, "number that is too long", id="json-digits"),
        pytest.param("workspace.toml", "a=" + "9" * 5000, "too long", id="toml-digits"),
        ("workspace.toml", "[defaults]\ntracker =\xa0'x'", "Line 2 has a NO-BREAK SPACE"),
        ("workspace.toml", '[defaults]\npipeline_file = "\\u0000"', "a NUL"),
        ("vars.env", "A=1\nTOKEN=\u201csecret\u201d", r"env:2: .*curly quotes"),
        ("vars.env", "A=1\nset TOKEN=secret", "env:2: this line is not NAME=value"),
        ("vars.env", "A=1\n$env:TOKEN='secret'", "env:2: this line is not NAME=value"),
    ],
)
def test_what_is_hard_to_see_is_named(read, name, text, message):
    with pytest.raises(ConfigError, match=f"(?s){message}") as refusal:
        read(name, text)
    assert "secret" not in str(refusal.value)


def test_env_files_that_were_joined_keep_no_bom_in_a_name(read):
    assert read("vars.env", "\ufeffA=1\r\n\ufeffB=2\r\n") == {"A": "1", "B": "2"}


@repeatable
@given(mutated(SETTINGS))
def test_any_settings_are_refused_or_survive_being_written_again(read, given):
    try:
        settings = read("settings.json", json.dumps(given))
    except ConfigError as error:
        assert "settings.json" in error.cause  # noqa: PT017
    else:
        written = settings.model_dump(by_alias=True)
        assert read("settings.json", json.dumps(written, allow_nan=False)) == settings


@repeatable
@given(mutated(WORKSPACE))
@example({"repos": [{"name": "a", "remote": "http://[x"}]})
def test_any_workspace_is_refused_or_can_be_used(given):
    try:
        text = tomlkit.dumps(given)
    except (TypeError, ValueError):
        return  # TOML has no null.
    with suppress(ConfigError):
        workspace = Workspace.parse(text, Path("/w.toml"))
        for each in (*workspace.routing.rules, *workspace.schedules):
            assert any(repo.name.casefold() == each.repo.casefold() for repo in workspace.repos)
        assert workspace.limits.max_concurrency >= 1
