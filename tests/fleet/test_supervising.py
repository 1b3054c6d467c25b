"""What a worker does with a task that fails, is limited, is cancelled, or loses its worker."""

import json
import shutil
import signal
from collections import Counter
from pathlib import Path

import psutil
import pytest

from devbot.api import events
from tests.fleet.scene import until


def processes_in(folder):
    """Those whose home is the test's: the worker and all that it has started."""
    found = psutil.process_iter(["environ", "status"])
    living = [each for each in found if each.info["status"] != psutil.STATUS_ZOMBIE]
    return [each for each in living if (each.info["environ"] or {}).get("HOME") == str(folder)]


@pytest.mark.parametrize(
    ("limits", "running"),
    [
        ({"max_concurrency": 3, "max_concurrency_per_repo": 1}, [1, 1]),
        ({"max_concurrency": 3}, [1, 2]),
        ({"max_fleet_concurrency": 1}, [1]),
    ],
)
def test_limits_per_repository_host_and_fleet(fleet, limits, running):
    fleet.add_repo("web")
    rules = [{"repo": name, "project": name} for name in ("app", "web")]
    fleet.configure(routing={"rules": rules}, workspace=limits)
    fleet.gate()
    for key in ("APP-1", "APP-2", "APP-3", "WEB-1", "WEB-2", "WEB-3"):
        fleet.ticket(key)
    fleet.start()

    fleet.until(lambda: len(fleet.at_gate()) >= sum(running))
    fleet.after_polls(2)

    started = Counter(each["repo"] for each in fleet.log("run.started"))
    assert sorted(started.values()) == running


def test_the_retry_cap_holds_across_restarts_until_the_ticket_changes(fleet):
    fleet.configure(workspace={"max_retries": 2, "retry_delay": 1000})
    fleet.agent.on("implement", exit_code=1)
    fleet.ticket("APP-1")
    fleet.once()
    fleet.once()
    assert fleet.agent.calls().count("implement") == 1

    fleet.configure(workspace={"retry_delay": 0.01})
    fleet.let_time_pass("APP-1")
    fleet.start()
    fleet.until(lambda: len(fleet.log("run.finished")) == 2)
    fleet.worker.kill()
    fleet.start()
    fleet.after_polls()
    assert fleet.agent.calls().count("implement") == 3
    assert (fleet.entry("APP-1").state, fleet.entry("APP-1").due_at) == ("failed", None)

    fleet.amend("APP-1", "Try again.")
    fleet.until(lambda: len(fleet.log("run.finished")) == 3)
    fleet.after_polls()
    assert fleet.agent.calls().count("implement") == 6
    assert len(fleet.project.ticket("APP-1").comments) == 1


def test_a_push_that_the_remote_refused_is_not_retried_and_a_person_can(fleet):
    fleet.configure(workspace={"retry_delay": 0.01})
    hook = fleet.project.remote / "hooks" / "pre-receive"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\necho push >> pushes; exit 1\n")
    hook.chmod(0o755)
    fleet.ticket("APP-1")

    fleet.once()

    assert (fleet.entry("APP-1").state, fleet.entry("APP-1").due_at) == ("failed", None)
    assert (fleet.project.remote / "pushes").read_text() == "push\n"
    hook.unlink()
    assert fleet.project.devbot("runs", "retry", "APP-1", "--json").outcome.status == "delivered"
    assert (fleet.entry("APP-1").state, fleet.entry("APP-1").pr_open) == ("delivered", True)


