"""What a request can ask for, read the same way by the pages and the API."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import HTTPException, Request
from pydantic import AfterValidator, ConfigDict, Field

from devbot.config.environment import user_name
from devbot.core.text import one_line
from devbot.core.value import Value
from devbot.dashboard.access import TOKEN_VARIABLE, Access
from devbot.dashboard.actions import REPLIES, Steering
from devbot.dashboard.insights import Insights, Period, insights_of
from devbot.dashboard.site import Row, Site
from devbot.store.searching import Search, find
from devbot.store.summary import RunState
from devbot.store.tallies import Tallies

_Text = Annotated[str, AfterValidator(lambda text: one_line(text, 500))]


class RunsPage(Value):
    """Runs, newest first."""

    runs: list[Row]
    older: int | None
    """What to pass as `before` for the next page. Null on the last."""
    is_cut_short: bool
    """The page is not full only because the search stopped. The next one goes on with it."""
    unread: int
    """How many runs have yet to be indexed, and so may be missing."""


class RunsQuery(Value):
    """Filters, all of which must hold."""

    model_config = ConfigDict(defer_build=False)

    q: _Text = Field("", description="The starts of words in a task's key, title or run id.")
    state: RunState | Literal[""] = Field("", description="`running` includes killed runs.")
    repo: _Text = ""
    agent: _Text = ""
    gate: _Text = Field("", description="A gate that failed at least once.")
    before: int | None = Field(None, gt=0, lt=2**31, description="An earlier page's `older`.")
    limit: int = Field(50, gt=0, le=200)

    def answer(self, site: Site) -> RunsPage:
        """Find the page."""
        unread, filters = site.catch_up(), self.model_dump(exclude={"q", "before", "limit"})
        found = find(site.store.database, Search(text=self.q, **filters), self.limit, self.before)
        runs = site.rows(found.runs)
        return RunsPage(
            runs=runs, older=found.older, is_cut_short=found.is_cut_short, unread=unread
        )


class InsightsQuery(Value):
    """A period that ends today, in UTC."""

    model_config = ConfigDict(defer_build=False)

    period: Period = "30d"
    repo: _Text = ""
    agent: _Text = ""

    def answer(self, site: Site) -> Insights:
        """Work the figures out."""
        tallies = Tallies(site.store.database, self.repo, self.agent)
        return insights_of(tallies, self.period, datetime.now(UTC).date())


def steering_for(request: Request, action: str, *, has_token: bool = False) -> Steering:
    """Return the hand of whoever sent a request, if they may do this."""
    access: Access = request.app.state.access
    # An agent can reach loopback too, and must not approve its own work.
    if action in REPLIES and not (has_token or access.knows(request)):
        raise HTTPException(
            403,
            "Answering, approving and rejecting need the dashboard's token.\n"
            f"It is in the link that the dashboard printed as it started, or in {TOKEN_VARIABLE}.",
        )
    who = "a holder of the token" if access.is_private else user_name()
    return Steering(request.app.state.site, f"{who} (in the dashboard)")
