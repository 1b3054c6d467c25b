"""The one comment in which a pull request shows its evidence: the gates, then artifacts."""

import html
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import PurePath

from pydantic import ValidationError

from devbot.api import Artifact, Context, DevbotError, Forge, PullRequest, Verdict, limits
from devbot.config.settings import Selection
from devbot.core.errors import LeaseLostError
from devbot.core.events import ArtifactUploaded
from devbot.core.markup import defuse, fenced, fenced_lines, inline, quoted
from devbot.core.text import listed, one_line
from devbot.git.uploader import BRANCH, BranchUploader
from devbot.pipeline.artifacts import is_text
from devbot.pipeline.comments import Conversation
from devbot.pipeline.importing import described
from devbot.services.retry import patiently
from devbot.steps.table import evidence_table

# A code span is matched first, so that a link inside one stays text.
_ARTIFACT_LINK = re.compile(
    r"(`+)[^`]+\1|(?P<opening>\]\(\s*|^ {0,3}\[[^\]]+\]:\s*)artifact:(?P<key>[^\s()<>]+)"
)
_HEADING = re.compile(r"^#{1,6}(?= )")
_SECTION_LEVEL = 4
_LANGUAGES = {".json": "json", ".diff": "diff", ".patch": "diff", ".mmd": "mermaid"}
_ROOM_FOR_MARKER = 100
_MOST_NOTES = 10


@dataclass(frozen=True)
class _Section:
    title: str
    markdown: str


def publish_evidence(ctx: Context, forge: Forge, pull_request: PullRequest) -> None:
    """Post or edit the comment. Nothing that goes wrong with an artifact fails the run."""
    publish = ctx.run.configuration.pipeline.artifacts.publish
    selections = publish.select if publish else ()
    if not selections and not ctx.run.pipeline.gates:
        return
    body = _Comment(ctx, forge.max_body_length - _ROOM_FOR_MARKER).markdown(selections)
    if ctx.run.policy.allows("comment", on="pull_request", body=body):
        topic = f"evidence/{pull_request.number}"
        Conversation.of(forge, pull_request).keep(topic, body, ctx.run.journal)


