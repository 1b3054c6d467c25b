"""Passing a call's terms and keys to the agent's process, through the run's state folder."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from devbot.api import Usage
from devbot_agent.job import Job


@dataclass(frozen=True)
class Handover:
    """One call's files. The id is random, so that no earlier call can have put a link there."""

    folder: Path
    id: str

    def offer(self, job: Job, keys: dict[str, str]) -> BinaryIO:
        """Leave the terms in a file, and the keys in a pipe that lasts while the result is open.

        The keys are then in no environment, on no command line and on no disk.
        """
        self._file("job").touch(mode=0o600, exist_ok=False)
        self._file("job").write_text(job.model_dump_json(), "utf-8")
        os.mkfifo(self._file("keys"), 0o600)
        pipe = self._file("keys").open("r+b", buffering=0)
        pipe.write(json.dumps(keys).encode() + b"\n")
        return pipe

    def take(self) -> tuple[Job, dict[str, str]]:
        """Read what was offered, and leave none of it for the agent's commands to find."""
        job = Job.model_validate_json(self._file("job").read_bytes())
        with self._file("keys").open("rb") as pipe:
            keys = json.loads(pipe.readline())
        self.clear()
        return job, keys

    def note_spending(self, usage: Usage) -> None:
        """Keep what the call has used, in case devbot is killed before it can journal that."""
        self._file("spent").write_text(usage.model_dump_json())

    def take_unreported(self) -> Usage:
        """Return what earlier calls used and devbot never heard of. It is now this call's."""
        found, files = [], list(self.folder.glob("*.spent"))
        for file in files:
            with suppress(OSError, ValueError):
                usage = Usage.model_validate_json(file.read_bytes())
                found += [usage] if all((figure or 0) >= 0 for _, figure in usage) else []
        self.note_spending(total := Usage.total(found))
        for file in files:
            file.unlink()
        return total

    def clear(self) -> None:
        """Remove the call's files."""
        for kind in ("job", "keys", "spent"):
            with suppress(OSError):
                self._file(kind).unlink()

    def _file(self, kind: str) -> Path:
        return self.folder / f"{self.id}.{kind}"
