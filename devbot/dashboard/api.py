"""The JSON API, the health check and the metrics."""

from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest

from devbot.core.errors import NotFoundError
from devbot.core.value import Value
from devbot.dashboard.actions import Action, Wish
from devbot.dashboard.asking import InsightsQuery, RunsPage, RunsQuery, steering_for
from devbot.dashboard.diffs import diff_of
from devbot.dashboard.exhibits import exhibit_numbered, served
from devbot.dashboard.insights import Insights
from devbot.dashboard.metrics import Metrics
from devbot.dashboard.now import Now, now_of
from devbot.dashboard.site import Here
from devbot.dashboard.story import Story, story_of
from devbot.dashboard.transcripts import transcript_of


class Problem(Value):
    """Why a request was refused."""

    error: str
    fix: str | None = None


router = APIRouter(responses={"default": {"model": Problem, "description": "A refusal."}})


@router.get("/api/now")
def now(site: Here) -> Now:
    """What needs a person, what is running and queued, hosts, sources, limits and spend."""
    site.catch_up()
    return now_of(site)


@router.get("/api/runs")
def runs(site: Here, query: Annotated[RunsQuery, Query()]) -> RunsPage:
    """A page of runs, newest first."""
    return query.answer(site)


@router.get("/api/runs/{run_id}")
def run(site: Here, run_id: str) -> Story:
    """A run, with its timeline, evidence, artifacts and the actions that it allows."""
    return story_of(site, site.history(run_id))


@router.get("/api/runs/{run_id}/events")
def events(site: Here, run_id: str, after: int = 0) -> list[dict[str, Any]]:
    """A run's journal, from the entry after `after`."""
    return [event.model_dump() for event in site.history(run_id).events if event.seq > after]


@router.get("/api/runs/{run_id}/diff", response_class=PlainTextResponse)
def diff(site: Here, run_id: str) -> str:
    """The work against its base, up to 2 MiB."""
    found = diff_of(site.store, site.history(run_id))
    if found.absence:
        raise NotFoundError(found.absence)
    return found.text


@router.get("/api/runs/{run_id}/transcripts/{number}", response_class=PlainTextResponse)
def transcript(site: Here, run_id: str, number: int) -> str:
    """What an agent call printed, up to 1 MiB."""
    found = transcript_of(site, run_id, story_of(site, site.history(run_id)).call(number))
    if found.is_elsewhere:
        raise NotFoundError("This transcript is on another host, and has not been stored.")
    return found.text


@router.get("/api/runs/{run_id}/artifacts/{number}", response_class=Response)
def artifact(site: Here, run_id: str, number: int) -> Response:
    """An artifact's content."""
    exhibit = exhibit_numbered(site.history(run_id), number)
    return served(exhibit, site.store.get(exhibit.sha256))


@router.post("/api/runs/{run_id}/{action}", status_code=202)
def act(
    site: Here, request: Request, run_id: str, action: Action, wish: Wish | None = None
) -> Story:
    """Cancel, retry, resume, answer, approve or reject. `prospects` says who takes it up."""
    steering_for(request, action).act(run_id, action, wish or Wish())
    return story_of(site, site.history(run_id))


@router.post("/api/tickets/{ticket_id}/cancel", status_code=204)
def withdraw(request: Request, ticket_id: str) -> None:
    """Cancel a ticket that has yet to begin, by its `withdrawable` id."""
    steering_for(request, "cancel").withdraw(ticket_id)


@router.get("/api/insights")
def insights(site: Here, query: Annotated[InsightsQuery, Query()]) -> Insights:
    """Merge rate, times, cost and gates over a period, by repository and by agent."""
    site.catch_up()
    return query.answer(site)


@router.get("/healthz")
def health(site: Here) -> dict[str, str]:
    """200 if the store answers, and 503 if not. It needs no token."""
    site.store.database.rows(sa.select(1))
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(site: Here) -> Response:
    """The whole fleet's figures, in Prometheus's text format."""
    return Response(generate_latest(Metrics(site)), media_type="text/plain; version=0.0.4")
