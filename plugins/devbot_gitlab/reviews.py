"""A merge request's notes as remarks. GitLab keeps no reviews, only notes that tell of them."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from devbot.api import PullRequest, Remark
from devbot_gitlab.client import read, read_all
from devbot_gitlab.project import Project
from devbot_gitlab.quick_actions import inert
from devbot_gitlab.replies import Discussion, Note, Position

_REQUESTED = "requested changes"
_APPROVED = "approved this merge request"
# One request posts a review's summary as a note, and then records its verdict.
_SUMMARY_LEAD = timedelta(seconds=10)


def read_remarks(project: Project, pull: PullRequest) -> list[Remark]:
    """Read all that was said, oldest first."""
    with project.client.trying(f"read what was said on {project.name}!{pull.number}"):
        listed = project.api.mergerequests.get(pull.number, lazy=True).discussions
        discussions = read_all(Discussion, listed.list(iterator=True))
    starts = [note for each in discussions for note in each.notes[:1] if not note.position]
    reviews = dict(_reviews(sorted(starts, key=lambda note: note.id)))

    remarks = []
    for discussion in discussions:
        for note in discussion.notes:
            if not (note.is_for_all or reviews.get(note.id)):
                continue
            first = discussion.notes[0]
            place = first.position or Position()
            is_ours = project.is_ours(note.writer)
            remark = Remark(
                id=str(note.id),
                kind="inline" if first.position else "review" if note.id in reviews else "comment",
                author=note.by,
                body="" if note.system else note.body,
                created=note.created_at,
                url=f"{pull.url}#note_{note.id}",
                own_account=is_ours,
                is_bot=note.writer is not None and project.is_bot(note.writer),
                requests_changes=reviews.get(note.id, False),
                thread=None if discussion.individual_note else discussion.id,
                path=place.new_path or place.old_path,
                line=place.new_line or place.old_line,
                resolved=bool(note.resolved),
            )
            remarks.append(remark)
    return sorted(remarks, key=lambda remark: (remark.created, int(remark.id)))


def reply(project: Project, pull: PullRequest, thread: str, markdown: str) -> str:
    """Post in a thread, and return the new note's id."""
    with project.client.trying(f"reply in a thread of {project.name}!{pull.number}"):
        discussions = project.api.mergerequests.get(pull.number, lazy=True).discussions
        posted = discussions.get(thread, lazy=True).notes.create({"body": inert(markdown)})
        return str(read(Note, posted).id)


def _reviews(notes: Sequence[Note]) -> Iterator[tuple[int, bool]]:
    """Yield the note that stands for each request for changes, and whether that still holds."""
    for place, verdict in enumerate(notes):
        if not (verdict.system and verdict.body == _REQUESTED):
            continue
        before = [each for each in notes[:place] if each.by == verdict.by and each.is_for_all]
        has_summary = before and verdict.created_at - before[-1].created_at <= _SUMMARY_LEAD
        later = (each for each in notes[place:] if each.by == verdict.by and each.system)
        holds = not any(each.body == _APPROVED for each in later)
        yield (before[-1] if has_summary else verdict).id, holds
