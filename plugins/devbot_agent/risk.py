"""How much harm a shell command could do, judged from its words.

This stops a model's slips and plain misuse. It is no boundary, since `make` can do anything that
its Makefile says: the sandbox is the boundary.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from devbot_agent.commands import SHELLS, UNKNOWN, Command, Script, UnreadableError, parse
from devbot_agent.workspace import Workspace

Level = Literal["low", "medium", "high"]

_ALWAYS_HIGH = {
    "acts as another user": "sudo su doas pkexec chroot nsenter",
    "changes the machine": "shutdown reboot halt poweroff systemctl launchctl mount umount fdisk "
    "parted mkfs wipefs crontab iptables useradd userdel passwd",
    "ends processes by name": "pkill killall",
    "reaches another machine": "ssh scp sftp nc ncat socat telnet ftp",
    "acts on a forge or a cloud": "gh glab aws gcloud az kubectl",
    "runs text as a command": "eval",
}
# Each is matched against a command's words, joined by spaces.
_HIGH_USES = {
    "publishes": r"(npm|pnpm|yarn|cargo|poetry|uv|hatch|flit) (un)?publish( |$)|twine upload"
    r"|(docker|podman|gem) push|mvn .*\bdeploy\b|git (push|send-email)( |$)",
    "changes infrastructure": r"(terraform|tofu|pulumi|helm) (apply|destroy|up|(un)?install)",
    "discards work": r"git (reset .*--hard|clean .*(?<= )(-[a-zA-Z]*f|--force)|stash (drop|clear)"
    r"|(checkout|restore) (.* )?(\.|-f|--force)( |$)|branch (.* )?-D|filter-branch|reflog expire)",
    "gets past git's hooks": r"git (.*--no-verify|commit (.* )?-[asqv]*n|.*(?i:core\.hookspath))",
    "changes git's settings": r"git config (.* )?--(global|system) (?!--get|--list|-l)",
    "uploads a file": r"curl (.* )?(-T|--upload-file|(-d|-F|--form|--json|--data\S*) ?(\S*=)?@)"
    r"|wget .*--(post|body)-file|rsync .*\w:",
    "ends every process": r"kill .* (-1|0)$",
}
_INTERPRETERS = SHELLS | {"python", "python3", "node", "perl", "ruby"}
_CHANGES_ALL = (
    *("rm", "rmdir", "mv", "shred", "truncate", "chmod"),
    *("chown", "chgrp", "tee", "touch", "unlink"),
)
_CHANGES_LAST = frozenset({"cp", "ln", "install", "rsync"})
_DEVICES = ("/dev/null", "/dev/stdout", "/dev/stderr")
_SCRATCH = ("/tmp", "/var/tmp")

_READERS = (
    *("cat", "head", "tail", "wc", "ls", "pwd", "echo"),
    *("true", "grep", "stat", "cut", "basename", "dirname", "which"),
)
_READING_GIT = re.compile(r"git (status|diff|log|show|blame|ls-files|rev-parse)( |$)")
# With these a reader writes, runs a program, or follows links and lists to other files.
_NOT_ONLY_READING = re.compile(r"-[a-zA-Z]*[RLf]|--(out|ext|textconv|der|file|no-index|cont)")


@dataclass(frozen=True)
class Risk:
    """A command's rank."""

    level: Level
    reason: str = ""
    """For `high`, what the command does."""
    script: Script = field(default_factory=Script)
    names: tuple[str, ...] = ()
    """The paths that its words may stand for, as the repository names them."""
    changes: tuple[str, ...] = ()
    """Those that it plainly changes."""


def assess(text: str, workspace: Workspace) -> Risk:
    """Rank a script. `low` only reads the workspace. What cannot be followed is `high`."""
    try:
        script = parse(text)
    except UnreadableError:
        return Risk("high", "it cannot be read as a shell command, so it cannot be judged")

    danger = next(_dangers(script, workspace), None)
    only_reads = (
        script.is_plain
        and set(script.written) <= set(_DEVICES)
        and all(_only_reads(command) for command in script.commands)
        and all(_is_inside(word, workspace) for word in _operands(script))
    )
    changed = [*script.written, *(it for each in script.commands for it in _changed_by(each))]
    return Risk(
        "high" if danger else "low" if only_reads else "medium",
        f"it {danger}" if danger else "",
        script,
        _named(_operands(script), workspace),
        _named(changed, workspace),
    )


