"""Writing `.devbot/`. Nothing that is there is ever replaced."""

import json
import os
from pathlib import Path
from typing import Any, Literal

from devbot.config.environment import ENV_FILE
from devbot.config.settings import SETTINGS_FILE
from devbot.core.errors import ConfigError, DiskError
from devbot.core.value import Value
from devbot.delivery.workplace import Workplace
from devbot.git.repository import Repository
from devbot.onboarding.schema import REFRESH, SCHEMA_FILE, as_text, schema_of
from devbot.onboarding.variables import env_template

_IGNORE_FILE = ENV_FILE.with_name(".gitignore")


class Written(Value):
    """What became of one file."""

    path: Path
    """From the repository's root."""
    action: Literal["created", "extended", "kept"]
    note: str | None = None


def has_settings(repository: Repository) -> bool:
    """Say whether there is a settings file to keep, even a broken link."""
    return os.path.lexists(repository.root / SETTINGS_FILE)


def write_scaffold(
    repository: Repository, setup: str | None, steps: list[dict[str, Any]]
) -> list[Written]:
    """Create whichever of the files are missing."""
    root = repository.root
    settings = json.dumps(_settings(setup, steps), indent=2, ensure_ascii=False) + "\n"
    template = env_template(Workplace(root, root, repository.git.env, None).installed)
    try:
        (root / SETTINGS_FILE).parent.mkdir(exist_ok=True)
        return [
            _create(root, SETTINGS_FILE, settings),
            _write_schema(repository),
            _ignore_env_file(repository),
            _create(root, ENV_FILE, template, mode=0o600),
        ]
    except OSError as error:
        raise DiskError.behind(error, root) or ConfigError(
            f"Cannot write {error.filename}: {error.strerror}.",
            "Make .devbot a folder that you can write to.",
        ) from None


def _settings(setup: str | None, steps: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "$schema": f"./{SCHEMA_FILE.name}",
        **({"setup": setup} if setup else {}),
        "pipeline": {"steps": steps},
    }


def _write_schema(repository: Repository) -> Written:
    root = repository.root
    text = as_text(schema_of(root, repository.git.env, warn=lambda problem: None))
    written = _create(root, SCHEMA_FILE, text)
    if not _holds(root / SCHEMA_FILE, text):
        return written.model_copy(update={"note": f"It is out of date. Run: {REFRESH}"})
    if not _holds(root / SETTINGS_FILE, '"$schema"'):
        note = f'For completion, add to settings.json: "$schema": "./{SCHEMA_FILE.name}"'
        return written.model_copy(update={"note": note})
    return written


def _ignore_env_file(repository: Repository) -> Written:
    """Keep the rule beside the file, so that it holds in every clone."""
    written = _create(repository.root, _IGNORE_FILE, f"{ENV_FILE.name}\n")
    if repository.git.maybe("check-ignore", "--quiet", "--no-index", str(ENV_FILE)) is None:
        with (repository.root / _IGNORE_FILE).open("a") as rules:
            rules.write(f"\n{ENV_FILE.name}\n")
        return Written(path=_IGNORE_FILE, action="extended")
    return written


def _create(root: Path, path: Path, text: str, mode: int = 0o666) -> Written:
    try:
        descriptor = os.open(root / path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    except FileExistsError:
        return Written(path=path, action="kept")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
    except OSError:
        (root / path).unlink()  # Or the next `init` would keep half a file.
        raise
    return Written(path=path, action="created")


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and text in path.read_text("utf-8", errors="replace")
