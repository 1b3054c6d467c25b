"""A pull request's conversation, reviews and threads."""

from collections.abc import Iterator
from typing import Any

from devbot.core.following import Remark
from devbot.core.forge import PullRequest
from devbot.services.github import graphql
from devbot.services.github.client import GHOST, Client

_THREAD = "isResolved comments(first: 1) { nodes { fullDatabaseId } }"


def read(client: Client, pull: PullRequest) -> list[Remark]:
    """Read all that was said, oldest first."""
    aim, path = f"read what was said on {client.name}#{pull.number}", f"/pulls/{pull.number}"
    # Read in this order, a review that is submitted meanwhile is left whole for the next time.
    reviews = [each for each in client.pages(aim, f"{path}/reviews") if each["state"] != "PENDING"]
    submitted = {review["id"]: review["submitted_at"] for review in reviews} | {None: ""}
    inline = [
        comment
        for comment in client.pages(aim, f"{path}/comments")
        if comment["pull_request_review_id"] in submitted
    ]
    resolved = _resolved(client, aim, pull) if inline else set()

    remarks = [
        Remark(
            **_words(client, comment),
            id=str(comment["id"]),
            kind="comment",
            created=comment["created_at"],
        )
        for comment in client.pages(aim, f"/issues/{pull.number}/comments")
    ]
    remarks += _reviews(client, reviews)
    for comment in inline:
        thread = str(comment.get("in_reply_to_id") or comment["id"])
        remarks.append(
            Remark(
                **_words(client, comment),
                id=_inline_id(comment),
                kind="inline",
                # It is dated from its draft, which nobody else could see.
                created=max(comment["created_at"], submitted[comment["pull_request_review_id"]]),
                thread=thread,
                path=comment["path"],
                line=comment.get("line") or comment.get("original_line"),
                hunk=comment["diff_hunk"] or None,
                resolved=thread in resolved,
            )
        )
    return sorted(remarks, key=lambda remark: remark.created)


def reply(client: Client, pull: PullRequest, thread: str, markdown: str) -> str:
    """Post in a thread, and return the new remark's id."""
    aim = f"reply in a thread of {client.name}#{pull.number}"
    path = f"/pulls/{pull.number}/comments/{int(thread)}/replies"
    return _inline_id(client.call(aim, "POST", path, {"body": markdown}))


def _reviews(client: Client, reviews: list[Any]) -> Iterator[Remark]:
    # They come in the order in which they were begun.
    reviews = sorted(reviews, key=lambda review: review["submitted_at"])
    relented = {
        _author(review): place
        for place, review in enumerate(reviews)
        if review["state"] in ("APPROVED", "DISMISSED")
    }
    for place, review in enumerate(reviews):
        objects = review["state"] == "CHANGES_REQUESTED"
        stands = objects and relented.get(_author(review), -1) < place
        if review["body"] or stands:
            yield Remark(
                **_words(client, review),
                id=f"review-{review['id']}",
                kind="review",
                created=review["submitted_at"],
                requests_changes=stands,
            )


def _resolved(client: Client, aim: str, pull: PullRequest) -> set[str]:
    """Name the resolved threads by their first comments. The REST API does not know of them."""
    parent = f"pullRequest(number: {pull.number})"
    return {
        first["fullDatabaseId"]
        for thread in graphql.nodes(client, aim, parent, "reviewThreads", _THREAD)
        if thread["isResolved"]
        for first in filter(None, thread["comments"]["nodes"])
    }


def _words(client: Client, post: Any) -> dict[str, Any]:
    return {
        "author": _author(post),
        "body": post.get("body") or "",
        "url": post["html_url"],
        "own_account": _author(post) == client.account,
        "is_bot": bool(post["user"]) and post["user"]["type"] == "Bot",
    }


def _author(post: Any) -> str:
    return str(post["user"]["login"]) if post["user"] else GHOST


def _inline_id(comment: Any) -> str:
    return f"inline-{comment['id']}"
