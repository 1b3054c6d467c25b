"""Cutting long output, and reading what was cut."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from devbot_agent.bench import Bench
from devbot_agent.job import Job
from devbot_agent.workspace import ToolError

NAME = re.compile(r"output-[0-9a-f]{8}")

_MOST_CHARACTERS = 24_000
_NOTICE_CHARACTERS = 400


def room_in(job: Job) -> int:
    """Return how many characters one result may have: in a small window, about an eighth of it."""
    windows = [each.context_window for each in job.models if each.context_window]
    return min([_MOST_CHARACTERS, *(window // 2 for window in windows)])


@dataclass(frozen=True)
class Overflow:
    """`read_output`, and what feeds it."""

    bench: Bench

    def fitted(self, text: str) -> str:
        """Return `text`, or its start and its end with the whole of it saved."""
        if len(text) <= room_in(self.bench.job):
            return text
        file = self.bench.session.output()
        file.write_bytes(text.encode())
        return self.excerpt(file)

    def excerpt(self, file: Path) -> str:
        """Return a saved output, cut if need be. One that is returned whole is not kept."""
        size, half = file.stat().st_size, self._room // 2
        if size <= 2 * half:
            text = self._slice(file, 0, size)
            file.unlink()
            return text
        way = f'read_output(name="{file.name}", offset={half})'
        notice = f"\n[{size - 2 * half:,} bytes are left out. To read them: {way}]\n"
        return self._slice(file, 0, half) + notice + self._slice(file, size - half, size)

    def read_output(self, name: str, offset: Annotated[int, Field(ge=0)] = 0) -> str:
        """Read part of a result that was too long to be shown whole.

        Args:
            name: As the cut result gave it.
            offset: The byte to start at.
        """
        file = self.bench.session.output(name) if NAME.fullmatch(name) else None
        if not file or file.is_symlink() or not file.is_file():
            raise ToolError(f"There is no saved output called {name}.")
        size, end = file.stat().st_size, offset + self._room
        more = f"\n[It has {size:,} bytes. Read on with offset={end}.]" if end < size else ""
        return self._slice(file, min(offset, size), end) + more

    @property
    def _room(self) -> int:
        return room_in(self.bench.job) - _NOTICE_CHARACTERS

    def _slice(self, file: Path, start: int, end: int) -> str:
        """Read some bytes. A credential that straddles an edge is blanked out too."""
        secrets = self.bench.around.secrets
        before = min(start, secrets.longest)
        with file.open("rb") as stream:
            stream.seek(start - before)
            wider = stream.read(before + end - start + secrets.longest)
        inner = secrets.redact_bytes(wider[before : before + end - start])
        whole = secrets.redact_bytes(wider)
        return (inner if inner in whole else whole).decode(errors="replace")
