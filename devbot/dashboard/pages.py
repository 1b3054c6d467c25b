"""The pages, and the forms that they post."""

import re
from typing import Annotated, get_args
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse

from devbot.core import limits
from devbot.core.errors import ConfigError, OutageError
from devbot.core.outcome import Status
from devbot.core.tracker import Task
from devbot.dashboard.access import SESSION_SECONDS, Access
from devbot.dashboard.actions import Action, Wish
from devbot.dashboard.asking import InsightsQuery, RunsQuery, steering_for
from devbot.dashboard.charts import charts_of
from devbot.dashboard.diffs import diff_of
from devbot.dashboard.exhibits import exhibit_numbered
from devbot.dashboard.insights import PERIODS
from devbot.dashboard.now import now_of
from devbot.dashboard.rendering import render
from devbot.dashboard.site import Here, Site
from devbot.dashboard.story import story_of
from devbot.dashboard.transcripts import transcript_of
from devbot.store.counting import under
from devbot.store.tallies import Tallies

_LIVE_BYTES = 64 * limits.KIB
_SHOWN_BYTES = 256 * limits.KIB
_OWN_PATH = re.compile(r"/(?!/)[\w/.~%&=?+-]*", re.ASCII)

router = APIRouter(include_in_schema=False)


async def _form_of(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await request.body()).decode(errors="replace")))


Form = Annotated[dict[str, str], Depends(_form_of)]


@router.get("/")
def now(site: Here, request: Request) -> Response:
    """Show the present."""
    return render(request, "now", unread=site.catch_up(), now=now_of(site))


@router.get("/runs")
def runs(site: Here, request: Request, query: Annotated[RunsQuery, Query()]) -> Response:
    """List runs."""
    page, states = query.answer(site), ("running", *get_args(Status))
    facts = {"page": page, "unread": page.unread, "states": states, "choices": _choices(site)}
    return render(request, "runs", 200, query=query, **facts)


@router.get("/insights")
def insights(site: Here, request: Request, query: Annotated[InsightsQuery, Query()]) -> Response:
    """Chart a period."""
    unread, found = site.catch_up(), query.answer(site)
    facts = {"insights": found, "charts": charts_of(found), "choices": _choices(site)}
    return render(request, "insights", 200, query=query, unread=unread, periods=PERIODS, **facts)


@router.get("/runs/{run_id}")
def run(site: Here, request: Request, run_id: str) -> Response:
    """Show a run's timeline and evidence, and what its agents are printing."""
    return _overview(site, request, run_id)


@router.get("/runs/{run_id}/transcript")
def transcript(site: Here, request: Request, run_id: str, call: int | None = None) -> Response:
    """Show one agent call, by default the latest."""
    story = story_of(site, site.history(run_id))
    shown = story.call(call or len(story.calls)) if call or story.calls else None
    printed = shown and transcript_of(site, run_id, shown, _SHOWN_BYTES)
    return render(request, "transcript", story=story, shown=shown, transcript=printed)


@router.get("/runs/{run_id}/diff")
def diff(site: Here, request: Request, run_id: str) -> Response:
    """Show the work."""
    history = site.history(run_id)
    return render(request, "diff", story=story_of(site, history), diff=diff_of(site.store, history))


@router.get("/runs/{run_id}/artifacts")
@router.get("/runs/{run_id}/artifacts/{number}")
def artifacts(site: Here, request: Request, run_id: str, number: int | None = None) -> Response:
    """Show one artifact among the others, by default the latest."""
    story = story_of(site, history := site.history(run_id))
    number = number or len(story.artifacts)
    shown = exhibit_numbered(history, number) if number else None
    has_text = shown and shown.preview in ("markdown", "text")
    content = site.store.get(shown.sha256) if shown and has_text else b""
    text, is_cut = content[:_SHOWN_BYTES].decode(errors="replace"), len(content) > _SHOWN_BYTES
    return render(request, "artifacts", story=story, shown=shown, text=text, is_cut=is_cut)


@router.get("/runs/{run_id}/ticket")
def ticket(site: Here, request: Request, run_id: str) -> Response:
    """Show the ticket as the agent got it."""
    history = site.history(run_id)
    task = Task.model_validate_json(site.store.get(history.fetched.task))
    return render(request, "ticket", story=story_of(site, history), task=task)


@router.post("/runs/{run_id}/{action}")
def act(site: Here, request: Request, run_id: str, action: Action, form: Form) -> Response:
    """Steer a run. If that is refused, what was typed is still there."""
    wish = Wish(text=form.get("text", ""), subject=form.get("subject"))
    has_token = request.app.state.access.accepts(form.get("token", ""))
    try:
        steering_for(request, action, has_token=has_token).act(run_id, action, wish)
    except HTTPException as refusal:
        return _overview(site, request, run_id, refusal.status_code, refusal.detail, wish.text)
    except (ConfigError, OutageError) as error:
        return _overview(site, request, run_id, 409, str(error), wish.text)
    back = RedirectResponse(f"/runs/{run_id}", 303)
    return _signed_in(request, back) if has_token else back


@router.post("/tickets/{ticket_id}/cancel")
def withdraw(request: Request, ticket_id: str) -> Response:
    """Take a ticket out of the queue."""
    steering_for(request, "cancel").withdraw(ticket_id)
    return RedirectResponse("/", 303)


@router.get("/api")
def reference(request: Request) -> Response:
    """List the API."""
    return render(request, "api", paths=request.app.openapi()["paths"])


@router.get("/sign-in")
def follow_link(request: Request, token: str = "", to: str = "/") -> Response:
    """Take the token from the printed link, or ask for it."""
    if token:
        return sign_in(request, {"token": token, "to": to})
    return render(request, "sign_in", to=to, is_wrong=False)


@router.post("/sign-in")
def sign_in(request: Request, form: Form) -> Response:
    """Open a session."""
    to = form["to"] if _OWN_PATH.fullmatch(form.get("to", "")) else "/"
    if not request.app.state.access.accepts(form.get("token", "")):
        return render(request, "sign_in", 401, to=to, is_wrong=True)
    return _signed_in(request, RedirectResponse(to, 303))


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    """Have the browser forget its session."""
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(request.app.state.access.cookie)
    return response


def _overview(
    site: Site, request: Request, run_id: str, status: int = 200, refusal: str = "", typed: str = ""
) -> Response:
    story = story_of(site, site.history(run_id))
    going = [call for call in story.calls if call.status == "running"]
    live = [(call, transcript_of(site, run_id, call, _LIVE_BYTES)) for call in going]
    return render(request, "run", status, story=story, live=live, refusal=refusal, typed=typed)


def _choices(site: Site) -> dict[str, list[str]]:
    tallies = Tallies(site.store.database)
    return {
        "repo": tallies.names("repo"),
        "agent": tallies.names("agent"),
        "gate": sorted(under(tallies.ever(), "caught")),
    }


def _signed_in(request: Request, response: Response) -> Response:
    access: Access = request.app.state.access
    # Behind a proxy, only the browser knows whether it speaks TLS.
    is_tls = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(
        access.cookie, access.session(), SESSION_SECONDS, secure=is_tls, httponly=True
    )
    return response
