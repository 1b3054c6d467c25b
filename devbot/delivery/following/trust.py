"""Whose words count on a pull request."""

from collections.abc import Iterable
from functools import cache, partial

from devbot.core.following import FollowableForge, Remark
from devbot.services.retry import patiently


class Trust:
    """Asks the forge once about each author, so it serves one look and no longer."""

    def __init__(self, forge: FollowableForge, review_bots: Iterable[str]) -> None:
        self._review_bots = {name.casefold() for name in review_bots}
        self._can_write = cache(lambda author: patiently(partial(forge.can_write, author)))

    def may_ask(self, remark: Remark) -> bool:
        """Say whether its author may give the agent work."""
        return self._is_listed(remark) or self.may_decide(remark)

    def may_decide(self, remark: Remark) -> bool:
        """Say whether its author may answer or approve. Not every forge tells who is a bot."""
        return not (remark.is_bot or self._is_listed(remark)) and self._can_write(remark.author)

    def _is_listed(self, remark: Remark) -> bool:
        return remark.author.casefold() in self._review_bots
