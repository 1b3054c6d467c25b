"""GitLab, hosted or self-managed, as the forge, the tracker and a place for artifacts."""

import re
from collections.abc import Callable
from typing import Any

from devbot.api import (
    AdapterContext,
    ForgeSpec,
    Needs,
    TrackerSpec,
    UploaderSpec,
    hookimpl,
    lazy,
    require_extra,
)
from devbot_gitlab.site import ISSUE_NUMBER, ISSUE_PAGE, TOKEN, Site, seems_to_be_gitlab

_NEEDS = Needs(
    "The gitlab extra, and a token with the scope api. Omit the URL for gitlab.com.",
    required={TOKEN: ""},
    optional={"GITLAB_URL": "https://gitlab.example.com"},
)


@hookimpl
def devbot_forges() -> list[ForgeSpec]:
    """Register the forge."""
    return [
        ForgeSpec(
            "gitlab",
            _with_the_extra("devbot_gitlab.forge:GitLabForge"),
            recognises=lambda remote, context: _serves_the_remote(context),
            credentials=(TOKEN,),
            needs=_NEEDS,
        )
    ]


@hookimpl
def devbot_trackers() -> list[TrackerSpec]:
    """Register the tracker."""
    return [
        TrackerSpec(
            "gitlab",
            _with_the_extra("devbot_gitlab.tracker:GitLabTracker"),
            recognises=_is_an_issue,
            configured=_has_a_project,
            credentials=(TOKEN,),
            needs=_NEEDS,
        )
    ]


@hookimpl
def devbot_uploaders() -> list[UploaderSpec]:
    """Register the uploader."""
    create = _with_the_extra("devbot_gitlab.uploads:GitLabUploader")
    return [UploaderSpec("gitlab", create, credentials=(TOKEN,))]


def _with_the_extra(target: str) -> Callable[[AdapterContext], Any]:
    def create(context: AdapterContext) -> Any:
        require_extra("gitlab", "gitlab")
        return lazy(target)(context)

    return create


# What is plainly GitLab's is claimed even without GITLAB_URL, so that the error can ask for it.


def _serves_the_remote(context: AdapterContext) -> bool:
    site = Site.configured(context)
    return bool(site.remote_project(context)) if site else seems_to_be_gitlab(context)


def _has_a_project(context: AdapterContext) -> bool:
    site = Site.configured(context)
    return bool(site.project(context)) if site else seems_to_be_gitlab(context)


def _is_an_issue(reference: str, context: AdapterContext) -> bool:
    if ISSUE_NUMBER.fullmatch(reference.strip()):
        return _has_a_project(context)
    return bool(re.match(rf"https?://\S+/-/{ISSUE_PAGE}(?:[?#]|$)", reference.strip()))
