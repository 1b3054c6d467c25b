"""What a sandbox shows of the user's git: objects, hooks and settings, and no credential."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from devbot.core.errors import DevbotError
from devbot.core.secrets import Secrets
from devbot.git.checkout import config_entry, holds_credential, lfs_store
from devbot.git.command import Git, unlocated
from devbot.git.repository import Repository
from devbot.process.sandbox.places import Places

_ALTERNATES_DEPTH = 6
"""As far as git follows them."""

# There is no key inside, so a commit that asked for a signature would fail.
_NOT_SHOWN = re.compile(r"(credential|include|includeif|sendemail)\..*|.*\.gpgsign")
_NAMES_A_FILE = re.compile(
    r"include(if\..*)?\.path|user\.signingkey|http\.(.*\.)?(cookiefile|sslkey)"
)
_FILE_OPTION = re.compile(r"""(?:--file|(?<!\S)-i|IdentityFile)[= ]\s*["']?([~/][^\s"']*)""")


@dataclass(frozen=True)
class Exposure:
    """git's part of a sandbox's rules."""

    read: list[Path] = field(default_factory=list)
    hidden: list[Path] = field(default_factory=list)
    stand_ins: dict[Path, bytes] = field(default_factory=dict, repr=False)


def of_repository(repository: Repository) -> Exposure:
    """Hide the user's git directory, but for what a worktree borrows from it."""
    theirs = repository.git_dir
    borrowed = [*_object_folders(theirs / "objects"), lfs_store(repository) / "objects"]
    return Exposure(read=[*borrowed, theirs / "hooks"], hidden=[theirs])


def of_folder(root: Path, places: Places) -> Exposure:
    """With `--no-git`, hide the settings of the checkout that holds the folder."""
    with suppress(DevbotError):
        theirs = Repository.find(root, places.env).git_dir
        return Exposure(hidden=[theirs / "config", *theirs.glob("modules/*/config")])
    return Exposure()


def of_settings(root: Path, places: Places, secrets: Secrets) -> Exposure:
    """Put the user's and the system's settings in one file, less all that signs in or signs."""
    usual = places.at_home(".gitconfig", ".config/git/config")
    stand_ins = dict.fromkeys([*usual, *places.named("GIT_CONFIG_GLOBAL")], b"")
    shown, hidden = "", []
    for scope, origin, key, value in _settings(root, places):
        if _NAMES_A_FILE.fullmatch(key) and value:
            hidden.append(places.path(value) if value[0] == "~" else origin.parent / value)
        elif key == "core.sshcommand" or key.startswith("credential."):
            hidden += map(places.path, _FILE_OPTION.findall(value))
        if scope in ("system", "global"):
            stand_ins[origin] = b""
            if not (_NOT_SHOWN.fullmatch(key) or holds_credential(key, value, secrets)):
                shown += config_entry(key, value)
    hidden += map(places.path, _FILE_OPTION.findall(places.env.get("GIT_SSH_COMMAND", "")))

    in_force = (places.named("GIT_CONFIG_GLOBAL") or usual)[0]
    stand_ins[in_force] = os.fsencode(shown)
    return Exposure(hidden=[each for each in hidden if os.path.isfile(each)], stand_ins=stand_ins)  # noqa: PTH113


def is_tracked(root: Path, file: Path, env: Mapping[str, str]) -> bool:
    """Say whether a file comes with the repository, as itself or through a link or a submodule."""
    with suppress(DevbotError):
        tracked = Git(root, unlocated(env)).fields("ls-files", "-z", "--", file.parts[0])
        return any(map(file.is_relative_to, tracked))
    return False


def _settings(root: Path, places: Places) -> Iterator[tuple[str, Path, str, str]]:
    fields: list[str] = []
    with suppress(DevbotError):  # `--no-git` needs no git.
        git = Git(root, unlocated(places.env))
        fields = git.fields("config", "--list", "--show-scope", "--show-origin", "-z")
    for scope, origin, entry in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        key, has_value, value = entry.partition("\n")
        if origin.startswith("file:"):
            yield scope, root / origin.removeprefix("file:"), key, value if has_value else "true"


def _object_folders(objects: Path, depth: int = 0) -> Iterator[Path]:
    yield objects
    listing = objects / "info/alternates"
    if depth < _ALTERNATES_DEPTH and listing.is_file():
        for line in os.fsdecode(listing.read_bytes()).splitlines():
            if line and not line.startswith("#"):
                yield from _object_folders(objects / line, depth + 1)
