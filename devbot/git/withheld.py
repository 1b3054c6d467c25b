"""New files that devbot never commits."""

import re
from pathlib import Path, PurePosixPath

from devbot.process.files import plain_file, within

_ENV_FILE = re.compile(r"\.env(\..+)?|.+\.env")
_SAMPLE = re.compile(r"(^|[._-])(example|sample|template|dist|defaults?)([._-]|$)")
_KEY_FILE = re.compile(r"id_(rsa|dsa|ecdsa|ed25519)(_sk)?|.+\.(p12|pfx|ppk)")
_KEY_START = re.compile(rb"^-----BEGIN [A-Z ]*PRIVATE KEY", re.MULTILINE)


def why_withheld(root: Path, path: str) -> str | None:
    """Say what a new file is, if that keeps it out of commits."""
    name, file = PurePosixPath(path).name.lower(), within(root, path)
    if _ENV_FILE.fullmatch(name) and not _SAMPLE.search(name):
        return "an env file"
    if path.startswith(".devbot/") or path == "implementation-summary.md":
        return "one of devbot's own files"
    if not file or file.is_symlink():
        return None
    if file.is_dir():
        return None if _is_submodule(root, path) else "a repository of its own"
    if _KEY_FILE.fullmatch(name) or (file.is_file() and _starts_with_key(file)):
        return "a private key"
    return None


def _is_submodule(root: Path, path: str) -> bool:
    declared = plain_file(root, ".gitmodules")
    lines = declared.read_text(errors="replace").splitlines() if declared else []
    return f"path = {path}" in map(str.strip, lines)


def _starts_with_key(file: Path) -> bool:
    # Source that quotes a key is the agent's work. A key file has one at its top.
    with file.open("rb") as content:
        return bool(_KEY_START.match(content.read(256).lstrip()))
