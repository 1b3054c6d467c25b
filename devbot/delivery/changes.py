"""Telling what people did to a ticket from what devbot did."""

import json
from collections.abc import Sequence
from hashlib import sha256

from devbot.core.events import CommentWritten, Decided
from devbot.core.history import History
from devbot.core.markup import topic_of
from devbot.core.tracker import Comment, Task, same_status


def without_own_comments(task: Task, runs: Sequence[History]) -> Task:
    """Leave out what devbot wrote, and the approvals that it was given.

    The author cannot tell which are its own: devbot often uses a person's token.
    """
    written = [each for run in runs for each in run.all(CommentWritten) if each.on == "ticket"]
    ids, topics = {each.comment_id for each in written}, {each.topic for each in written}
    ids |= {each.comment_id or "" for run in runs for each in run.all(Decided)}

    def is_ours(comment: Comment) -> bool:
        # A marker counts where the journal is silent: after a crash, or from another machine.
        topic = topic_of(comment.body)
        return comment.id in ids or (comment.own_account and bool(topic) and topic not in topics)

    return task.model_copy(update={"comments": tuple(c for c in task.comments if not is_ours(c))})


def fingerprint(task: Task) -> str:
    """Hash all that makes a ticket count as changed when it differs."""
    parts = [
        task.title,
        task.description,
        sorted(attachment.id for attachment in task.attachments),
        [(comment.id, comment.body) for comment in task.comments],
        *filter(None, [task.occurrence]),
    ]
    return sha256(json.dumps(parts).encode()).hexdigest()


def has_changed(task: Task, run: History, todo: str | None, *, edits: bool = True) -> bool:
    """Say whether a person has edited the ticket, or moved it back to To Do, since `run`."""
    known = run.known_status.status
    # Until the outcome is reported, a move to To Do may be ours, made just before a crash.
    moved_back = run.reported and same_status(task.status, todo) and not same_status(known, todo)
    return moved_back or (edits and fingerprint(task) != run.fetched.fingerprint)


def news(old: Task, new: Task) -> str:
    """Describe what is new on a ticket."""
    lines = []
    if old.title != new.title:
        lines.append(f"The title was: {old.title}")
    if old.description != new.description:
        lines.append(f"The description was edited. It used to be:\n\n{old.description}")
    had = {attachment.id for attachment in old.attachments}
    lines += [f"New attachment: {each.name}" for each in new.attachments if each.id not in had]
    said = {comment.id: comment.body for comment in old.comments}
    lines += [
        f"{'Edited' if each.id in said else 'New'} comment by {each.author}:\n\n{each.body}"
        for each in new.comments
        if said.get(each.id) != each.body
    ]
    return "\n\n".join(lines)
