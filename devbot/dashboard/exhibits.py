"""A run's artifacts: where each came from, and how it may safely be shown."""

from typing import Literal
from urllib.parse import quote

from fastapi import Response

from devbot.core import events
from devbot.core.artifact import Artifact
from devbot.core.errors import NotFoundError
from devbot.core.history import History
from devbot.pipeline.artifacts import is_text

Preview = Literal["image", "markdown", "text", "download"]

# Formats that hold pixels and nothing else. SVG can hold a script.
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_ACTIVE = ("text/html", "application/xhtml+xml", "image/svg+xml")


class Exhibit(Artifact):
    """An artifact, in its place in the run."""

    number: int
    attempt: int
    preview: Preview
    made_from: tuple[int, ...]
    """The numbers of its inputs."""
    is_latest: bool = True
    """Whether no later snapshot has its key."""
    url: str | None = None
    """Where it was uploaded for reviewers."""


def exhibits_of(run: History) -> list[Exhibit]:
    """Return a run's artifacts, oldest first."""
    urls = {each.artifact_id: each.url for each in run.all(events.ArtifactUploaded)}
    kept = [each.artifact for each in run.all(events.ArtifactAdded)]
    numbers = {each.id: number for number, each in enumerate(kept, 1)}
    latest = {each.key: each.id for each in kept}
    starts = [each.seq for each in run.all(events.AttemptStarted)]
    return [
        Exhibit(
            **dict(artifact),
            number=numbers[artifact.id],
            attempt=sum(start < added.seq for start in starts),
            preview=_preview(artifact),
            made_from=tuple(numbers[each] for each in artifact.inputs if each in numbers),
            is_latest=latest[artifact.key] == artifact.id,
            url=urls.get(artifact.id),
        )
        for added, artifact in zip(run.all(events.ArtifactAdded), kept, strict=True)
    ]


def exhibit_numbered(run: History, number: int) -> Exhibit:
    """Return one artifact."""
    if found := [each for each in exhibits_of(run) if each.number == number]:
        return found[0]
    raise NotFoundError(f"Run {run.started.run_id} has no artifact {number}.")


def served(exhibit: Exhibit, content: bytes) -> Response:
    """Send an image as one, and anything else as a download that no browser will open."""
    is_image = exhibit.preview == "image"
    name = quote(exhibit.file_name, safe="")
    headers = {
        "Content-Disposition": f"{'inline' if is_image else 'attachment'}; filename*=UTF-8''{name}",
        "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'; sandbox",
    }
    kind = _bare_type(exhibit) if is_image else "application/octet-stream"
    return Response(content, media_type=kind, headers=headers)


def _preview(artifact: Artifact) -> Preview:
    kind = _bare_type(artifact)
    if kind in _IMAGES:
        return "image"
    if kind in _ACTIVE or not is_text(kind):
        return "download"
    return "markdown" if kind == "text/markdown" else "text"


def _bare_type(artifact: Artifact) -> str:
    return artifact.media_type.partition(";")[0].strip().lower()
