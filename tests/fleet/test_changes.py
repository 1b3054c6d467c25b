"""What a worker makes of edits to tickets and to the workspace, before and after a run."""

from pathlib import Path

from devbot.config.workspace import Workspace
from devbot.delivery.premises import Premises


def test_queued_tickets_follow_new_rules_blockers_and_priorities(fleet):
    fleet.add_repo("web")
    fleet.configure(routing={"rules": [{"repo": "app"}]}, workspace={"max_concurrency": 1})
    gate = fleet.gate()
    fleet.ticket("FIRST-1")
    fleet.start()
    fleet.until(fleet.at_gate)
    for year, key in enumerate(["WEB-1", "BLOCKED-1", "PLAIN-1", "URGENT-1"], 2020):
        fleet.ticket(key, created=f"{year}-01-01")
    fleet.until_state("URGENT-1", "queued")

    fleet.ticket("BLOCKED-1", blocked_by=["FIRST-1"])
    fleet.ticket("URGENT-1", priority="P0")
    others = ["FIRST", "BLOCKED", "PLAIN", "URGENT"]
    rules = [{"repo": "web", "project": "WEB"}, {"repo": "app", "project": others}]
    fleet.configure(routing={"rules": rules})
    fleet.until(lambda: fleet.entry("WEB-1").repo == "web")
    fleet.after_polls(5)
    gate.touch()
    fleet.until(lambda: len(fleet.log("run.finished")) == 4)

    assert [each["task"] for each in fleet.log("run.started")][1:] == [
        "URGENT-1",
        "WEB-1",
        "PLAIN-1",
    ]
    assert list(fleet.pushed("web")) == ["devbot/web-1"]
    assert fleet.entry("BLOCKED-1").state == "blocked"
    assert fleet.log("library") == []


def test_moves_that_only_a_poll_sees_count(fleet):
    for key in ("APP-1", "APP-2", "APP-3"):
        fleet.ticket(key)
    ask = """[ $DEVBOT_TASK_KEY != APP-3 ] || { echo '{"questions": ["Why?"]}'; exit; }"""
    fleet.agent.on("implement", run=f"{ask}; [ $DEVBOT_TASK_KEY = APP-2 ] || touch new.txt")
    fleet.start()
    for key, state in [("APP-1", "delivered"), ("APP-2", "incomplete"), ("APP-3", "waiting")]:
        fleet.until_state(key, state)

    for key in ("APP-2", "APP-3"):
        fleet.move(key, "Backlog")
        fleet.amend(key, "A person's own notes.")
    assert "from In Progress to Backlog" in fleet.until_state("APP-3", "cancelled").reason
    fleet.after_polls()
    assert len(fleet.log("run.started")) == 3

    fleet.ticket("APP-1")
    fleet.ticket("APP-2")
    fleet.until(lambda: len(fleet.log("run.started")) == 5)
    assert {each["task"] for each in fleet.log("run.started")[3:]} == {"APP-1", "APP-2"}


def test_a_renamed_source_keeps_its_tickets_and_a_mended_remote_is_tried(fleet):
    fleet.agent.on("implement", '{"questions": ["Why?"]}')
    fleet.agent.on("implement", write={"new.txt": "Because."})
    app, typo = fleet.config["repos"][0], {"name": "app", "remote": "nowhere.git"}
    fleet.configure(repos=[typo], workspace={"max_retries": 0})
    fleet.ticket("APP-1")
    fleet.start()
    assert "nowhere.git" in fleet.until_state("APP-1", "refused").reason

    fleet.configure(repos=[app])
    fleet.until_state("APP-1", "waiting")
    fleet.configure(sources=[{"name": "files"}])
    fleet.until(lambda: len(fleet.log("workspace.reloaded")) == 2)
    fleet.amend("APP-1", "Because.")

    assert fleet.until_state("APP-1", "delivered").source == "files"


def test_a_signal_that_the_worker_did_not_send_uses_up_a_retry(fleet):
    fleet.configure(workspace={"max_retries": 1, "retry_delay": 0.01})
    fleet.agent.on("implement", run="kill -TERM $PPID; sleep 600")
    fleet.ticket("APP-1")

    fleet.once()

    assert (fleet.entry("APP-1").state, fleet.agent.calls().count("implement")) == ("failed", 2)


def test_cancel_does_not_choose_between_two_tickets_of_one_key(fleet):
    fleet.add_repo("web")
    (other := fleet.project.folder / "other").mkdir()
    (other / "SAME-1.md").write_text("---\nstatus: todo\n---\n# Another\n")
    fleet.ticket("SAME-1")
    second = {"name": "other", "repo": "web", "env": {"DEVBOT_TASKS_DIR": str(other)}}
    fleet.configure(
        sources=[{"name": "default", "repo": "app"}, second], defaults={"max_open_prs": 0}
    )
    fleet.once()

    refused = fleet.project.devbot("runs", "cancel", "same-1")
    assert (refused.code, "web:SAME-1" in refused.stderr) == (2, True)
    assert fleet.project.devbot("runs", "cancel", "web:SAME-1").code == 0
    assert [each["repo"] for each in fleet.status()["tickets"]] == ["app"]


def test_a_global_github_repo_does_not_redirect_a_repositorys_own_source():
    text = """
        defaults = {tracker = "github", task_query = "label:devbot"}
        repos = [{name = "b", remote = "https://github.com/acme/b.git"}]
        sources = [{name = "own", repo = "b"}, {name = "central"}]
    """
    env = {"GITHUB_REPO": "acme/a", "DEVBOT_HOME": "/nowhere"}
    premises = Premises(Workspace.parse(text, Path("/w.toml")), env)

    assert "GITHUB_REPO" not in premises.source_tracker("own").context.env
    assert premises.source_tracker("central").context.env["GITHUB_REPO"] == "acme/a"