def test_at_a_usage_limit_runs_wait_and_use_up_no_retries(fleet):
    fleet.configure(workspace={"max_retries": 0, "max_concurrency": 1, "retry_delay": 1000})
    fleet.agent.on("implement", exit_code=75)
    fleet.ticket("APP-1", created="2020-01-01")
    fleet.ticket("APP-2")

    fleet.once()

    assert [fleet.entry(key).state for key in ("APP-1", "APP-2")] == ["deferred", "ready"]
    assert fleet.agent.calls("APP-2") == []

    fleet.agent.on("implement", write={"feature.txt": "Done."})
    fleet.configure(workspace={"retry_delay": 0.01})
    fleet.start()
    fleet.until_state("APP-2", "delivered")
    assert fleet.until_state("APP-1", "delivered").retries == 0
    assert fleet.agent.calls("APP-2") == ["clarity", "implement", "implement"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_worker_leaves_no_orphan_and_the_next_goes_on(fleet, number):
    fleet.configure(workspace={"max_concurrency": 1, "max_retries": 0})
    steps = [{"use": name} for name in ("implement", "commit", "verify", "finalize")]
    fleet.push("app", {".devbot/settings.json": json.dumps({"pipeline": {"steps": steps}})})
    gate = fleet.project.folder / "gate"
    wait = f"touch {gate}.$DEVBOT_TASK_KEY; [ -e {gate} ] || sleep 600"
    fleet.agent.on("verify", '{"approved": true, "summary": "Good."}', run=wait)
    fleet.ticket("APP-1", created="2020-01-01")
    fleet.ticket("APP-2")
    fleet.start()
    fleet.until(fleet.at_gate)

    fleet.worker.kill(number)

    assert fleet.worker.wait().code == (0 if number == signal.SIGTERM else -9)
    until(lambda: not processes_in(fleet.home.parent))
    assert [run["state"] for run in fleet.runs()] == [
        "interrupted" if number == signal.SIGTERM else "killed"
    ]
    gate.touch()
    if number == signal.SIGTERM:
        for file in fleet.home.glob("queue.db*"):
            file.unlink()  # The store has all that matters.
    fleet.once()
    assert [run["status"] for run in fleet.runs()] == ["delivered", "delivered"]
    assert fleet.agent.calls("APP-1") == ["clarity", "implement", "verify", "verify"]


def test_people_cancel_runs_by_command_by_closing_and_by_moving(fleet):
    fleet.configure(workspace={"max_concurrency_per_repo": 4})
    gate = fleet.gate(first="echo half > half.txt")
    for number in range(1, 5):
        fleet.ticket(f"APP-{number}")
    fleet.start()
    fleet.until(lambda: len(fleet.at_gate()) == 4)
    for key in ("APP-5", "APP-6"):
        fleet.ticket(key)
        fleet.until_state(key, "queued")

    assert fleet.project.devbot("runs", "cancel", "app-5", "--json").outcome.status == "cancelled"
    fleet.move("APP-6", "Backlog")
    fleet.until(lambda: fleet.log("ticket.withdrawn", task="APP-6"))
    cancelled = fleet.project.devbot("runs", "cancel", "APP-1", "--json")
    fleet.move("APP-2", "Done")
    fleet.move("APP-3", "To Do")
    reasons = [fleet.until_state(f"APP-{number}", "cancelled").reason for number in (1, 2, 3)]
    gate.touch()
    fleet.until_state("APP-4", "delivered")
    fleet.after_polls()

    assert (cancelled.code, cancelled.outcome.status) == (0, "cancelled")
    assert reasons[1:] == [
        "The ticket was closed.",
        "The ticket was moved from In Progress to To Do.",
    ]
    assert (list(fleet.pushed()), len(fleet.runs())) == (["devbot/app-4"], 4)
    assert (fleet.project.worktree(cancelled) / "half.txt").exists()
    assert "nothing to cancel" in fleet.project.devbot("runs", "cancel", "APP-4").stderr

    fleet.move("APP-1", "To Do")
    fleet.until_state("APP-1", "delivered")


def test_a_ticket_closed_just_before_the_push_is_not_published(fleet):
    fleet.configure(defaults={"poll_interval": 1000})
    close = f"sed -i.old 's/status: .*/status: Closed/' {fleet.tickets}/APP-1.md"
    fleet.agent.on("implement", write={"feature.txt": "Done."}, run=close)
    fleet.ticket("APP-1")

    fleet.once()

    assert (fleet.entry("APP-1").state, fleet.pushed()) == ("cancelled", {})


def test_a_move_that_devbot_never_made_cancels_nothing(fleet):
    fleet.push("app", {".devbot/settings.json": '{"statuses": {"inProgress": null}}'})
    fleet.ticket("APP-1")

    fleet.once()

    assert fleet.entry("APP-1").state == "delivered"


def test_a_direct_run_can_be_cancelled_running_or_waiting(project):
    project.agent.on("implement", run=f"touch {project.folder}/began; sleep 600")
    running = project.start("TASK-1", "--json")
    until((project.folder / "began").exists)

    assert project.devbot("runs", "cancel", "TASK-1").code == 0
    assert (running.wait().code, running.wait().outcome.status) == (130, "cancelled")
    assert project.deliver().outcome.status == "cancelled"

    project.agent.on("implement", '{"questions": ["Why?"]}')
    assert project.deliver("--force").outcome.status == "waiting"
    assert project.devbot("runs", "cancel", "TASK-1", "--json").outcome.status == "cancelled"
    assert project.history().last(events.RunFinished).status == "cancelled"


def corrupt_objects(clone):
    for file in clone.glob("objects/??/*"):
        file.unlink()
        file.write_bytes(b"not an object")


@pytest.mark.parametrize(
    "damage", [corrupt_objects, lambda clone: (clone / "HEAD").write_text(""), shutil.rmtree]
)
def test_a_damaged_clone_is_made_again_and_a_run_goes_on_in_it(fleet, damage):
    fleet.agent.on("implement", '{"questions": ["More?"]}', write={"first.txt": "1"})
    fleet.agent.on("implement", write={"second.txt": "2"})
    fleet.ticket("APP-1")
    fleet.once()

    damage(fleet.home / "repos" / "app" / "clone.git")
    answered = fleet.project.devbot("runs", "answer", "APP-1", "Yes.", "--json")
    assert answered.outcome.status == "delivered", answered.stderr
    damage(fleet.home / "repos" / "app" / "clone.git")
    fleet.ticket("APP-2")
    assert fleet.project.deliver("--repo=app", task="APP-2").outcome.status == "waiting"

    assert fleet.pushed() == {"devbot/app-1": ["first.txt", "second.txt"]}


def test_old_worktrees_are_swept_only_if_their_work_is_in_the_store(fleet):
    fleet.agent.on("implement", '{"questions": ["More?"]}', write={"first.txt": "1"})
    fleet.agent.on("implement", write={"second.txt": "2"})
    fleet.ticket("APP-1")
    fleet.ticket("APP-2")
    fleet.once()
    kept, swept = (fleet.home / "worktrees" / fleet.entry(key).run_id for key in ("APP-1", "APP-2"))
    Path(kept, "mine.txt").write_text("A person's edit.")
    fleet.once()
    assert swept.exists()

    fleet.configure(workspace={"worktrees_ttl_days": 0})
    fleet.once()

    left = sorted(kept.parent.glob("[!.]*"))
    assert left == [kept.with_suffix(s) for s in ("", ".git", ".notes")]
    assert fleet.project.devbot("runs", "answer", "APP-2", "Yes.").code == 0
    assert fleet.pushed() == {"devbot/app-2": ["first.txt", "second.txt"]}
