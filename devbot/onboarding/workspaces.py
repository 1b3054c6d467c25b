"""`devbot workspace init` and `add`: writing workspace.toml, with a person's comments kept."""

import shutil
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Array

from devbot.config.files import read_text
from devbot.config.workspace import Workspace
from devbot.core.errors import ConfigError, DiskError
from devbot.core.remote import Remote


def create_workspace(file: Path, defaults: Mapping[str, str | None]) -> bool:
    """Write a commented workspace, unless there is one, and say whether it was written."""
    if file.exists():
        return False
    text = files(__package__).joinpath("workspace.template").read_text("utf-8")
    lines = text.splitlines(keepends=True)
    for key, value in defaults.items():
        if value is not None:
            place = next(n for n, line in enumerate(lines) if line.startswith(f"# {key} ="))
            lines[place] = tomlkit.dumps({key: value})
    _write(file, "".join(lines))
    return True


def add_repo(file: Path, repo: Mapping[str, Any], rule: Mapping[str, Any]) -> Workspace:
    """Add a repository, and a routing rule if it has criteria. Empty values are left out."""
    Workspace.read(file)
    text = _with_table(read_text(file), ["repos"], repo)
    if any(rule.values()):
        text = _with_table(text, ["routing", "rules"], {"repo": repo["name"], **rule})
    return _write(file, text.replace("\n", "\r\n") if b"\r\n" in file.read_bytes() else text)


def located(remote: str, cwd: Path) -> tuple[str, str]:
    """Return a remote as the workspace must spell it, and the name that it suggests."""
    try:
        parsed = Remote.parse(remote)
    except ValueError as error:
        raise ConfigError(f"That is not a remote: {error}.", "Give a URL or a path.") from None
    if parsed.scheme == "file":
        path = (cwd / Path(parsed.path).expanduser()).resolve()
        if not path.is_dir():
            raise ConfigError(
                f"'{remote}' is neither a URL nor a folder.",
                "Give what git clone takes: devbot workspace add NAME REMOTE",
            )
        return str(path), path.name.removesuffix(".git")
    return remote, parsed.repository.rpartition("/")[2]


def _with_table(text: str, path: list[str], given: Mapping[str, Any]) -> str:
    """Add a table to a list: at the end of the file, unless the list is written inline."""
    values = {name: value for name, value in given.items() if value or value == 0}
    found: Any = (document := tomlkit.parse(text))
    for key in path:
        found = found.get(key, {})
    if not isinstance(found, Array):
        return f"{text.rstrip()}\n\n[[{'.'.join(path)}]]\n{tomlkit.dumps(values)}"
    table = tomlkit.inline_table()
    table.update(values)
    found.append(table)
    return tomlkit.dumps(document)


def _write(file: Path, text: str) -> Workspace:
    """Replace the file at one stroke, and only by a good one, since a worker may be reading it."""
    workspace, target = Workspace.parse(text, file), file.resolve()
    draft = target.with_name(f".{target.name}.new")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(0o600)
        draft.write_bytes(text.encode(errors="replace"))
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise DiskError.behind(error, file) or ConfigError(
            f"Cannot write {file}: {error.strerror}.", "Check the path."
        ) from None
    return workspace
