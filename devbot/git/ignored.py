"""Files that no commit holds: what set-up leaves behind, and what git ignores."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from devbot.process.files import cleared, plain_file, within

# Nobody writes source in these.
_INSTALLED = re.compile(
    r"node_modules|bower_components|\.?venv|site-packages|__pypackages__|__pycache__|\..*cache"
    r"|\.(tox|nox|eggs|gradle|pnpm-store|terraform|next|nuxt|turbo|hypothesis)|.+\.egg-info"
)
# These names may be source too, but not where git ignores them.
_USUAL = re.compile(
    rf"{_INSTALLED.pattern}|vendor|Pods|target|htmlcov|coverage(\.xml)?|.+\.(py[co]|tsbuildinfo)"
    r"|\.(yarn|bundle|husky|nyc_output|DS_Store|coverage(\..+)?)"
)
# git tries each pattern on each file, so a longer list would slow every look at the worktree.
_MOST_NAMED_FILES = 2000


def exclusions(
    root: Path, folder: str, made: Collection[str], tops: Collection[str]
) -> Iterator[str]:
    """Cover the files that were `made` in a folder, each by its name where that is cheap.

    A folder of dependencies is given whole. So is a very large one among `tops`, the folders in
    which nothing is tracked, or inside them.
    """
    inside = defaultdict(list)
    for path in made:
        name, slash, _ = path.removeprefix(folder).partition("/")
        inside[folder + name + slash].append(path)

    for entry, paths in inside.items():
        is_new = entry.startswith(tuple(tops))
        if not entry.endswith("/") or (is_new and _is_installed(root, entry)):
            yield entry
        else:
            named = list(exclusions(root, entry, paths, tops))
            yield from [entry] if is_new and len(named) > _MOST_NAMED_FILES else named


def exclude(git_dir: Path, paths: Iterable[str]) -> None:
    """Add exact paths to a git directory's list of ignored files."""
    escaped = (re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?") for path in paths)
    patterns = "".join(f"\n/{path}" for path in escaped)
    listing = plain_file(git_dir, "info/exclude")
    before = listing.read_bytes() if listing else b""
    cleared(git_dir, "info/exclude").write_bytes(before + os.fsencode(patterns + "\n"))


def written_since(root: Path, ignored: Iterable[str], moment: int) -> list[str]:
    """Name the ignored paths that have been written to, less caches and dependencies."""
    found = []
    for entry in ignored:
        if within(root, entry) and not any(map(_USUAL.fullmatch, Path(entry).parts)):
            files = list(islice(_newer(root, entry.removesuffix("/"), moment), 2))
            found += [entry] if len(files) > 1 else files
    return found


def _is_installed(root: Path, path: str) -> bool:
    marks = (root / path / name for name in ("pyvenv.cfg", "CACHEDIR.TAG"))
    return bool(_INSTALLED.fullmatch(Path(path).name)) or any(map(os.path.exists, marks))


def _newer(root: Path, path: str, moment: int) -> Iterator[str]:
    file = root / path
    if _USUAL.fullmatch(file.name):
        return
    with suppress(OSError):
        if file.is_symlink() or not file.is_dir():
            if file.lstat().st_ctime_ns >= moment:
                yield path
        elif not _is_installed(root, path):
            for child in file.iterdir():
                yield from _newer(root, f"{path}/{child.name}", moment)
