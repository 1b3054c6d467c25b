import signal

import psutil
import pytest

from devbot.core import events
from devbot.core.verdict import Verdict
from devbot.steps.voting import Vote
from devbot.testing import verdict
from tests.fleet.scene import until
from tests.priced import use_priced_agent


def test_reviewers_work_at_once_and_their_findings_make_one_repair(project):
    project.write({"security.md": "Think of attackers."})
    reviewers = [
        {"name": "a", "prompt": "security.md", "model": "big"},
        {"name": "b"},
        {"name": "c"},
    ]
    project.pipeline({"use": "panel", "reviewers": reviewers})
    met = project.folder / "met"
    meet = f"echo >> {met}; until [ $(wc -l < {met}) -ge 3 ]; do sleep 0.05; done"
    shared = ("high", "No input check.")
    project.agent.on("review:a", verdict(shared, ("critical", "A leak.")), run=meet)
    project.agent.on("review:b", verdict(shared), run=f"{meet}; echo x > edited")
    project.agent.on("review:c", verdict(), run=meet)
    project.agent.on("review:a", verdict())
    project.agent.on("review:b", verdict(("high", "Still no.")))

    result = project.deliver()

    assert result.steps[2:5] == ["panel:fail", "__repair-1:continue", "panel:warn"]
    [repair] = project.agent.prompts("repair")
    assert (repair.count("No input check."), repair.index("A leak.") < repair.index("No in")) == (
        1,
        True,
    )
    assert result.outcome.warnings[-1] == "panel outvoted these findings: [high] Still no."
    assert project.agent.prompts("review:a")[0].startswith("Think of attackers.")
    assert {c.model for c in project.history().all(events.AgentCallStarted) if c.branch == "a"} == {
        "big"
    }
    assert project.pushed_files() == ["feature.txt", "repair.txt"]


def test_a_reviewer_that_errs_is_asked_again_and_no_quorum_is_its_own_result(project):
    project.pipeline({"use": "panel", "reviewers": 3, "quorum": "unanimous", "onFail": "warn"})
    project.agent.on("review:reviewer-2", "Hmm.")
    project.agent.on("review:reviewer-2", verdict())
    project.agent.on("review:reviewer-3", exit_code=1)

    result = project.deliver()

    assert result.code == 3
    assert result.outcome.reason.startswith("'panel' has no quorum: 2 for, 0 against, 1 with no")
    assert [len(project.agent.prompts(f"review:reviewer-{n}")) for n in (1, 2, 3)] == [1, 2, 2]


@pytest.mark.parametrize(
    ("quorum", "votes", "result"),
    [
        ("majority", "++-", "approved"),
        ("majority", "++--", "rejected"),
        ("majority", "+-?", "no-quorum"),
        ("majority", "--?", "rejected"),
        ("majority", "++?", "approved"),
        ("supermajority", "++-", "approved"),
        ("supermajority", "+++--", "rejected"),
        ("unanimous", "+-?", "rejected"),
    ],
)
def test_the_count(quorum, votes, result):
    said = {"+": Verdict.parse(verdict()), "-": Verdict.parse(verdict(("high", "No.")))}
    verdicts = {str(n): said[vote] for n, vote in enumerate(votes) if vote in said}
    silent = {str(n): "" for n, vote in enumerate(votes) if vote == "?"}

    assert Vote(verdicts, silent, quorum, "high").result == result


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_signal_stops_them_all_and_only_the_unfinished_are_asked_again(project, stall, number):
    project.pipeline({"use": "panel", "reviewers": 3})
    for lane in ("review:reviewer-2", "review:reviewer-3"):
        project.agent.on(lane, run=stall.code)
        project.agent.on(lane, verdict())

    def one_is_done():
        done = [each.branch for each in project.history().all(events.AgentCallFinished)]
        return len(stall.pids) == 2 and "reviewer-1" in done

    stall.strike(one_is_done, number)
    until(lambda: not any(_is_alive(pid) for pid in stall.pids))

    assert project.deliver().code == 0
    assert [len(project.agent.prompts(f"review:reviewer-{n}")) for n in (1, 2, 3)] == [1, 2, 2]
    assert project.history().open_calls == []


def _is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_calls_at_once_keep_to_their_cap_and_share_what_is_left_of_the_budget(project):
    project.settings(budget={"usd": 2, "parallelCalls": 2})
    use_priced_agent(project, {"use": "panel", "reviewers": 6})

    result = project.deliver()

    assert (result.code, "budget of $2" in result.outcome.reason) == (3, True)
    assert result.outcome.usage.cost_usd == 2
    running, most = set(), 0
    for event in project.history().events:
        if isinstance(event, events.AgentCallStarted) and event.branch:
            running.add(event.branch)
            most = max(most, len(running))
            assert event.budget_usd <= 0.5
        elif isinstance(event, events.AgentCallFinished):
            running.discard(event.branch)
    assert most <= 2
