"""The files that steps keep as evidence."""

from __future__ import annotations

import builtins
import mimetypes
import re
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

from devbot.core import limits
from devbot.core.artifact import Artifact, ArtifactKind
from devbot.core.errors import DevbotError, NotFoundError
from devbot.core.events import ArtifactAdded, StepStarted
from devbot.core.text import plain
from devbot.pipeline.run import Run

_KEY = re.compile(r"[^\s/()<>\[\]]{1,100}")
_TEXT_TYPES = re.compile(r"text/.*|application/(.*\+)?(json|xml|yaml|x-ndjson|toml)")
_KNOWN_TYPES = {
    ".md": "text/markdown",
    ".webp": "image/webp",
    **dict.fromkeys((".log", ".mmd", ".yaml", ".yml", ".toml", ".jsonl", ".diff"), "text/plain"),
}


class Artifacts:
    """A run's snapshots of files, as one step sees them."""

    def __init__(self, run: Run, step: str) -> None:
        self._run, self._step = run, step

    def add_file(
        self,
        *,
        key: str,
        path: str | Path,
        title: str | None = None,
        kind: ArtifactKind = "report",
        media_type: str | None = None,
        inputs: Iterable[str | Artifact] = (),
    ) -> Artifact | None:
        """Keep a file of the worktree or the output directory. A failure is a warning and None."""
        try:
            file = self._confined(Path(path))
            media_type = media_type or _type_of(file)
            with self._run.journal.lock:  # Or two lanes' artifacts would get the same number.
                return self._add(key, file, title or key, kind, media_type, inputs)
        except DevbotError as error:
            problem = error.cause
        except ValidationError as error:
            problem = f"{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}."
        except OSError as error:
            problem = f"{path}: {error.strerror}."
        self._run.warn(f"The artifact '{key}' was not kept: {problem}", self._step)
        return None

    def list(self) -> builtins.list[Artifact]:
        """Return every snapshot, oldest first."""
        return [added.artifact for added in self._run.history.all(ArtifactAdded)]

    def latest(self, key: str) -> Artifact | None:
        """Return the newest snapshot of a key."""
        return next((each for each in reversed(self.list()) if each.key == key), None)

    def read_bytes(self, artifact_id: str) -> bytes:
        """Return a snapshot's content, less any secret that has been found since it was taken."""
        artifact = self._get(artifact_id)
        content = self._run.journal.store.get(artifact.sha256)
        return self._redacted(content, artifact.file_name, artifact.media_type)

    def read_text(self, artifact_id: str) -> str:
        """Return a snapshot's content as text."""
        return self.read_bytes(artifact_id).decode(errors="replace")

    def provenance(self, artifact_id: str) -> builtins.list[Artifact]:
        """Return a snapshot, and then all that it was made from, nearest first."""
        found = [self._get(artifact_id)]
        for artifact in found:
            found += [each for each in map(self._get, artifact.inputs) if each not in found]
        return found

    def _get(self, artifact_id: str) -> Artifact:
        for artifact in self.list():
            if artifact.id == artifact_id:
                return artifact
        raise NotFoundError(f"This run has no artifact with the id '{artifact_id}'.")

    def _redacted(self, content: bytes, name: str, media_type: str) -> bytes:
        secrets = self._run.secrets
        if is_text(media_type):
            return secrets.redact(plain(content.decode("utf-8-sig", errors="replace"))).encode()
        if secrets.redact_bytes(content) != content:
            raise DevbotError(f"{name} holds a credential, and is not text to be redacted.")
        return content

    def _confined(self, path: Path) -> Path:
        roots = (self._run.workdir.path.resolve(), self._run.output_dir.resolve())
        file = (roots[0] / path).resolve()
        if not any(file.is_relative_to(root) for root in roots):
            raise DevbotError(f"{path} leads outside the worktree and the output directory.")
        is_the_agents = (roots[0] / path).is_relative_to(roots[0]) and ".." not in path.parts
        if is_the_agents and not file.is_relative_to(roots[0]):
            raise DevbotError(f"{path} is a link out of the worktree.")
        if not file.is_file():
            raise DevbotError(f"{path} is not a file.")
        if file.stat().st_size > limits.ARTIFACT_BYTES:
            raise DevbotError(f"{path} is over the limit of 32 MiB.")
        return file

    def _add(
        self,
        key: str,
        file: Path,
        title: str,
        kind: ArtifactKind,
        media_type: str,
        inputs: Iterable[str | Artifact],
    ) -> Artifact:
        run, kept = self._run, self.list()
        if not _KEY.fullmatch(key):
            raise DevbotError("a key is 1 to 100 characters, with no space, slash or bracket.")
        if len(kept) >= limits.RUN_ARTIFACTS:
            raise DevbotError(f"a run keeps at most {limits.RUN_ARTIFACTS}.")

        content = self._redacted(file.read_bytes(), file.name, media_type)
        artifact = Artifact(
            id=f"{run.journal.run_id}/{len(kept) + 1}",
            key=key,
            title=title,
            kind=kind,
            media_type=media_type,
            file_name=file.name,
            size=len(content),
            sha256=run.journal.store.put(content),
            run_id=run.journal.run_id,
            step=self._step,
            execution=len(run.history.all(StepStarted)),
            commit=run.workdir.snapshot().head,
            inputs=tuple(self._get(getattr(each, "id", str(each))).id for each in inputs),
        )
        run.record(ArtifactAdded(artifact=artifact))
        return self.list()[-1]


def is_text(media_type: str) -> bool:
    """Say whether content of this type can be shown as text."""
    return bool(_TEXT_TYPES.fullmatch(media_type.partition(";")[0].strip().lower()))


def _type_of(file: Path) -> str:
    known = _KNOWN_TYPES.get(file.suffix.lower()) or mimetypes.guess_type(file.name)[0]
    return known or "application/octet-stream"