class _Comment:
    def __init__(self, ctx: Context, limit: int) -> None:
        self._ctx, self._limit = ctx, limit
        self._commit = ctx.run.worktree.settled
        self._notes: list[str] = []
        self._dropped: list[str] = []
        # An upload that failed is not tried again for each link to it.
        self._url = cache(self._uploaded)

    def markdown(self, selections: tuple[Selection, ...]) -> str:
        sections = [section for each in selections if (section := self._section(each))]
        table = evidence_table(self._ctx) if self._ctx.run.pipeline.gates else ""
        while len(body := self._joined(table, sections)) > self._limit and sections:
            # The largest goes, so that one long log does not cost all that follows it.
            largest = max(sections, key=lambda section: len(section.markdown))
            sections.remove(largest)
            self._dropped.append(largest.title)

        for note in self._all_notes():
            self._ctx.warn(note)
        return body

    def _joined(self, table: str, sections: list[_Section]) -> str:
        notes = [inline(note) for note in self._all_notes()]
        if len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES:] = [f"And {len(notes) - _MOST_NOTES} more."]
        parts = [
            f"### Evidence for {self._commit[:10]}",
            table,
            "\n>\n".join(f"> ⚠️ {note}" for note in notes),
            *(section.markdown for section in sections),
        ]
        return self._ctx.run.secrets.redact("\n\n".join(filter(None, parts)))

    def _all_notes(self) -> list[str]:
        dropped = f"Left out of the evidence, to fit one comment: {listed(self._dropped)}."
        return [*([dropped] if self._dropped else []), *dict.fromkeys(self._notes)]

    def _section(self, selection: Selection) -> _Section | None:
        if not (artifact := self._latest(selection.key)):
            return None
        title, how = artifact.title, selection.presentation
        if artifact.commit and artifact.commit != self._commit:
            title += f" (made at {artifact.commit[:10]})"

        if how in ("inline", "collapsed") and is_text(artifact.media_type):
            text = self._ctx.artifacts.read_text(artifact.id)
            if len(text) > 2 * self._limit:
                # It cannot fit, and megabytes of Markdown are slow to parse.
                self._dropped.append(title)
                return None
            if verdict := _verdict_in(artifact, text):
                title += ": ✅ approved" if verdict.approved else ": ❌ not approved"
            content = self._prose(verdict.markdown) if verdict else self._text(artifact, text)
        elif not (url := self._url(artifact)):
            return None
        elif how == "link" or not artifact.media_type.startswith("image/"):
            about = f"{inline(artifact.file_name)}, {_size(artifact.size)}"
            return _Section(title, f"📎 **[{_title(title)}](<{url}>)** ({about})")
        else:
            content = f"![{inline(title)}](<{url}>)"

        content = content or "*Empty.*"
        if how == "collapsed":
            opening = f"<details><summary><b>{_html_title(title)}</b></summary>"
            return _Section(title, f"{opening}\n\n{content}\n\n</details>")
        return _Section(title, f"{'#' * _SECTION_LEVEL} {_title(title)}\n\n{content}")

    def _text(self, artifact: Artifact, text: str) -> str:
        if not text.strip():
            return ""
        if artifact.media_type.startswith("text/markdown"):
            return self._prose(text)
        return fenced(text, _LANGUAGES.get(PurePath(artifact.file_name).suffix, "text"))

    def _prose(self, markdown: str) -> str:
        """Quote Markdown, with its `artifact:` links resolved and its headings below ours."""
        lines = quoted(markdown).split("\n")
        prose = sorted(set(range(len(lines))) - fenced_lines(lines))
        levels = [len(marks[0]) for n in prose if (marks := _HEADING.match(lines[n]))]
        deeper = "#" * (_SECTION_LEVEL + 1 - min(levels, default=0))

        for number in prose:
            line = _HEADING.sub(lambda marks: (marks[0] + deeper)[:6], lines[number])
            lines[number] = _ARTIFACT_LINK.sub(self._linked, line)
        return "\n".join(lines)

    def _linked(self, link: re.Match[str]) -> str:
        artifact = self._latest(link["key"]) if link["key"] else None
        url = self._url(artifact) if artifact else None
        return f"{link['opening']}<{url}>" if url else link[0]

    def _latest(self, key: str) -> Artifact | None:
        if not (artifact := self._ctx.artifacts.latest(key)):
            self._notes.append(f"The artifact '{key}' is missing: no step made it.")
        return artifact

    def _uploaded(self, artifact: Artifact) -> str | None:
        run = self._ctx.run
        for uploaded in run.history.all(ArtifactUploaded):
            if uploaded.artifact_id == artifact.id:
                return uploaded.url
        try:
            url = self._upload(artifact)
        except LeaseLostError:
            raise
        except Exception as error:
            cause = error.cause if isinstance(error, DevbotError) else described(error)
            self._notes.append(f"The artifact '{artifact.key}' could not be uploaded: {cause}")
            return None
        run.record(ArtifactUploaded(artifact_id=artifact.id, url=url))
        return url

    def _upload(self, artifact: Artifact) -> str:
        run = self._ctx.run
        if not run.uploader:
            raise DevbotError("it needs an uploader, and none is configured.")
        is_a_push = isinstance(run.uploader, BranchUploader)
        if is_a_push and not run.policy.allows("push", branch=BRANCH, commit=None):
            raise DevbotError("the push was vetoed.")

        content = self._ctx.artifacts.read_bytes(artifact.id)
        url = patiently(partial(run.uploader.upload, artifact, content))
        if not isinstance(url, str) or "://" not in url:
            raise DevbotError("the uploader returned no URL.")
        if run.secrets.redact(url) != url:
            raise DevbotError("its URL holds a credential.")
        return re.sub(r"[\s<>\\|]", lambda unsafe: f"%{ord(unsafe[0]):02X}", url)


def _verdict_in(artifact: Artifact, text: str) -> Verdict | None:
    with suppress(ValidationError):
        return Verdict.model_validate_json(text) if artifact.kind == "verification" else None
    return None


def _title(title: str) -> str:
    """Write a title as Markdown that reads literally, but for `code`."""
    return re.sub(r"\\`(.+?)\\`", r"<code>\1</code>", inline(title))


def _html_title(title: str) -> str:
    """Write it as HTML, since Markdown is not read inside `<summary>`."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(defuse(one_line(title))))


def _size(count: int) -> str:
    if count < limits.KIB:
        return f"{count} B"
    if count < limits.MIB:
        return f"{count / limits.KIB:.0f} KiB"
    return f"{count / limits.MIB:.1f} MiB"
