"""The pipelines that `devbot init` can write."""

from typing import Any, Literal

from devbot.onboarding.toolchains import Commands

Template = Literal["quick", "standard", "thorough"]

_GATES = ("guard", "check", "prove", "verify", "panel")
_VIEWS = {
    "correctness": "Look for bugs in this change: edge cases, error paths, races and regressions.",
    "security": "Look for security holes in this change: injection, leaks and missing checks.",
    "tests": "Judge whether the tests would catch this change breaking. Name what is untested.",
}


def steps_of(template: Template, commands: Commands) -> list[dict[str, Any]]:
    """Return a template's steps, fitted to a project's commands."""
    checks = [{"use": "check", "id": name, "command": it} for name, it in commands.checks.items()]
    # It only warns, since a refactoring has nothing to prove.
    proof = [{"use": "prove", "command": commands.proof, "onFail": "warn"}] if checks else []
    reviewers = [{"name": name, "prompt": prompt} for name, prompt in _VIEWS.items()]

    work = [{"use": "implement"}, {"use": "commit"}, {"use": "guard"}, *checks]
    # The review's fixes would make an earlier verdict stale, and it would be paid for twice.
    review = [*proof, {"use": "auto-review"}, {"use": "verify"}]
    # Each of the panel looks for something else, so none may be outvoted.
    panel = {"use": "panel", "reviewers": reviewers, "quorum": "unanimous"}
    steps: dict[Template, list[Any]] = {
        "quick": [*work, {"use": "auto-review"}],
        "standard": [*work, *review],
        "thorough": [{"use": "plan", "reviewers": 1}, *work, *review, panel],
    }
    return [*steps[template], {"use": "finalize"}]


def gates_of(steps: list[dict[str, Any]]) -> tuple[str, ...]:
    """Name the kinds of gate among steps, in order."""
    return tuple(dict.fromkeys(step["use"] for step in steps if step["use"] in _GATES))
