from datetime import UTC, datetime, timedelta

import pytest

from devbot.core import events
from devbot.core.history import History
from devbot.core.options import RunOptions
from tests.priced import use_priced_agent


@pytest.mark.parametrize(
    ("budget", "flags", "named"),
    [
        ({"usd": 1}, [], "$1 (budget.usd)"),
        ({"usd": 50}, ["--budget-usd", "0.75"], "$0.75 (--budget-usd)"),
        ({"tokens": 2000}, [], "2,000 tokens (budget.tokens)"),
    ],
)
def test_at_a_cap_the_run_is_incomplete_and_a_retry_goes_on_with_its_work(
    project, budget, flags, named
):
    use_priced_agent(project, "verify")
    project.settings(budget=budget)

    result = project.deliver(*flags)

    assert (result.code, result.outcome.reason) == (3, f"The run used up its budget of {named}.")
    assert (result.outcome.warnings, project.pushed_branches) == ((), [])
    assert project.devbot("runs", "retry", "TASK-1").code == 0
    assert project.agent.calls() == ["clarity", "implement", "verify"]


def test_a_cap_that_the_agent_gives_no_figures_for_is_named_before_its_first_call(project):
    project.settings(budget={"usd": 1})

    assert project.deliver().code == 0

    history = project.history()
    warned, called = history.all(events.Warned)[0], history.all(events.AgentCallStarted)[0]
    assert "$1 (budget.usd) cannot be enforced: command reports no cost" in warned.text
    assert warned.seq < called.seq


def test_time_between_an_outcome_and_the_next_process_is_not_work():
    def at(seconds):
        return datetime(2030, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)

    history = History(
        [
            events.StepStarted(step="a", at=at(0)),
            events.RunFinished(status="waiting", at=at(10)),
            events.OutcomeReported(at=at(11)),
            events.TicketSeen(status="Blocked", at=at(5000)),
            events.RunResumed(options=RunOptions(), at=at(9000)),
            events.StepStarted(step="a", at=at(9005)),
            events.RunResumed(options=RunOptions(), at=at(20_000)),
        ]
    )

    assert history.seconds_worked(at(20_002)) == 17
