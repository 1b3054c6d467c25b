"""What every forge that is reached over a network must do under strain.

class TestMyForge(ForgeConformance, ForgeFaultConformance): ...
"""

from collections.abc import Callable
from typing import Any

import pytest

from devbot.core.errors import ConfigError, CredentialError, OutageError, ServiceError
from devbot.core.forge import CommitStatus, Forge, NewPullRequest, PullRequest
from devbot.testing.forges import Maintainer
from devbot.testing.tracker_strain import Faults

_STATUS = CommitStatus(context="devbot/evidence", state="success", description="Passed")
_USES: dict[str, Callable[[Forge, PullRequest], Any]] = {
    "find": lambda forge, pull: forge.find_pull_request(pull.branch),
    "edit_body": lambda forge, pull: forge.edit_body(pull, "Edited."),
    "comments": lambda forge, pull: forge.comments(pull),
    "add_comment": lambda forge, pull: forge.add_comment(pull, "Done."),
    "set_status": lambda forge, pull: forge.set_status(pull.head or "", _STATUS),
}


class ForgeFaultConformance:
    """Add the fixture `faults`, a `devbot.testing.tracker_strain.Faults`."""

    def test_a_rate_limit_is_an_outage_that_says_how_long(
        self, forge: Forge, pull: PullRequest, faults: Faults
    ) -> None:
        """The forge neither waits nor tries again: devbot does."""
        for name, use in _USES.items():
            faults.rate_limit(45)

            with pytest.raises(OutageError) as raised:
                use(forge, pull)

            assert raised.value.retry_after == pytest.approx(45, abs=15), name
            use(forge, pull)

    def test_an_expired_credential_is_named(
        self, forge: Forge, pull: PullRequest, faults: Faults
    ) -> None:
        """It is never taken for a branch with no pull request, or a quiet conversation."""
        faults.expire_credential()

        for name, use in _USES.items():
            with pytest.raises(CredentialError) as raised:
                use(forge, pull)
            assert raised.value.fix, name

    def test_a_pull_request_whose_reply_is_lost_is_there_once(
        self, forge: Forge, maintainer: Maintainer, faults: Faults
    ) -> None:
        """This one has no description, for which services send null."""
        maintainer.push("topic")
        request = NewPullRequest(title="Bare", body="", branch="topic", base="main")
        faults.lose_reply()

        with pytest.raises(OutageError):
            forge.open_pull_request(request)

        found = forge.find_pull_request("topic")
        assert found
        assert found.body == ""
        assert forge.open_pull_request(request) == found

    def test_a_comment_or_status_whose_reply_is_lost_is_there_once(
        self, forge: Forge, maintainer: Maintainer, pull: PullRequest, faults: Faults
    ) -> None:
        """devbot looks for the comment before it tries again, and just repeats the status."""
        for name in ("add_comment", "set_status"):
            faults.lose_reply()
            with pytest.raises(OutageError):
                _USES[name](forge, pull)

        _USES["set_status"](forge, pull)

        assert [(each.body, each.own_account) for each in forge.comments(pull)] == [("Done.", True)]
        assert len(maintainer.statuses_on(pull.head or "")) == 1

    def test_an_oversized_comment_is_never_cut(self, forge: Forge, pull: PullRequest) -> None:
        """It would lose its marker. It is posted whole, or refused for good."""
        text = "word " * forge.max_body_length + "end"

        try:
            forge.add_comment(pull, text)
        except (ConfigError, ServiceError):
            assert not forge.comments(pull)
        else:
            assert [comment.body for comment in forge.comments(pull)] == [text]
