"""The ticket as the agent gets it: one Markdown text, and its attachments as files."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from devbot.core import events, limits
from devbot.core.errors import ConfigError, DevbotError, OutageError
from devbot.core.following import Remark
from devbot.core.history import History
from devbot.core.text import one_line, slug
from devbot.core.tracker import Attachment, Task, Tracker
from devbot.delivery.workplace import short_hash
from devbot.prompts import Prompts
from devbot.services.retry import patiently


def check_size(task: Task) -> None:
    """Refuse a ticket that is over the limit."""
    texts = [task.title, task.description, *(comment.body for comment in task.comments)]
    if sum(len(text.encode(errors="replace")) for text in texts) > limits.TICKET_BYTES:
        raise ConfigError(
            f"{task.key} and its comments are over the limit of 4 MiB.",
            "Move logs and data into attachments.",
        )


def task_content(
    task: Task,
    runs: Sequence[History],
    tracker: Tracker,
    folder: Path,
    warn: Callable[[str], None],
) -> str:
    """Download the attachments that `folder` lacks, and write the ticket out."""
    attachments, room = [], limits.TICKET_ATTACHMENT_BYTES
    for attachment in task.attachments:
        name, file = one_line(attachment.name), folder / _file_name(attachment)
        try:
            if not file.exists():
                patiently(partial(_download, tracker, attachment, file, room))
        except OutageError:
            raise
        except DevbotError as error:
            attachments.append((name, f"left out. {error.cause}"))
            warn(f"The attachment {name} was left out. {error.cause}")
        else:
            attachments.append((name, f"`{file}`"))
            room -= file.stat().st_size
    return Prompts().document(
        "task", task=task, attachments=attachments, exchanges=_asked(runs), reviews=_reviews(runs)
    )


def _download(tracker: Tracker, attachment: Attachment, file: Path, room: int) -> None:
    def check(size: int) -> None:
        if size > limits.ATTACHMENT_BYTES:
            raise DevbotError("It is over the limit of 25 MiB.")
        if size > room:
            raise DevbotError("The ticket's attachments are over the limit of 100 MiB.")

    check(attachment.size or 0)
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}")
    try:
        with draft.open("wb") as content:
            for chunk in tracker.download(attachment):
                check(content.tell() + len(chunk))
                content.write(chunk)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def _file_name(attachment: Attachment) -> str:
    stem, _, suffix = attachment.name.rpartition(".")
    name = f"{slug(stem)}.{slug(suffix)[:10]}" if stem else slug(suffix)
    return f"{short_hash(attachment.id)[:8]}-{name}"


def _asked(runs: Sequence[History]) -> list[tuple[str, str | None]]:
    """Pair each question of the task's runs with its answer, where that is not a comment."""
    exchanges: list[tuple[str, str | None]] = []
    for event in (event for run in runs for event in run.events):
        if isinstance(event, events.RunFinished) and event.status == "waiting":
            exchanges += [] if event.approval else [(event.reason or "", None)]
        elif isinstance(event, events.Answered):
            exchanges = [each for each in exchanges if each != (event.questions, None)]
            exchanges.append((event.questions, event.text))
    return exchanges


def _reviews(runs: Sequence[History]) -> list[Remark]:
    """List what reviewers asked for on the latest run's branch, which no gate should undo."""
    branches = [run.started.origin and run.started.origin.branch for run in runs]
    remarks = {
        request.remark.id: request.remark
        for run, branch in zip(runs, branches, strict=True)
        if run.follow_up and branch == branches[-1]
        for request in run.follow_up.requests
    }
    return list(remarks.values())
