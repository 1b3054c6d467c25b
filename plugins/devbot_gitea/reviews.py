"""A pull request's conversation, reviews and comments on lines."""

from collections.abc import Iterator
from typing import Any

from devbot.api import Remark, ServiceError
from devbot_gitea.client import Client
from devbot_gitea.replies import LineComment, Many, Post, Review
from devbot_gitea.repository import Repository

_SUBMITTED = ("APPROVED", "COMMENT", "REQUEST_CHANGES")


class Reviews:
    """Gitea has no threads: it shows together the comments that are on one line."""

    def __init__(self, client: Client, repository: Repository) -> None:
        self._client = client
        self._repository = repository

    def read(self, number: int) -> list[Remark]:
        """Read all that was said, oldest first."""
        reviews = [review for review in self._reviews(number) if review.state in _SUBMITTED]
        approved = {each.author: each.id for each in reviews if each.state == "APPROVED"}

        posts = self._repository.posts(number)
        remarks = [self._remark(post, id=str(post.id), kind="comment") for post in posts]
        for review in reviews:
            lifted = review.dismissed or approved.get(review.author, 0) > review.id
            stands = review.state == "REQUEST_CHANGES" and not lifted
            if review.body or stands:
                key = f"review-{review.id}"
                remarks.append(self._remark(review, id=key, kind="review", requests_changes=stands))
            if review.comments_count:
                remarks += self._inline(number, review)
        return sorted(remarks, key=lambda remark: remark.created)

    def reply(self, number: int, remark: Remark, markdown: str) -> str:
        """Answer, and return the new remark's id."""
        if remark.thread is None or self._has_a_draft(number):
            return self._repository.add_comment(number, markdown)

        side, line, path = remark.thread.split(":", 2)
        comment = {"path": path, f"{side}_position": int(line), "body": markdown}
        aim = f"reply on a line of {self._repository.name}#{number}"
        body = {"event": "COMMENT", "comments": [comment]}
        review = self._client.call(aim, "POST", self._path(number), Review, body)
        for posted in self._inline(number, review):
            return posted.id
        raise ServiceError(f"Could not {aim}: Gitea took the review and left the comment out.")

    def _has_a_draft(self, number: int) -> bool:
        """A reply is a review, which would submit the draft of a person who shares the account."""
        mine = (each for each in self._reviews(number) if each.login == self._client.account)
        return any(review.state == "PENDING" for review in mine)

    def _reviews(self, number: int) -> list[Review]:
        aim = f"read the reviews of {self._repository.name}#{number}"
        # A page is short of other people's drafts, and may hold nothing else.
        return list(self._client.sparse_pages(aim, self._path(number), Review))

    def _inline(self, number: int, review: Review) -> Iterator[Remark]:
        aim = f"read a review of {self._repository.name}#{number}"
        path = f"{self._path(number)}/{review.id}/comments"
        comments = self._client.call(aim, "GET", path, Many[LineComment])
        # A later review's comment on the same line is a new matter, so this is for one review.
        resolved = {_thread(comment) for comment in comments if comment.resolver}
        for comment in sorted(comments, key=lambda comment: comment.id):
            yield self._remark(
                comment,
                id=f"inline-{comment.id}",
                kind="inline",
                thread=_thread(comment),
                path=comment.path,
                line=comment.position or comment.original_position or None,
                hunk=comment.diff_hunk or None,
                resolved=_thread(comment) in resolved,
            )

    def _remark(self, post: Post, **rest: Any) -> Remark:
        return Remark(
            author="gitea-actions" if post.is_from_actions else post.author,
            body=post.body,
            created=post.created_at,
            url=post.html_url or None,
            own_account=post.login == self._client.account,
            is_bot=post.is_from_actions,
            **rest,
        )

    def _path(self, number: int) -> str:
        return f"{self._repository.path}/pulls/{number}/reviews"


def _thread(comment: LineComment) -> str:
    side = "new" if comment.position else "old"
    return f"{side}:{comment.position or comment.original_position}:{comment.path}"
