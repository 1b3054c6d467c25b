"""The caps on an attempt. They are read from the journal, so a restart does not lift them."""

import math
from datetime import UTC, datetime
from typing import Literal, NoReturn

from devbot.core.text import listed
from devbot.pipeline.results import Conclusion, Halt
from devbot.pipeline.run import Run

Measure = Literal["usd", "tokens", "minutes"]

_SPENDING: tuple[Measure, ...] = ("usd", "tokens")


def left_of(run: Run, measure: Measure) -> float | None:
    """Return what the attempt may still use, or None where there is no cap."""
    if not (cap := _share(run, measure) or _cap(run, measure)):
        return None
    attempt = run.history.attempt
    if measure == "minutes":
        return cap - attempt.seconds_worked(datetime.now(UTC)) / 60
    usage = attempt.usage
    if measure == "usd":
        return cap - (usage.cost_usd or 0)
    return cap - (usage.tokens or 0)


def allowance(run: Run, measure: Literal["usd", "tokens"]) -> float | None:
    """Return what the next call may use. Calls that run at once never get more than is left."""
    if (left := left_of(run, measure)) is None or not run.lane:
        return left
    running = run.history.open_calls
    promised = sum(getattr(call, f"budget_{measure}") or 0 for call in running)
    if left <= promised:
        halt_at(run, measure)
    return (left - promised) / max(run.lane.width - len(running), 1)


def seconds_left(run: Run) -> float:
    """Return how long a process may take before the attempt's minutes are up."""
    minutes = left_of(run, "minutes")
    return math.inf if minutes is None else max(minutes * 60, 0)


def check_time(run: Run) -> None:
    """Halt if the attempt has used up its minutes."""
    if not seconds_left(run):
        halt_at(run, "minutes")


def check_spending(run: Run) -> None:
    """Halt if the attempt may not pay for another agent call."""
    for measure in _SPENDING:
        if (left := left_of(run, measure)) is not None and left <= 0:
            halt_at(run, measure)
    check_time(run)


def halt_at(run: Run, measure: Measure) -> NoReturn:
    """End the run, with its work kept, for want of budget."""
    if _share(run, measure):
        raise Conclusion(Halt("The pull request's rounds used up their budget (followUp.usd)."))
    raise Conclusion(Halt(f"The run used up its budget of {_named(run, measure)}."))


def caps_not_held(run: Run) -> list[str]:
    """Name each cap that one of the run's agents gives no figures for."""
    of_steps = (each for asked in run.pipeline.agents for each in run.roster.for_step(*asked))
    agents = [*run.roster.agents, *of_steps]
    return [
        f"The budget of {_named(run, measure)} cannot be enforced: {listed(silent)} reports no "
        f"{'cost' if measure == 'usd' else 'tokens'}."
        for measure in _SPENDING
        if _cap(run, measure)
        and (silent := {each.name: None for each in agents if measure not in each.reports})
    ]


def _cap(run: Run, measure: Measure) -> float | None:
    flag = run.options.budget_usd if measure == "usd" else None
    return flag or getattr(run.settings.budget, measure)


def _share(run: Run, measure: Measure) -> float | None:
    """Return what a round's pull request has left, if that is less than the run's own cap."""
    follow_up = run.history.follow_up
    left = follow_up.budget_usd if follow_up and measure == "usd" else None
    return left if left and left < (_cap(run, measure) or math.inf) else None


def _named(run: Run, measure: Measure) -> str:
    cap = _cap(run, measure) or 0
    if measure == "usd":
        return f"${cap:g} ({'--budget-usd' if run.options.budget_usd else 'budget.usd'})"
    return f"{cap:,.10g} {measure} (budget.{measure})"
