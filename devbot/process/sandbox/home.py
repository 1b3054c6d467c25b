"""The home that confined code has: the user's files, read-only, in a folder of the run's own.

So a tool can make its usual dotfiles, and nothing that it writes is run outside the sandbox.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path

from devbot.process.sandbox.mounts import Rule, rules_for
from devbot.process.sandbox.places import Places

# Downloads, which the sandboxed runs of one repository share.
_CACHES = (
    *(".cache/pip", ".cache/uv", ".cache/pypoetry/artifacts", ".cache/pypoetry/cache"),
    *(".npm/_cacache", ".cache/yarn", ".yarn/berry", ".local/share/pnpm/store"),
    *(".bun/install/cache", ".cache/ms-playwright", ".cache/Cypress", ".cache/composer"),
    *(".cargo/registry", ".cargo/git", "go/pkg", ".cache/go-build"),
    *(".m2/repository", ".gradle/wrapper", ".nuget/packages"),
)
# What tools must be able to write, and each run starts without.
_FRESH = (
    *(".cache", ".npm", ".local/state", ".config/configstore", ".config/go/telemetry"),
    *(".cargo/.package-cache", ".cargo/.package-cache-mutate", ".cargo/.global-cache"),
    *(f".gradle/{name}" for name in ("caches", "daemon", "native", "workers", ".tmp")),
    ".m2/wrapper",
)

CACHE_VARIABLES = (
    *("XDG_CACHE_HOME", "XDG_STATE_HOME", "PIP_CACHE_DIR", "UV_CACHE_DIR", "POETRY_CACHE_DIR"),
    *("npm_config_cache", "NPM_CONFIG_CACHE", "YARN_CACHE_FOLDER", "GOCACHE", "GOMODCACHE"),
    *("PRE_COMMIT_HOME", "NUGET_PACKAGES"),
)
"""These would name folders that are read-only inside, so they are unset there."""


def private_home(
    places: Places, caches: Path, replaced: Collection[str], private: Callable[[str], Rule]
) -> Iterator[Rule]:
    """Lay out the home, with room for the paths that other rules have `replaced`."""
    home = os.path.realpath(places.home)
    own: dict[str, set[str]] = defaultdict(set)
    own[home] = {path for path in replaced if path.startswith(f"{home}/")}
    links = []
    for name in (*_FRESH, *_CACHES):
        for base, inner in places.bases(name):
            root = os.path.realpath(base)
            own[home if f"{root}/".startswith(f"{home}/") else root].add(f"{root}/{inner}")
            if name in _CACHES:
                links.append(Rule("link", f"{root}/{inner}", str(caches / _flat(name))))

    for root, paths in own.items():
        if root != "/" and Path(root).is_dir():
            yield private(root)
            yield from _mirror(root, paths)
    yield from (rule for rule in rules_for("keep", [places.home]) if rule.kind == "link")
    yield from links
    yield from rules_for("write", [caches])


def make_caches(caches: Path) -> None:
    """Make the folders that the home links to. Confined code may have left anything here."""
    caches.mkdir(parents=True, exist_ok=True)
    for name in _CACHES:
        with suppress(OSError):
            (caches / _flat(name)).mkdir()


def _mirror(folder: str, own: Collection[str]) -> Iterator[Rule]:
    """Show a folder's entries, less the run's `own` paths."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.path in own:
                continue
            if entry.is_symlink():
                yield Rule("link", entry.path, os.path.realpath(entry.path))
            elif any(path.startswith(f"{entry.path}/") for path in own):
                yield from _mirror(entry.path, own)
            elif entry.is_dir() or entry.is_file():
                yield Rule("keep", entry.path)


def _flat(name: str) -> str:
    return name.replace(".", "").replace("/", "-")
