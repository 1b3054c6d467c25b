"""Who wrote, edited and labelled an issue."""

import re
from collections.abc import Sequence
from datetime import datetime

from devbot.api import ConfigError, ServiceError, Task, Vetting, same_status
from devbot_gitlab.client import read, read_all
from devbot_gitlab.project import Notes, Project
from devbot_gitlab.replies import Issue, LabelEvent, Note, User
from devbot_gitlab.uploads import find_uploads

# An edit that also ticks a box is recorded as only that. Nobody can change these notes.
_EDIT = re.compile(r"(?:<\w+>)?(?:changed the description|changed title from|marked the )")

_Who = tuple[int, str] | None
_Act = tuple[_Who, datetime]


def vet(project: Project, number: int, task: Task, statuses: Sequence[str]) -> Vetting:
    """Weigh the words of `task`, which is this issue as it was fetched."""
    try:
        with project.client.trying(f"learn who wrote {project.name}#{number}"):
            found = project.api.issues.get(number)
            issue = read(Issue, found)
            events = read_all(LabelEvent, found.resourcelabelevents.list(iterator=True))
        notes = Notes(project, "#", number).read()
    except (ConfigError, ServiceError) as refusal:
        return Vetting.refused(task, refusal.cause)

    edits = [note for note in notes if note.system and _EDIT.match(note.body)]
    by_id = {str(note.id): note for note in notes}
    # A label vouches for the words that are there now, which may not be those in hand.
    is_current = (issue.title, issue.description) == (task.title, task.description)
    vetting = Vetting.weigh(
        text=[(_who(post.writer), post.created_at) for post in (issue, *edits)],
        comments={
            comment.id: []
            if comment.own_account
            else [_writing(by_id.get(comment.id), comment.body)]
            for comment in task.comments
        },
        labellings=_labellings(project, events, statuses) if is_current else [],
        objection=lambda who: _objection(project, who),
    )

    trusted = [each.body for each in task.comments if each.id not in vetting.untrusted_comments]
    trusted += [] if vetting.doubt else [task.description]
    unvouched = {*task.attachments} - {*find_uploads(project, trusted)}
    return vetting.model_copy(
        update={"untrusted_attachments": frozenset(each.id for each in unvouched)}
    )


def _writing(note: Note | None, body: str) -> _Act:
    if note is None:
        return None, Vetting.UNDATED
    return _who(note.writer), note.updated_at if note.body == body else Vetting.UNDATED


def _labellings(
    project: Project, events: Sequence[LabelEvent], statuses: Sequence[str]
) -> list[_Act]:
    def is_our_move(event: LabelEvent) -> bool:
        name = event.label and event.label.name
        is_status = not name or any(same_status(name, status) for status in statuses)
        return is_status and project.is_ours(event.user)

    added = (event for event in events if event.action == "add" and not is_our_move(event))
    return [(_who(event.user), event.created_at) for event in added]


def _objection(project: Project, who: _Who) -> str | None:
    if who is None:
        return "an account that is gone, or in another tracker"
    user = User(id=who[0], username=who[1])
    try:
        if project.is_bot(user):
            return f"{user.username}, which is an automation"
        if not project.can_write(user):
            return f"{user.username}, who cannot write to {project.name}"
    except (ConfigError, ServiceError) as refusal:
        return f"{user.username}, whose access is not known ({refusal.cause.rstrip('.')})"
    return None


def _who(user: User | None) -> _Who:
    return (user.id, user.username) if user else None
