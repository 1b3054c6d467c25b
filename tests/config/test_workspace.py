import json
from pathlib import Path

import pytest

from devbot.api import ConfigError
from devbot.cli.run import parse_task_args
from devbot.config.workspace import Workspace
from devbot.onboarding.workspaces import add_repo

EXAMPLE = Path(__file__).parents[2] / "workspace.example.toml"
REPO = "[[repos]]\nname = 'app'\nremote = 'app.git'\n"


def test_the_example_is_valid_and_its_sources_inherit_the_defaults():
    workspace = Workspace.read(EXAMPLE)

    jira, github = workspace.sources
    assert (jira.tracker, jira.task_query) == ("jira", workspace.defaults.task_query)
    assert (github.tracker, github.poll_interval) == ("github", 60)
    assert [workspace.max_open_prs(repo) for repo in workspace.repos] == [10, 3]
    assert parse_task_args(workspace.defaults.worker_task_args, EXAMPLE).auto_review


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (file := tmp_path / "w.toml").write_text(EXAMPLE.read_text(), "utf-8-sig", newline="\r\n")

    assert Workspace.read(file).model_dump() == Workspace.read(EXAMPLE).model_dump()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[defaults]\ntracker = “jira”", "not valid TOML.*line 2"),
        ("[workspace]\nmax_concurency = 2", "workspace: unknown key.*'max_concurrency'"),
        ("[workspace]\nmax_concurrency = 0", "workspace.max_concurrency: .*greater than"),
        ("[repos]\nname = 'app'", r"repos: .*\[\[repos\]\]"),
        (REPO.replace("'app'", "'../app'"), r"repos\[0\].name: '../app' is not a name"),
        (REPO.replace("app.git", "--upload-pack=x"), "not a remote"),
        (REPO + REPO.replace("'app'", "'APP'"), "2 repositories are called 'app'"),
        (REPO + "[[routing.rules]]\nrepo = 'ap'", "called 'ap'.*Did you mean 'app'"),
        (REPO + "[[routing.rules]]\nrepo = 'app'\nsource = 'x'", "names the source 'x'"),
        (REPO + "[[sources]]\nname = 'a'", "'a' has no task_query"),
        (REPO + "[[schedules]]\nid = 'a'\nprompt = 'b'\ncron = '0 0 31 2 *'", "not a cron time"),
        ("a = " + "[" * 40 + "]" * 40, "nested over 32"),
    ],
)
def test_a_fault_is_named_with_its_file(text, message):
    with pytest.raises(ConfigError, match=f"(?s)^/w.toml.*{message}"):
        Workspace.parse(text, Path("/w.toml"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--create-prr", "No such option.*--create-pr"),
        ("--max-turns many", "--max-turns"),
        ("--model 'x", "No closing quotation"),
        ("--force", "cannot be given --force"),
        ("PROJ-1", "cannot be given a task"),
    ],
)
def test_task_arguments_are_checked_as_the_flags_of_run(flags, message):
    with pytest.raises(ConfigError, match=f"worker_task_args: .*{message}"):
        parse_task_args(flags, Path("/w.toml"))


def test_init_and_add_make_a_workspace_that_works_and_keep_comments(project):
    devbot, file = project.devbot, project.home / "workspace.toml"
    assert "devbot workspace init" in devbot("worker").stderr

    devbot("workspace", "init", "--tracker=markdown", "--query=status='To Do'")
    file.write_text(mine := file.read_text() + "\n# A note of mine.\n")
    assert json.loads(devbot("workspace", "init", "--json").stdout)["created"] is False
    assert "devbot workspace add" in devbot("worker").stderr
    first = devbot("workspace", "add", "app", "../remote.git", "--project=TASK")
    second = devbot("workspace", "add", "git@example.com:acme/web.git", "--max-open-prs=0")
    good = file.read_text()
    twice = devbot("workspace", "add", "App", "../remote.git")

    assert (first.code, first.stderr, twice.code) == (0, "", 2)
    assert "No ticket can reach web" in second.stderr
    assert file.read_text() == good
    assert good.startswith(mine)
    assert [repo.max_open_prs for repo in Workspace.read(file).repos] == [None, 0]
    worked = devbot("worker", "--once")
    assert " info    run.finished task=TASK-1 repo=app run=" in worked.stderr
    assert project.pushed_branches == ["devbot/task-1"]


def test_add_extends_lists_that_are_written_inline(tmp_path):
    text = "repos = [{name = 'a', remote = 'a'}]  # Mine.\r\n[routing]\r\nrules = []\r\n"
    (file := tmp_path / "w.toml").write_bytes(text.encode())

    workspace = add_repo(file, {"name": "b", "remote": 'b "c"'}, {"labels": ["x"]})

    assert [repo.remote for repo in workspace.repos] == ["a", 'b "c"']
    assert workspace.routing.rules[0].labels == ("x",)
    assert b"  # Mine.\r\n" in file.read_bytes()


def test_the_next_steps_name_a_workspace_that_is_not_the_homes(project):
    said = project.devbot("workspace", "init", "--workspace", "my fleet.toml").stdout

    assert "devbot worker --once --workspace 'my fleet.toml'" in said
