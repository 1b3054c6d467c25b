"""What a plain delivery costs, in the things that can be counted. Time is for the benchmarks."""

from devbot.testing import Project


def test_a_plain_run_keeps_to_its_git_processes_and_its_imports(tmp_path):
    project, traces = Project(tmp_path), tmp_path / "traces"
    project.devbot(str(project.add_ticket("FIRST-1")))  # It fetches the base.
    traces.mkdir()
    project.env |= {"GIT_TRACE2": str(traces), "PYTHONVERBOSE": "1"}

    result = project.devbot("TASK-1")

    assert result.code == 0
    assert 10 < len(list(traces.iterdir())) <= 30
    imported = {line.split("'")[1] for line in result.stderr.split("\n") if line[:8] == "import '"}
    assert "sqlalchemy" in imported
    heavy = "alembic dbos fastapi github jira pydantic_ai requests tomlkit tree_sitter"
    assert imported.isdisjoint([*heavy.split(), "sqlalchemy.dialects.postgresql"])


def test_a_jira_ticket_becomes_a_pull_request_in_14_calls_of_the_apis(project, jira, github):
    assert project.deliver(task=jira.add_issue().key).outcome.pr_url
    assert len(jira.requests()) + len(github.requests(path="/api/*")) == 14
