"""The rules on where steps may stand."""

from collections import Counter
from collections.abc import Sequence

from devbot.core.errors import ConfigError

_REQUIRED = ("implement", "commit", "finalize")
_BEFORE_IMPLEMENT = ("clarity",)
_AFTER_COMMIT = ("verify", "auto-review", "prove", "guard")
_MAY_REPEAT = ("verify", "check", "run")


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
    for name in names[: names.index("commit")]:
        if name in _AFTER_COMMIT:
            raise refuse(f"'{name}' comes before 'commit'", "Move it after 'commit'.")
