import hmac
import json
import signal

import pytest
import requests

from tests.fakes.server import DROP
from tests.following.conversation import hold_conversation

SECRET = "a-dummy-webhook-secret"


def deliver(fleet, github, *keys):
    for key in keys:
        fleet.ticket(key)
    fleet.once()
    return github.pulls


def test_from_an_issue_to_its_merge(fleet, github):
    source = {"name": "gh", "tracker": "github", "task_query": "label:devbot", "repo": "app"}
    fleet.configure(sources=[source | {"env": github.env}])
    github.on_rerun = lambda commit, name: github.set_check(
        commit, name, "failed", "No LICENCE file."
    )
    issue = github.add_issue(author="maya", labels=["devbot"])

    merge, *parents = hold_conversation(fleet, github, "gh-1", 2, lambda: issue.labels)

    assert fleet.project.remote_git("log", "-1", "--format=%P", merge).split() == parents
    assert github.contract_violations() == []


def test_quiet_pull_requests_cost_one_request_and_start_no_process(fleet, github):
    deliver(fleet, github, "A-1", "A-2", "A-3")
    fleet.once()
    before = len(github.api_requests)

    log = fleet.once("-v")

    # A worker that has just started reads the repository once too.
    assert [each.path for each in github.api_requests[before:]][1:] == ["/api/graphql"]
    assert not [each for each in log if each["event"].startswith("follow_up")]


def test_a_follow_up_goes_ahead_of_a_new_ticket(fleet, github):
    fleet.configure(workspace={"max_concurrency": 1})
    [pull] = deliver(fleet, github, "A-1")
    gate = fleet.gate()
    fleet.ticket("A-2")
    fleet.start()
    fleet.until(fleet.at_gate)
    fleet.ticket("A-3", priority="highest")
    fleet.until_state("A-3", "queued")
    github.comment(pull, "@devbot do more")
    fleet.until(lambda: fleet.log("follow_up.ready"))
    fleet.after_polls(5)

    gate.touch()

    fleet.until_state("A-3", "delivered")
    assert [each["task"] for each in fleet.runs()] == ["A-1", "A-2", "A-1", "A-3"]


def test_a_failure_waits_for_the_checks_that_are_still_running(fleet, github):
    [pull] = deliver(fleet, github, "A-1")
    head = github.tip(pull.branch)
    github.add_status(head, "lint", "failure")
    github.add_status(head, "test", "pending")
    fleet.once()
    assert fleet.agent.prompts("follow-up") == []

    github.add_status(head, "test", "failure")
    fleet.once()

    [prompt] = fleet.agent.prompts("follow-up")
    assert ("Check: lint" in prompt, "Check: test" in prompt) == (True, True)


def test_a_round_that_always_fails_is_tried_a_bounded_number_of_times(fleet, github):
    fleet.configure(workspace={"max_retries": 1, "retry_delay": 0.1})
    [pull] = deliver(fleet, github, "A-1")
    fleet.agent.on("follow-up", run="date +%N >&2", exit_code=1)
    github.comment(pull, "@devbot do more")
    fleet.start()

    fleet.until(lambda: len(fleet.log("run.finished", status="failed")) == 2)
    fleet.after_polls(8)

    assert fleet.agent.calls().count("follow-up") == 2
    assert [each["state"] for each in fleet.status()["tickets"]] == ["failed"]
    assert sum("ran into an error" in body for _, body in github.said_in(pull)) == 1


def test_a_signed_webhook_brings_the_poll_forward_and_a_repeat_changes_nothing(fleet, github):
    [pull] = deliver(fleet, github, "A-1")
    fleet.configure(defaults={"poll_interval": 3600})
    refused = fleet.project.devbot("worker", "--listen", "0")
    assert (refused.code, "needs DEVBOT_WEBHOOK_SECRET" in refused.stderr) == (2, True)
    fleet.project.env["DEVBOT_WEBHOOK_SECRET"] = SECRET
    fleet.start("--listen", "0")
    url = fleet.until(lambda: fleet.log("webhook.listening"))[0]["url"]
    fleet.until(lambda: fleet.log("poll.done", of="repo:app"))
    assert url.startswith("http://127.0.0.1:")

    def post(payload, header="X-Hub-Signature-256", prefix="sha256=", secret=SECRET, **more):
        body = json.dumps(payload).encode()
        signature = prefix + hmac.new(secret.encode(), body, "sha256").hexdigest()
        with requests.Session() as session:
            session.trust_env = False
            request = requests.Request("POST", url, {header: signature}, data=body).prepare()
            request.headers.update(more)
            return session.send(request, timeout=60).status_code

    github.comment(pull, "@devbot do more")
    review = {"repository": {"full_name": github.repository}, "pull_request": {"number": 1}}
    assert (post(review, secret="another"), post(review, "X-Other")) == (401, 401)
    assert post(review, **{"Content-Length": str(5 * 2**20 + 1)}) == 413
    assert [post(review), post(review), post(review, "X-Gitea-Signature", "")] == [202] * 3
    fleet.until(lambda: fleet.log("run.finished", status="delivered"))

    fleet.ticket("A-2")
    assert post({"webhookEvent": "jira:issue_created", "issue": {}}, "X-Hub-Signature") == 202
    fleet.until_state("A-2", "delivered")
    assert fleet.agent.calls().count("follow-up") == 1


