"""Path patterns in settings. They are read as in `.gitignore`."""

from collections.abc import Callable, Iterable


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Return a test for paths from the repository's root. `!` takes an earlier match back."""
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns).match_file
