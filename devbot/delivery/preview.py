"""`--dry-run`: what a run would do, found with no write and no agent call."""

from contextlib import ExitStack
from typing import Literal

from devbot.core.value import Value
from devbot.delivery.case import Case, TaskName
from devbot.delivery.order import Order
from devbot.delivery.origin import Survey
from devbot.delivery.toolkit import Toolkit
from devbot.delivery.workplace import Workplace
from devbot.store.store import Store


class Preview(Value):
    """One task's line of `--dry-run --json`."""

    task: str
    title: str
    action: Literal["start", "resume", "retry", "leave"]
    reason: str
    base: str | None
    branch: str | None
    pipeline: tuple[str, ...]
    pipeline_source: str
    agents: tuple[str, ...]
    warnings: tuple[str, ...]


def preview(order: Order, place: Workplace) -> Preview:
    """Check all that a run would check first. Raises what would stop it."""
    name, configuration = TaskName.of(order.reference, place), place.configuration()
    toolkit = Toolkit.assemble(place, configuration, order.options)

    with ExitStack() as stack:
        has_store = place.home.has_store
        store = stack.enter_context(Store(place.home.database)) if has_store else None
        runs = store.histories(name.task_id) if store else []
        claimed = store.claimed_branches(place.label, except_by=name.task_id) if store else ()
    case = Case.fetch(name, place, configuration.settings, runs)
    decision = case.decide(order.options)

    base = branch = None
    if decision.action != "start" and (origin := runs[-1].started.origin):
        base, branch = origin.base, origin.branch
    elif place.repository:
        heads = place.heads(toolkit.upstream)
        survey = Survey(
            place.repository, heads, toolkit, order.options, case.task, name.ticket_id, runs
        )
        base, branch = survey.base, survey.branch(claimed)

    return Preview(
        task=case.task.key,
        title=case.task.title,
        action=decision.action,
        reason=decision.reason,
        base=base,
        branch=branch,
        pipeline=toolkit.pipeline.ids[1:],
        pipeline_source=configuration.origin,
        agents=tuple(agent.label for agent in toolkit.roster.agents),
        warnings=(*toolkit.pipeline.doubts, *toolkit.confinement.choice.doubts),
    )
