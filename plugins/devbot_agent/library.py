"""What people have written for agents: AGENTS.md, skills, and sub-agents."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml

from devbot.api import AdapterContext, ConfigError, one_line, read_text
from devbot_agent import shelves
from devbot_agent.job import Job
from devbot_agent.workspace import Workspace

GUIDE = "AGENTS.md"

# The sub-agents in .claude/agents name another program's tools.
_IN_A_REPOSITORY = (
    *(".claude/skills", ".agents/skills", ".devbot/skills"),
    *(".agents/agents", ".devbot/agents"),
)
_BUILT_IN = Path(__file__).parent / "prompts/agents"
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)(.*)", re.DOTALL)
_DESCRIPTION_CHARACTERS = 1024


@dataclass(frozen=True)
class Entry:
    """A skill or a sub-agent: a Markdown file with a name and a description in front."""

    name: str
    description: str
    body: str
    file: Path
    tools: tuple[str, ...] | None = None
    """For a sub-agent. With none named, it has those that only read."""

    @classmethod
    def read(cls, file: Path, usual_name: str) -> Self:
        """Read one, or say what is wrong with it."""
        parts = _FRONT_MATTER.match(read_text(file))
        try:
            front: Any = yaml.load(parts[1], yaml.BaseLoader) if parts else None
        except (yaml.YAMLError, RecursionError):
            raise ConfigError(
                f"{file}: its front matter is not valid YAML.",
                "Quote any value with a colon in it.",
            ) from None
        if not parts or not isinstance(front, dict) or not _text(front, "description"):
            raise ConfigError(
                f"{file} has no description.", "Start it with one, between lines of three dashes."
            )

        given = front.get("tools") or ""
        names = re.findall(r"[\w*-]+", given) if isinstance(given, str) else given
        return cls(
            one_line(_text(front, "name") or usual_name, 64),
            one_line(_text(front, "description"), _DESCRIPTION_CHARACTERS),
            parts[2].strip(),
            file,
            tuple(name for name in names if isinstance(name, str)) or None,
        )


@dataclass(frozen=True)
class Library:
    """All that was found. The repository's entries take the place of the user's namesakes."""

    guide: str
    skills: dict[str, Entry]
    agents: dict[str, Entry]

    @classmethod
    def gather(cls, job: Job, warn: Callable[[str], None]) -> Self:
        """Look on the user's shelves, and in the repository unless the job is to judge it."""
        root = job.working_dir.resolve()
        theirs = [] if job.judges else [root / name for name in _IN_A_REPOSITORY]

        def entries(kind: str, pattern: str) -> Iterator[tuple[str, Entry]]:
            for folder in (it for it in (_BUILT_IN, *job.shelves, *theirs) if it.name == kind):
                for file in sorted(folder.glob(pattern)):
                    if not file.is_file() or (folder in theirs and not _stays_in(root, file)):
                        continue
                    try:
                        name = file.parent.name if file.name == "SKILL.md" else file.stem
                        entry = Entry.read(file, name)
                    except ConfigError as error:
                        warn(_left_out(error, root))
                    else:
                        yield entry.name, entry

        return cls(
            guide="" if job.judges else guide_in(root, root, warn),
            skills=dict(entries("skills", "*/SKILL.md")),
            agents=dict(entries("agents", "*.md")),
        )


def guide_in(folder: Path, root: Path, warn: Callable[[str], None]) -> str:
    """Read the AGENTS.md of one of the repository's folders, if it has one."""
    file = folder / GUIDE
    try:
        return read_text(file).strip() if file.is_file() and _stays_in(root, file) else ""
    except ConfigError as error:
        warn(_left_out(error, root))
        return ""


def shelves_of(context: AdapterContext) -> tuple[Path, ...]:
    """Find the user's own folders. In a sandbox, an agent could make one that is missing here."""
    named = shelves(context.env.get("HOME") or os.devnull, str(context.home))
    return tuple(filter(Path.is_dir, map(Path, named)))


def _left_out(error: ConfigError, root: Path) -> str:
    return f"{error.cause.replace(f'{root}/', '')} It was left out. {error.fix}"


def _stays_in(root: Path, file: Path) -> bool:
    return Workspace(root).is_readable(file.resolve())


def _text(front: dict[str, Any], key: str) -> str:
    value = front.get(key)
    return value.strip() if isinstance(value, str) else ""
