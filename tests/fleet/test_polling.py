"""Which tickets a worker takes, and in what order."""

from devbot.store.shifts import Shifts
from devbot.store.store import Store
from tests.fakes.jira import FakeJiraCloud


def test_priority_and_then_age_decide_across_repositories(fleet):
    fleet.add_repo("web")
    rules = [{"repo": name, "project": name} for name in ("app", "web")]
    fleet.configure(routing={"rules": rules}, workspace={"max_concurrency": 1})
    fleet.ticket("APP-1", priority="low", created="2020-01-01")
    fleet.ticket("APP-2", created="2022-01-01")
    fleet.ticket("APP-3", created="2024-01-01")
    fleet.ticket("WEB-1", created="2023-01-01")
    fleet.ticket("WEB-2", priority="high", created="2025-01-01")
    fleet.ticket("WEB-3", priority="highest", blocked_by=["APP-2"])
    fleet.ticket("OPS-1")

    fleet.once()

    assert [run["task"] for run in fleet.runs()] == ["WEB-2", "APP-2", "WEB-1", "APP-3", "APP-1"]
    left = {each["task"]: (each["state"], each["reason"]) for each in fleet.status()["tickets"]}
    assert left.keys() == {"WEB-3", "OPS-1"}
    assert left["WEB-3"] == ("blocked", "It is blocked by APP-2.")
    assert left["OPS-1"][0] == "unrouted"
    assert "No routing rule matches it" in fleet.project.devbot("workspace", "status").stdout

    fleet.move("APP-2", "Done")
    fleet.configure(routing={"rules": [*rules, {"repo": "app", "project": "OPS"}]})
    fleet.once()

    assert [run["task"] for run in fleet.runs()[5:]] == ["WEB-3", "OPS-1"]


def test_a_ticket_found_again_by_two_sources_and_after_our_own_writes_has_one_run(fleet):
    fleet.configure(defaults={"task_query": "labels=bot"})
    fleet.configure(sources=[{"name": "default"}, {"name": "twin"}])
    fleet.ticket("APP-1", labels=["bot"])
    fleet.start()

    fleet.until_state("APP-1", "delivered")
    fleet.after_polls()
    second = fleet.project.devbot("worker", "--once")

    assert (second.code, "Another worker is using" in second.stderr) == (2, True)
    assert len(fleet.log("run.finished")) == len(fleet.runs()) == 1
    assert len(fleet.project.ticket("APP-1").comments) == 1

    fleet.amend("APP-1", "And once more.")
    fleet.until(lambda: len(fleet.log("run.finished", status="delivered")) == 2)
    assert len({run["pr_url"] for run in fleet.runs()}) == 1


def test_a_failing_source_backs_off_and_holds_up_no_other(fleet):
    broken = {"name": "broken", "env": {"DEVBOT_TASKS_DIR": "later"}, "poll_interval": 100}
    fleet.configure(sources=[broken, {"name": "default"}])
    fleet.ticket("APP-1")

    log = fleet.once(code=1)
    fleet.once(code=1)

    assert list(fleet.pushed()) == ["devbot/app-1"]
    [failure] = [each for each in log if each["event"] == "poll.failed"]
    assert (failure["of"], failure["retry_in"]) == ("source:broken", 200)
    assert "later, which is not a folder" in fleet.status()["sources"][0]["error"]
    with Store(fleet.home / "devbot.db") as store:
        assert Shifts(store.database).all()["source:broken"].failures == 2


def test_a_waiting_or_incomplete_ticket_is_watched_though_it_has_left_the_query(fleet):
    with FakeJiraCloud() as jira:
        fleet.project.env |= jira.env
        fleet.configure(defaults={"tracker": "jira", "task_query": "labels = bot"})
        issue = jira.add_issue("PROJ-1", labels=("bot",))
        fleet.agent.on("implement", '{"questions": ["Which colour?"]}')
        fleet.agent.on("implement", "There is nothing to do.")
        fleet.agent.on("implement", write={"blue.txt": "Blue."})
        fleet.start()

        fleet.until_state("PROJ-1", "waiting")
        issue.labels = ()
        fleet.after_polls()
        before, polls = len(jira.exchanges), len(fleet.log("poll.done"))
        fleet.after_polls()
        polls = len(fleet.log("poll.done")) - polls + 1
        paths = [each.request.path for each in jira.exchanges[before:]]
        assert 0 < len([path for path in paths if not path.endswith("/myself")]) <= 2 * polls + 1

        issue.comment("Blue.")
        fleet.until_state("PROJ-1", "incomplete")
        fleet.after_polls()
        assert len(fleet.runs()) == 1
        issue.comment("Yes, there is.")
        fleet.until_state("PROJ-1", "delivered")

    assert fleet.pushed() == {"devbot/proj-1": ["blue.txt"]}
    assert "Blue." in fleet.agent.prompts("implement")[1]


def test_a_schedule_recurs_and_nothing_to_change_is_no_failure(fleet):
    schedule = {"id": "tidy", "cron": "* * * * * *", "prompt": "Tidy up\n\nGently."}
    fleet.configure(schedules=[schedule])
    fleet.agent.on("implement", "All is tidy.")
    fleet.agent.on("implement", write={"one.txt": "1"})
    fleet.agent.on("implement", write={"two.txt": "2"})
    fleet.start()

    fleet.until(lambda: len(fleet.log("run.finished")) >= 4)

    runs = fleet.runs()[:4]
    assert [run["status"] for run in runs] == ["unchanged", "delivered", "delivered", "unchanged"]
    assert fleet.pushed() == {"devbot/tidy": ["one.txt", "two.txt"]}
    assert fleet.project.pull_request("devbot/tidy").title == "tidy: Tidy up"
    assert "Gently." in fleet.agent.prompts("implement")[0]
    assert not (fleet.home / "worktrees" / runs[0]["run_id"]).exists()


def test_max_open_prs_holds_new_tickets_until_one_is_merged(fleet):
    fleet.configure(defaults={"max_open_prs": 2}, workspace={"max_concurrency_per_repo": 4})
    for number in range(1, 5):
        fleet.ticket(f"APP-{number}", created=f"202{number}-01-01")

    fleet.once()

    opened = list(fleet.pushed())
    assert len(opened) == 2
    assert [(each["held"], each["open_prs"]) for each in fleet.status()["repos"]] == [(2, 2)]

    [file] = fleet.home.glob("pull-requests/*/1.md")
    file.write_text(file.read_text().replace("state: open", "state: merged"))
    fleet.once()

    assert len(fleet.pushed()) == 3
    assert fleet.status()["tickets"][0]["reason"] == "app is at max_open_prs (2)."
