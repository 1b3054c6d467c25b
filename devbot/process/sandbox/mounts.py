"""From rules about paths to bubblewrap's options.

Paths are strings here: a view has hundreds, and is worked out again for every process.
"""

# ruff: noqa: PTH102, PTH110, PTH112, PTH114, PTH115, PTH118, PTH211

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from devbot.process.files import delete

Kind = Literal["read", "write", "keep", "hide", "blank", "private", "file", "link"]


@dataclass(frozen=True)
class Rule:
    """What is at a path, and under it until another rule says otherwise.

    | Kind | There is |
    |---|---|
    | `read`, `write` | The host's own file or folder, or else `source` |
    | `keep` | As `read`, where a private folder would cover it. It undoes no `hide`. |
    | `hide` | An empty file or folder, read-only |
    | `blank` | An empty folder that lasts for one process |
    | `private` | The writable folder `source` |
    | `file` | The read-only file `source` |
    | `link` | A link to `source`, unless the host's folder is there |
    """

    kind: Kind
    path: str
    source: str = ""


_HOST = Rule("read", "")


def rules_for(kind: Kind, paths: Iterable[Path | str]) -> Iterator[Rule]:
    """Apply a kind to where each path leads, and keep the way there unless it is to be hidden."""
    for path in map(os.path.abspath, paths):
        real = os.path.realpath(path)
        if real != path and kind != "hide":
            yield from _links_in(path)
        if real != "/":
            yield Rule(kind, real)


def options_for(rules: Iterable[Rule], empty_file: str) -> list[str]:
    """Return the mounts, and ready the private folders for them. For one path, the last wins."""
    chosen = {rule.path: rule for rule in rules}
    parents = {parent for path in chosen for parent in _parents(path)}
    mounted: dict[str, Rule] = {}
    options, sealing = [], []

    for path in sorted(chosen):
        rule = chosen[path]
        outer = next((mounted[each] for each in _parents(path) if each in mounted), _HOST)
        if not _applies(rule, outer, has_inner=path in parents):
            continue
        if outer.kind == "write" and rule.kind != "write":
            options += _pins(outer, path, mounted)
        if outer.kind == "private":
            _make_way(outer, rule)

        source = rule.source or path
        match rule.kind:
            case "read" | "keep" | "file":
                options += ["--ro-bind-try", source, path]
            case "write" | "private":
                options += ["--bind", source, path]
            case "hide" if not os.path.isdir(path):
                options += ["--ro-bind", empty_file, path]
            case "hide" | "blank":
                options += ["--tmpfs", path]
                sealing += ["--remount-ro", path] if rule.kind == "hide" else []
            case "link" if outer.kind != "private":
                options += ["--symlink", source, path]
        mounted[path] = rule
    return options + sealing


def _applies(rule: Rule, outer: Rule, has_inner: bool) -> bool:
    shows_host = outer.kind in ("read", "write", "keep")
    if outer.kind in ("link", "file"):
        return False
    match rule.kind:
        case "link":
            return not shows_host and not has_inner
        case "keep":
            return outer.kind == "private" and os.path.exists(rule.path)
        case "hide":
            return (shows_host or has_inner) and os.path.exists(rule.path)
        case "read" | "write":
            return os.path.exists(rule.source or rule.path)
        case _:
            return not shows_host or os.path.exists(rule.path)


def _parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _links_in(path: str) -> Iterator[Rule]:
    for each in (path, *_parents(path)):
        if os.path.islink(each):
            folder, name = os.path.split(each)
            yield Rule("link", os.path.join(os.path.realpath(folder), name), os.path.realpath(each))


def _pins(outer: Rule, path: str, mounted: dict[str, Rule]) -> list[str]:
    """Mount the folders above a guarded path on themselves, or it could be moved with them."""
    between = [each for each in _parents(path) if len(each) > len(outer.path)][::-1]
    mounted.update({each: Rule("write", each) for each in between})
    return [word for each in between for word in ("--bind", each, each)]


def _make_way(outer: Rule, rule: Rule) -> None:
    """Clear what confined code left where a mount goes: bubblewrap would follow a link there."""
    *folders, name = rule.path.removeprefix(f"{outer.path}/").split("/")
    place = outer.source
    for folder in folders:
        place = f"{place}/{folder}"
        if _type_of(place) != stat.S_IFDIR:
            delete(Path(place))
            with suppress(FileExistsError):
                os.mkdir(place)

    found = _type_of(place := f"{place}/{name}")
    if rule.kind == "link":
        if found != stat.S_IFLNK or os.readlink(place) != rule.source:
            delete(Path(place))
            with suppress(FileExistsError):
                os.symlink(rule.source, place)
    elif found is not None:
        is_folder = rule.kind == "blank" or os.path.isdir(rule.source or rule.path)
        if found != (stat.S_IFDIR if is_folder else stat.S_IFREG):
            delete(Path(place))


def _type_of(path: str) -> int | None:
    try:
        return stat.S_IFMT(os.lstat(path).st_mode)
    except FileNotFoundError:
        return None
