"""Events as lines for people, for progress and for `devbot runs`."""

from devbot.cli.terminal import Part
from devbot.core import events
from devbot.core.history import History
from devbot.core.outcome import ResultName
from devbot.core.text import duration, one_line

_SIGNS: dict[ResultName, Part] = {
    "continue": ("✓", "green"),
    "warn": ("!", "yellow"),
    "skipped": ("-", "dim"),
    "fail": ("✗", "red"),
    "halt": ("✗", "red"),
    "wait": ("?", "yellow"),
}
_ABORTED: dict[str, tuple[Part, str]] = {
    "error": (("✗", "red"), ""),
    "limit": (("-", "yellow"), "deferred"),
    "signal": (("-", "yellow"), "interrupted"),
}
_STAGES = (events.WorkAdopted, events.StepStarted, events.RunFinished)
_AGAIN: Part = ("↻", "yellow")


def narrate(event: events.Event, history: History) -> list[Part] | None:
    """Return an event's line, if it deserves one. `history` ends with the event."""
    match event:
        case events.RunStarted(origin=origin):
            where = f", {origin.branch} from {origin.base}" if origin else ""
            return [(f"run {event.run_id}{where}", "dim")]
        case events.SandboxChosen(sandbox="none"):
            return [("no sandbox: agent-written code can read and change all that you can", "dim")]
        case events.WorkAdopted() if (
            History(history.events[:-1]).since(*_STAGES).last(events.SetupStarted)
        ):
            return _done(("✓", "green"), "setup", _since(history, events.SetupStarted))
        case events.StepFinished(result="recheck", reason=None):
            return None
        case events.StepFinished():
            sign, took = _SIGNS.get(event.result, _AGAIN), _since(history, events.StepStarted)
            reason = "" if event.result == "warn" else (event.reason or "").strip().split("\n")[0]
            return _done(sign, step_label(event.step), took, reason.removesuffix(":"))
        case events.StepAborted():
            sign, note = _ABORTED[event.cause]
            return _done(sign, step_label(event.step), _since(history, events.StepStarted), note)
        case events.Warned():
            return [("warning: ", "yellow"), one_line(event.text, 500)]
        case events.AgentFellBack():
            return [f"{event.limited} is at its usage limit, so {event.successor} takes over"]
        case events.Answered():
            return [("answer: ", "dim"), one_line(event.text)]
        case events.RetryAsked():
            return [(f"a retry was asked for by {one_line(event.by)}", "dim")]
        case events.Decided():
            word = f"{'approved' if event.approved else 'rejected'} by {one_line(event.by)}"
            return [(word, "dim"), f": {one_line(event.comment)}" if event.comment else ""]
        case events.BranchWritten():
            verb = "pushed" if event.pushed else "wrote the local branch"
            return [(f"  {verb} {event.branch} at {event.commit[:10]}", "dim")]
        case events.TicketMoved():
            return [(f"  ticket moved to {event.status}", "dim")]
    return None


def step_label(step: str) -> str:
    """Name a step, less the mark of a private one."""
    return step.removeprefix("__")


def _done(sign: Part, name: str, seconds: float, note: str = "") -> list[Part]:
    return [
        sign,
        f" {name:<14}",
        (f"{duration(seconds):>8}", "dim"),
        f"  {one_line(note)}".rstrip(),
    ]


def _since(history: History, kind: type[events.Event]) -> float:
    began = history.last(kind) or history.events[-1]
    return (history.events[-1].at - began.at).total_seconds()