def normal_form(command: Command) -> str:
    """Spell a command without its program's folder, and without git's options."""
    rest = list(command.words[1:])
    while command.program == "git" and rest and rest[0].startswith("-"):
        del rest[: 2 if rest[0] in ("-C", "-c", "--git-dir", "--work-tree") else 1]
    return " ".join([command.program, *rest])


def _dangers(script: Script, workspace: Workspace) -> Iterator[str]:
    # A relative path may start from any folder that the script has entered.
    folders = [str(workspace.root)]
    for command in script.commands:
        if command.program in ("cd", "pushd"):
            target = next((word for word in command.words[1:] if word[:2] != "--"), "~")
            is_known = not target.startswith(("~", "-"))
            folders.append(str(Path(folders[-1], target)) if is_known else f"/{UNKNOWN}")
        yield from _dangers_of(command)
        for target in _changed_by(command):
            yield from _dangers_at(target, folders, workspace, command.program == "rm")
    for target in script.written:
        yield from _dangers_at(target, folders, workspace, removes=False)


def _dangers_of(command: Command) -> Iterator[str]:
    program, rest = command.program, command.words[1:]
    if re.search(rf"[{UNKNOWN}*?{{]", program) or normal_form(command).startswith(f"git {UNKNOWN}"):
        yield "runs a program that is not named outright"
    for danger, programs in _ALWAYS_HIGH.items():
        if program.partition(".")[0] in programs.split() and not program.endswith((".sh", ".py")):
            yield danger
    # What is inside one word, such as a commit's message, is no option.
    joined = Command(tuple(re.sub(r"\s", "_", word) for word in command.words))
    for danger, pattern in _HIGH_USES.items():
        if re.match(pattern, normal_form(joined)) or re.match(pattern, joined.text):
            yield danger

    # With no script of its own to run, an interpreter runs its input.
    reads_script = "-s" in rest or all(word.startswith("-") for word in rest)
    is_fed = command.is_piped or (program in SHELLS and "--version" not in rest)
    if program in _INTERPRETERS and reads_script and is_fed:
        yield "runs whatever it is fed"
    if program in (*SHELLS, "source") and rest[:1] == (UNKNOWN,):
        yield "runs whatever it is fed"


def _changed_by(command: Command) -> list[str]:
    program, rest = command.program, command.words[1:]
    operands = [word for word in rest if not word.startswith("-")]
    if program in _CHANGES_ALL:
        return operands
    if program in _CHANGES_LAST:
        return operands[-1:]
    if program == "dd":
        return [word[3:] for word in rest if word.startswith("of=")]
    if program == "sed" and any(re.match(r"-[a-zA-Z]*i|--in-place", word) for word in rest):
        return operands[-1:]
    return [f"{operands[0]}/found"] if program == "find" and "-delete" in rest and operands else []


def _dangers_at(
    target: str, folders: list[str], workspace: Workspace, removes: bool
) -> Iterator[str]:
    if target in _DEVICES:
        return
    for path in {str(Path(folder, target)) for folder in folders}:
        if UNKNOWN in path or target.startswith("~") or re.search(r"\{.*[/~.]{1}.*\}", target):
            yield "changes files at a path that is not spelled out"
            continue
        real = workspace.resolve(path)
        whole = real.parent if real.name in ("*", ".*") else real
        if not real.is_relative_to(workspace.root):
            is_scratch = any(Path(each).resolve() in whole.parents for each in _SCRATCH)
            if not is_scratch or workspace.root.is_relative_to(whole):
                yield f"changes {target}, which is outside the workspace"
        elif workspace.is_guarded(real):
            yield f"changes {target}, which is git's own or holds credentials"
        elif removes and whole == workspace.root:
            yield "deletes the whole workspace"


def _only_reads(command: Command) -> bool:
    is_reader = command.words[0] in _READERS or _READING_GIT.match(command.text)
    return bool(is_reader) and not any(map(_NOT_ONLY_READING.match, command.words[1:]))


def _is_inside(word: str, workspace: Workspace) -> bool:
    # A glob could match a link that leads out.
    is_literal = not re.search(r"[*?\[{]|^~", word)
    return is_literal and workspace.is_readable(workspace.resolve(word))


def _operands(script: Script) -> list[str]:
    words = [word for command in script.commands for word in command.words[1:]]
    return [*script.read, *(w.partition("=")[2] if w.startswith("-") else w for w in words)]


def _named(words: list[str], workspace: Workspace) -> tuple[str, ...]:
    real = [workspace.resolve(word) for word in words if word and UNKNOWN not in word]
    # Path.is_dir raises on a word that is too long to be a name.
    return tuple(workspace.name_of(it) + "/" * os.path.isdir(it) for it in real)  # noqa: PTH112
