from devbot.core import events
from devbot.core.agent import Usage
from devbot.core.secrets import Secrets
from devbot.store.journal import Journal
from devbot.store.spending import Spent, spent_on
from devbot.store.store import Store

NAMES = dict.fromkeys(["task_id", "ticket_id", "task_key", "reference", "tracker", "topic"], "x")


def test_a_call_that_met_a_usage_limit_is_not_one_of_unknown_cost(tmp_path):
    call = {"step": "implement", "purpose": "implement", "agent": "scripted", "model": None}
    with Store(tmp_path / "devbot.db") as store:
        journal = Journal(store, "run", Secrets())
        journal.record(
            events.RunStarted(**NAMES, repository="/", origin=None),
            events.AgentCallFinished(**call, status="limited"),
            events.AgentCallFinished(**call, status="failed"),
            events.AgentCallFinished(**call, status="ok", usage=Usage(cost_usd=0.5)),
        )

        spent = spent_on(store.database, journal.history.started.at)

    assert spent == Spent(usd=0.5, unpriced_calls=1)