KILLER = """
import os, signal, psutil
from pathlib import Path
from devbot.api import events, hookimpl

@hookimpl
def devbot_event(event, history, env):
    on_every_resume = ("run.resumed", "sandbox.chosen", "work.rewound", "work.saved")
    if history.follow_up and event.type not in on_every_resume:
        done = [each for each in history.all(events.AgentCallFinished) if each.status == "ok"]
        topics = {each.topic for each in history.all(events.CommentWritten)}
        counts = [len(history.all(events.StepFinished)), len(topics)]
        moment, log = f"{event.type} {len(done)} {counts}", Path(env["MOMENTS"])
        if moment not in log.read_text().splitlines():
            log.write_text(f"{log.read_text()}{moment}\\n")
            psutil.Process().parent().parent().kill()
            os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.parametrize("when", ["each event", "before_effect", "after_effect"])
def test_killing_the_worker_anywhere_in_a_round_repeats_no_reply_and_no_push(fleet, github, when):
    project, killed_at = fleet.project, []
    # A job that has been recovered too often counts as failed, and is then retried.
    fleet.configure(workspace={"retry_delay": 0.01, "max_retries": 10})
    moments = project.folder / "moments"
    moments.touch()
    project.env["MOMENTS"] = str(moments)
    steps = [{"use": "implement"}, {"use": "commit"}, {"use": "check", "command": "true"}]
    pipeline = {
        "steps": [*steps, {"use": "finalize"}],
        "plugins": ["./kill.py"] * (when == "each event"),
    }
    github.push(
        "main", {".devbot/settings.json": json.dumps({"pipeline": pipeline}), "kill.py": KILLER}
    )
    [pull] = deliver(fleet, github, "A-1")
    head = github.tip(pull.branch)
    threads = [github.comment_on_line(pull, "feature.txt", 1, text) for text in ("One.", "Two.")]
    github.push("main", {"feature.txt": "theirs\n"})
    fleet.agent.on("conflict", write={"feature.txt": "both\n"})
    project.remote_git("config", "core.logAllRefUpdates", "always")

    def kill(request):
        is_read = "upload-pack" in request.path or request.path.endswith("graphql")
        write = (request.method, request.path)
        if request.is_write and not is_read and write not in killed_at:
            killed_at.append(write)
            project.started[-1].kill()
            return DROP
        return None

    if when != "each event":
        setattr(github, when, kill)
    for _ in range(80):
        survived = project.devbot("worker", "--once").code != -signal.SIGKILL
        if survived and not fleet.status()["tickets"]:
            break

    assert len(killed_at) >= 6 or len(moments.read_text().splitlines()) >= 25
    assert fleet.agent.calls() == ["clarity", "implement", "conflict", "follow-up"]
    assert [len(github.said_in(pull, thread)) for thread in threads] == [2, 2]
    assert len(github.said_in(pull)) == 2
    assert len(project.remote_git("reflog", pull.branch).splitlines()) == 1
    assert project.remote_git("rev-parse", f"{pull.branch}~2") == head


def test_a_worker_that_only_plans_does_no_round(fleet, github):
    [pull] = deliver(fleet, github, "A-1")
    fleet.configure(defaults={"worker_task_args": "--create-pr --plan-only"})
    github.review(pull, "Please tidy up.")

    log = fleet.once("-v")

    assert [each for each in log if each["event"].startswith("follow_up")]
    assert fleet.agent.prompts("follow-up") == []
