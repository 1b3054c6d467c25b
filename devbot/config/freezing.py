"""Copying all that judges the agent to where its edits cannot reach."""

import ast
import io
import json
import os
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path

from devbot.config.configuration import Configuration, Sources
from devbot.config.settings import SETTINGS_FILE, Settings
from devbot.core import limits
from devbot.core.errors import ConfigError

_SOURCES_ENTRY = "devbot-sources.json"


def freeze(live: Configuration, home: Path) -> bytes:
    """Archive the settings, prompts and plugins under their absolute paths. No env file is."""
    archive, size = io.BytesIO(), 0
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as zipped:
        zipped.writestr(_SOURCES_ENTRY, live.sources.model_dump_json())
        for path in needed_files(live, home):
            size += path.stat().st_size
            if size > limits.FROZEN_CONFIG_BYTES:
                raise ConfigError(
                    f"The plugins and prompts are over the limit of 32 MiB, at {path}.",
                    "Install large packages into a folder that pipeline.pluginPaths names.",
                )
            zipped.write(path)
    return archive.getvalue()


def thaw(archive: bytes, folder: Path) -> Configuration:
    """Unpack an archive over whatever `folder` held, and read the configuration from it."""
    shutil.rmtree(folder, ignore_errors=True)
    with zipfile.ZipFile(io.BytesIO(archive)) as zipped:
        for entry in zipped.infolist():
            Path(zipped.extract(entry, folder)).chmod(entry.external_attr >> 16 & 0o700 | 0o600)
    return Configuration.read(
        Sources.model_validate_json((folder / _SOURCES_ENTRY).read_bytes()), folder
    )


def frozen_settings(archive: bytes) -> Settings:
    """Read an archive's settings, and unpack nothing."""
    with zipfile.ZipFile(io.BytesIO(archive)) as zipped:
        root = Sources.model_validate_json(zipped.read(_SOURCES_ENTRY)).root
        name = str((root / SETTINGS_FILE).relative_to("/"))
        text = zipped.read(name).decode("utf-8-sig") if name in zipped.namelist() else "{}"
    return Settings.model_validate(json.loads(text))


def needed_files(live: Configuration, home: Path) -> Iterator[Path]:
    """Yield each file that is named, and those that the plugins import from beside them."""
    root, pipeline = live.sources.root, live.pipeline
    installed = [
        live.locate(folder) for folder in pipeline.plugin_paths if live.is_installed(folder)
    ]
    prompts = pipeline.prompts
    pending = [
        root / SETTINGS_FILE,
        *([live.file] if live.file else []),
        *([root / ".devbot"] if (root / ".devbot").resolve() != home else []),
        *(live.locate(path, root) for _, path in live.settings.prompts if path),
        *(live.locate(path) for path in prompts if os.path.isfile(live.locate(path))),  # noqa: PTH113
        *(live.locate(plugin) for plugin in (*pipeline.plugins, *pipeline.plugin_paths)),
        *(found for name in pipeline.plugins for found in _modules(name, [live.start])),
    ]

    seen: set[Path] = set()
    while pending:
        path = pending.pop()
        if path in seen or path in installed or _is_left_out(path):
            continue
        seen.add(path)
        if path.is_dir():
            if not any(path.resolve() == parent.resolve() for parent in path.parents):
                pending += path.iterdir()
        elif path.is_file():
            yield path
            for name in _imports(path):
                pending += _modules(name, [path.parent, live.start])


def _is_left_out(path: Path) -> bool:
    is_env = path.name == ".env" or path.name.startswith(".env.") or path.suffix == ".pem"
    return is_env or path.name in ("__pycache__", ".git", ".venv", "node_modules")


def _modules(name: str, folders: list[Path]) -> list[Path]:
    top = name.partition(".")[0]
    if not top.isidentifier():
        return []
    files = [folder / f"{top}.py" for folder in folders]
    return files + [folder / top for folder in folders if any((folder / top).glob("**/*.py"))]


def _imports(path: Path) -> Iterator[str]:
    try:
        nodes = ast.walk(ast.parse(path.read_bytes())) if path.suffix == ".py" else iter(())
    except (SyntaxError, ValueError):
        return  # Importing it will say where it is broken.
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
        elif isinstance(node, ast.Import | ast.ImportFrom):
            yield from (alias.name for alias in node.names)
