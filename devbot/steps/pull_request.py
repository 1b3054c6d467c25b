"""Opening the pull request, or bringing the open one up to date."""

from collections.abc import Callable
from functools import partial
from typing import cast

from devbot.api import Context, DevbotError, Forge, NewPullRequest, OutageError, PullRequest
from devbot.core.errors import LeaseLostError
from devbot.core.events import PullRequestPublished
from devbot.core.following import FollowableForge
from devbot.core.text import one_line
from devbot.services.retry import patiently
from devbot.steps.committing import commit_message
from devbot.steps.description import description
from devbot.steps.evidence import publish_evidence
from devbot.steps.table import publish_status

_TITLE_CHARACTERS = 240


def publish_pull_request(ctx: Context) -> None:
    """Leave exactly one pull request for the branch, with its labels, reviewers and evidence."""
    run, forge = ctx.run, ctx.run.forge
    assert forge
    origin, settings = run.worktree.origin, run.settings.pr
    request = NewPullRequest(
        title=one_line(commit_message(ctx).strip().partition("\n")[0], _TITLE_CHARACTERS),
        body=description(ctx, forge.max_body_length),
        branch=origin.branch,
        base=origin.base,
        draft=run.options.draft or settings.draft,
    )
    run.policy.require("pull_request", **request.model_dump())

    pull_request = patiently(partial(_found_or_opened, ctx, forge, request))
    run.record(PullRequestPublished(number=pull_request.number, url=pull_request.url))

    if not origin.is_continued:
        # On a pull request that was open already, people have had their say on these.
        if request.draft and not pull_request.draft:
            ctx.warn("Drafts are not available here, so the pull request is a normal one.")
        if settings.labels:
            add = partial(forge.add_labels, pull_request, settings.labels)
            _optional(ctx, "labels", partial(patiently, add))
        if settings.reviewers:
            ask = partial(forge.request_reviews, pull_request, settings.reviewers)
            _optional(ctx, "reviewers", partial(patiently, ask))

    publish_status(ctx)
    _optional(ctx, "evidence comment", partial(publish_evidence, ctx, forge, pull_request))
    body = description(ctx, forge.max_body_length, pull_request.body)
    if body.strip() != pull_request.body.strip():
        edit = partial(forge.edit_body, pull_request, body)
        _optional(ctx, "description", partial(patiently, edit))


def _found_or_opened(ctx: Context, forge: Forge, request: NewPullRequest) -> PullRequest:
    if follow_up := ctx.run.history.follow_up:
        return cast(FollowableForge, forge).pull_request(follow_up.number)
    found = forge.find_pull_request(request.branch)
    ours = {published.number for published in ctx.run.history.all(PullRequestPublished)}
    if found and (found.state == "open" or found.number in ours):
        return found
    return forge.open_pull_request(request)


def _optional(ctx: Context, what: str, write: Callable[[], None]) -> None:
    """Do a write that the pull request can live without. An outage is left to a resumed run."""
    try:
        write()
    except (OutageError, LeaseLostError):
        raise
    except DevbotError as error:
        ctx.warn(f"The pull request's {what} could not be set: {error.cause}")
