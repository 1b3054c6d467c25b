"""The fleet's policy: whose tickets are worked on, and through which steps."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from devbot.config.configuration import Configuration
from devbot.config.workspace import FleetPolicy
from devbot.core.events import Event, PolicyDecided, RunFinished, Warned
from devbot.core.options import RunOptions
from devbot.core.text import counted, listed
from devbot.core.tracker import Task, Vetting
from devbot.pipeline.definition import DEFAULT_STEPS

_VOUCH = "Someone with write access can vouch for it by adding a label."


def checks_authors(policy: FleetPolicy) -> bool:
    """Say whether it matters who wrote a ticket."""
    return policy.mode != "off" and policy.untrusted_authors == "refuse"


def screened(task: Task, vetting: Vetting, policy: FleetPolicy) -> Task:
    """Leave out the comments and attachments of people who may not tell devbot what to do."""
    if policy.mode != "block":
        return task
    comments = [each for each in task.comments if each.id not in vetting.untrusted_comments]
    files = [each for each in task.attachments if each.id not in vetting.untrusted_attachments]
    return task.model_copy(update={"comments": tuple(comments), "attachments": tuple(files)})


def rule_on_authors(task: Task, vetting: Vetting, policy: FleetPolicy) -> list[PolicyDecided]:
    """Apply `untrusted_authors` to a ticket that has not been screened."""

    def ruling(decision: Literal["allowed", "warned", "blocked"], why: str) -> list[PolicyDecided]:
        return [PolicyDecided(rule="untrusted_authors", decision=decision, reason=why)]

    if policy.mode == "off":
        return []
    if policy.untrusted_authors == "allow":
        return ruling("allowed", "Anyone's tickets are taken.")
    if vetting.doubt:
        return ruling(_on_breach(policy), f"The ticket is not trusted. {vetting.doubt} {_VOUCH}")

    authors = [each.author for each in task.comments if each.id in vetting.untrusted_comments]
    files = [each for each in task.attachments if each.id in vetting.untrusted_attachments]
    parts = [f"comments by {listed(dict.fromkeys(authors))}"] if authors else []
    parts += [counted(len(files), "attachment")] if files else []
    if not parts:
        return ruling("allowed", "Trusted people wrote the ticket, or vouched for it.")
    fate = "The agent was not shown" if policy.mode == "block" else "The agent was shown"
    return ruling("warned", f"{fate} what nobody trusted has vouched for: {' and '.join(parts)}.")


def rule_on_steps(
    configuration: Configuration, options: RunOptions, policy: FleetPolicy
) -> list[PolicyDecided]:
    """Apply `require_steps` to the pipeline that was selected."""
    if policy.mode == "off" or not policy.require_steps:
        return []
    entries = list(configuration.pipeline.steps) or [{"use": name} for name in DEFAULT_STEPS]
    entries = [each for each in entries if each.get("use") != "auto-review" or options.auto_review]
    lacking = [
        _described(wanted)
        for wanted in policy.require_steps
        if not any(_meets(entry, wanted) for entry in entries)
    ]
    reason = (
        f"The pipeline ({configuration.origin}) lacks what the fleet requires: {listed(lacking)}. "
        'Add it, with no "when" and no "onFail": "warn".'
        if lacking
        else f"The pipeline has {listed(map(_described, policy.require_steps))}."
    )
    decision: Literal["allowed", "warned", "blocked"] = _on_breach(policy) if lacking else "allowed"
    return [PolicyDecided(rule="require_steps", decision=decision, reason=reason)]


def refusal_in(rulings: Sequence[PolicyDecided]) -> str | None:
    """Return why no work may be done, if none may."""
    return " ".join(each.reason for each in rulings if each.decision == "blocked") or None


def consequences(rulings: Sequence[PolicyDecided]) -> list[Event]:
    """Return the rulings and what follows from them, to be journalled."""
    warnings = [Warned(text=each.reason) for each in rulings if each.decision == "warned"]
    refusal = refusal_in(rulings)
    ending = [RunFinished(status="stopped", reason=refusal)] if refusal else []
    return [*rulings, *warnings, *ending]


def _on_breach(policy: FleetPolicy) -> Literal["warned", "blocked"]:
    return "blocked" if policy.mode == "block" else "warned"


def _meets(entry: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    """A step that can be skipped or overruled counts only if the fleet asks for it so."""
    can_be_skipped = entry.get("when") is not None and "when" not in wanted
    only_warns = entry.get("onFail") == "warn" and "onFail" not in wanted
    has_options = all(entry.get(key) == value for key, value in wanted.items())
    return has_options and not can_be_skipped and not only_warns


def _described(wanted: Mapping[str, Any]) -> str:
    options = " and ".join(f"{key} = {value!r}" for key, value in wanted.items() if key != "use")
    return f"{wanted['use']} with {options}" if options else str(wanted["use"])
