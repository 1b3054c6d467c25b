"""Real runs, with a scripted agent, steered from the dashboard."""

import json
import pwd
import re
import shutil
import signal
import socket

import pytest
import requests

from devbot.core import events, limits
from tests.dashboard.scene import Journal, dashboard
from tests.fleet.scene import Fleet, until
from tests.priced import use_priced_agent

ASKS = json.dumps({"implementable": False, "questions": ["Which colour?"]})


@pytest.fixture
def fleet(project):
    return Fleet(project)


@pytest.fixture
def page(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    with dashboard(project.env) as page:
        yield page


def until_state(page, run_id, state):
    def story():
        return page.json(f"/api/runs/{run_id}")

    return until(lambda: (now := story())["run"]["state"] == state and now, story)


def test_a_run_shows_whole_from_the_store_alone(project, page):
    project.agent.on("implement", "Wrote it.", write={"日本 語.txt": "one\n", "logo": b"\0\1"})
    project.pipeline("verify")
    ticket = project.folder / "tickets/TASK-1.md"
    ticket.write_text(ticket.read_text().replace("status:", "created: 2020-01-02\nstatus:"))
    run_id = project.deliver().outcome.run_id
    for folder in (project.checkout, project.remote, project.home / "runs"):
        shutil.rmtree(folder)

    assert re.search(
        r"logo new binary.*日本 語.txt new \+1 .*one", page.words(f"/runs/{run_id}/diff")
    )
    assert "Wrote it." in page.words(f"/runs/{run_id}/transcript?call=2")
    assert "Made from The prompt of verify" in page.words(f"/runs/{run_id}/artifacts")
    assert "Evidence verify passed" in page.words(f"/runs/{run_id}")
    assert page.json(f"/api/runs/{run_id}")["run"]["ticket_created"] == "2020-01-02T00:00:00Z"
    assert page.act(run_id, "retry").status_code == 409


@pytest.mark.slow
def test_with_no_worker_up_an_answer_waits_in_the_queue_and_the_page_says_so(fleet, page):
    fleet.agent.on("clarity", ASKS)
    fleet.agent.on("clarity", '{"implementable": true}')
    fleet.ticket("A-1")
    fleet.once()
    run_id = fleet.entry("A-1").run_id
    subject = page.json(f"/api/runs/{run_id}")["prospects"]["subject"]
    assert "is empty" in page.act(run_id, "answer", text=" ", subject=subject).text
    assert page.act(run_id, "answer", text="Red.", subject="earlier").status_code == 409
    assert page.act(run_id, "approve", subject=subject).status_code == 409

    said = page.submit(f"/runs/{run_id}/answer", text="Blue.", subject=subject, token=page.token)

    assert "Queued, but no worker is up." in said.text
    assert page.act(run_id, "answer", text="Green.", subject=subject).status_code == 409
    assert fleet.agent.calls() == ["clarity"]
    fleet.once()
    assert page.json(f"/api/runs/{run_id}")["run"]["state"] == "delivered"
    assert "Blue." in fleet.agent.prompts("implement")[0]


@pytest.mark.slow
def test_a_worker_makes_the_retry_unless_it_is_cancelled_first(fleet, page):
    fleet.agent.on("implement", "I found nothing to do.")
    fleet.agent.on("implement", write={"a.txt": "a"})
    fleet.ticket("A-1")
    fleet.once()
    run_id = fleet.entry("A-1").run_id

    assert page.act(run_id, "retry").json()["prospects"]["awaits"] == "no worker"
    assert page.act(run_id, "cancel").json()["run"]["state"] == "cancelled"
    fleet.once()
    assert fleet.agent.calls().count("implement") == 1

    page.act(run_id, "retry")
    page.act(run_id, "retry")
    fleet.once()

    story = page.json(f"/api/runs/{run_id}")
    assert (story["run"]["state"], len(story["attempts"])) == ("delivered", 2)
    assert fleet.pushed() == {"devbot/a-1": ["a.txt"]}


@pytest.mark.slow
def test_a_direct_run_goes_on_in_a_process_of_its_own_for_only_what_was_shown(project, page):
    source = """
        class Ask(Step):
            name = "ask"

            def run(self, ctx):
                first, second = ctx.decision_on("first"), ctx.decision_on("second")
                if not (first and first.approved or second):
                    return Wait("May I?", approval="second" if first else "first")

        @hookimpl
        def devbot_steps():
            return [Ask]
    """
    project.pipeline("ask", plugins=[project.plugin(source)])
    run_id = project.deliver().outcome.run_id

    assert page.act(run_id, "reject", subject="first", text="No.").status_code == 202
    until(lambda: page.json(f"/api/runs/{run_id}")["prospects"]["subject"] == "second")
    for stale in ({"subject": "first"}, {}):
        assert page.act(run_id, "approve", **stale).status_code == 409
    until(lambda: page.act(run_id, "approve", subject="second").ok)

    until_state(page, run_id, "delivered")
    decisions = project.history().all(events.Decided)
    assert [(it.subject, it.approved) for it in decisions] == [("first", False), ("second", True)]
    assert decisions[0].by.endswith("(in the dashboard)")


@pytest.mark.slow
def test_what_keeps_a_retry_from_starting_is_shown_and_it_can_be_resumed(project, page):
    project.agent.on("implement", "Nothing.")
    project.agent.on("implement", write={"a.txt": "a"})
    run_id = project.deliver().outcome.run_id
    project.write({".devbot/settings.json": '{"pipelin": {}}'})

    page.act(run_id, "retry")
    until(lambda: "Did you mean 'pipeline'" in page.words(f"/runs/{run_id}"))
    project.write({".devbot/settings.json": "{}"})
    until(lambda: page.act(run_id, "resume").ok)

    until_state(page, run_id, "delivered")


@pytest.mark.slow
def test_a_huge_diff_is_cut_and_one_with_a_credential_is_not_stored(project, page):
    project.env["GITHUB_TOKEN"] = "dummy-token-for-the-forge"
    project.agent.on("implement", run=f"seq {limits.STORED_DIFF_BYTES // 5} > big.txt")
    huge = project.deliver().outcome.run_id
    project.add_ticket("TASK-2")
    project.agent.on("implement", write={"key.txt": project.env["GITHUB_TOKEN"]})
    project.deliver(task="TASK-2")
    leaky = project.devbot("TASK-2", "--force", "--json").outcome.run_id

    assert re.search("not the whole change.*The page is full", page.words(f"/runs/{huge}/diff"))
    assert "holds a credential" in page.words(f"/runs/{leaky}/diff")


def test_the_command_refuses_what_it_cannot_safely_do(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = project.devbot("dashboard", "--port", str(taken.getsockname()[1]))
    named = project.devbot("dashboard", "--port=0", "--allow-host=devbot.example")

    assert (busy.code, "already in use" in busy.stderr) == (2, True)
    assert (named.code, "DEVBOT_DASHBOARD_TOKEN" in named.stderr) == (2, True)


@pytest.mark.slow
def test_a_worker_serves_the_page_and_its_run_can_be_cancelled_there(fleet):
    fleet.gate()
    fleet.ticket("A-1")
    fleet.worker = fleet.project.start("worker", "--json", "--ui", "--port=0")
    fleet.until(fleet.at_gate)
    root = fleet.log("dashboard.started")[0]["url"].partition("/sign-in")[0]

    with requests.Session() as web:
        web.trust_env = False
        (work,) = web.get(f"{root}/api/now").json()["running"]["first"]
        assert web.post(f"{root}/api/runs/{work['run']['run_id']}/cancel", json={}).ok

    assert "in the dashboard" in fleet.until_state("A-1", "cancelled").reason
    fleet.worker.kill(signal.SIGTERM)
    assert fleet.worker.wait().code == 0


@pytest.mark.slow
def test_a_follow_up_is_retried_by_the_worker_and_counts_towards_the_merge(fleet, page):
    use_priced_agent(fleet.project)
    fleet.ticket("A-1")
    fleet.once()
    (pull,) = fleet.home.glob("pull-requests/*/1.md")
    fleet.configure(workspace={"max_retries": 0})
    fleet.agent.on("follow-up", "It broke.", exit_code=1)
    fleet.agent.on("follow-up", write={"more.txt": "more"})
    pull.with_name("1.comment-9.md").write_text("---\nreview: changes\n---\nMore, please.\n")
    fleet.once()

    (work,) = page.json("/api/now")["needing"]["first"]
    assert (work["is_follow_up"], work["state"]) == (True, "failed")
    assert page.act(work["run"]["run_id"], "retry").json()["prospects"]["awaits"] == "no worker"
    fleet.once()
    pull.write_text(pull.read_text().replace("state: open", "state: merged"))
    fleet.once()

    runs = page.json("/api/runs")["runs"]
    assert [(it["state"], it["pr_state"], it["replaced_by"]) for it in runs] == [
        ("delivered", "merged", None)
    ] * 2
    total = page.json("/api/insights")["total"]
    assert (total["pull_requests"], total["merge_rate"], total["usd_per_merged"]) == (1, 1, 2)


def test_a_user_who_has_only_a_number_can_steer(page, monkeypatch):
    for name in ("LOGNAME", "USER", "LNAME", "USERNAME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    run = Journal(page.store).end("failed")

    story = page.act(run.id, "cancel").json()

    assert re.fullmatch(r"It was cancelled by user \d+ \(in the dashboard\)\.", story["reason"])
