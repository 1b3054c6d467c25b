"""Comment files as reviews, threads and the conversation."""

from collections.abc import Mapping
from pathlib import Path

from devbot.core.following import Remark
from devbot.forges.local.files import CommentFile, saved_at

ACCOUNT = "devbot"


def read_remarks(paths: Mapping[int, Path]) -> list[Remark]:
    """Read one pull request's comment files, which are given in the order of their numbers."""
    files = {number: CommentFile.read(path) for number, path in paths.items()}
    approved = {file.author: n for n, file in files.items() if file.review == "approve"}
    starts: dict[int, int] = {}
    for number, file in files.items():
        if file.reply_to in starts:
            starts[number] = starts[file.reply_to]
        elif file.path:
            starts[number] = number
    resolved = {start for number, start in starts.items() if files[number].resolved}

    remarks = []
    for number, file in files.items():
        start = starts.get(number)
        remark = Remark(
            id=str(number),
            kind="inline" if start else "review" if file.review else "comment",
            author=file.author,
            body=file.body,
            created=file.created.astimezone() if file.created else saved_at(paths[number]),
            url=paths[number].as_uri(),
            own_account=file.author == ACCOUNT,
            is_bot=file.author.endswith("[bot]"),
            requests_changes=file.review == "changes" and approved.get(file.author, 0) < number,
            thread=str(start) if start else None,
            path=files[start].path if start else None,
            line=files[start].line if start else None,
            resolved=start in resolved,
        )
        if remark.kind != "review" or remark.body.strip() or remark.requests_changes:
            remarks.append(remark)
    return remarks
