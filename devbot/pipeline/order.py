"""The rules on where steps may stand."""

from collections import Counter
from collections.abc import Sequence

from devbot.core.errors import ConfigError, nearest
from devbot.pipeline.step import Step

_REQUIRED = ("implement", "commit", "finalize")
_BEFORE_IMPLEMENT = ("clarity", "plan", "approve")
_AFTER_COMMIT = ("verify", "auto-review", "prove", "guard", "panel")
_MAY_REPEAT = ("verify", "check", "run", "panel", "approve")


def check_order(names: Sequence[str], source: str) -> None:
    """Raise a `ConfigError` for the first rule that the steps break."""

    def refuse(problem: str, fix: str) -> ConfigError:
        return ConfigError(f"{source}: {problem}.", fix)

    for name in _REQUIRED:
        if name not in names:
            raise refuse(f"the pipeline has no '{name}' step", f'Add {{"use": "{name}"}}.')
    for name, count in Counter(names).items():
        if count > 1 and name not in _MAY_REPEAT:
            raise refuse(f"'{name}' appears {count} times", "Keep one.")

    if names[-1] != "finalize":
        raise refuse(f"'{names[-1]}' comes after 'finalize'", "Put 'finalize' last.")
    if "clarity" in names[1:]:
        raise refuse("'clarity' is not first", "Put it first, or leave it out: it runs anyway.")
    for name in names[: names.index("implement")]:
        if name not in _BEFORE_IMPLEMENT:
            raise refuse(f"'{name}' comes before 'implement'", "Move it after 'implement'.")
    if "plan" in names[names.index("implement") :]:
        raise refuse("'plan' comes after 'implement'", "Move it before 'implement'.")
    for name in names[: names.index("commit")]:
        if name in _AFTER_COMMIT:
            raise refuse(f"'{name}' comes before 'commit'", "Move it after 'commit'.")


def check_condition(step: Step, earlier: Sequence[Step]) -> None:
    """Raise a `ConfigError` if a step's `when` cannot work where it stands."""
    if not step.when:
        return
    ids = [each.id for each in earlier]
    if step.name in (*_REQUIRED, "clarity"):
        raise ConfigError("it always runs, so it takes no 'when'.", "Take that out.")
    if step.when.changed and all(each.name != "implement" for each in earlier):
        raise ConfigError("nothing has changed before 'implement'.", "Go by labels or type.")
    if step.when.step is not None and step.when.step not in ids:
        raise ConfigError(f"no earlier step is '{step.when.step}'.", nearest(step.when.step, ids))
