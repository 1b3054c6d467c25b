"""Gitea and Forgejo, as the forge and as the tracker."""

from devbot.api import AdapterContext, ForgeSpec, Needs, TrackerSpec, hookimpl, lazy
from devbot_gitea.site import TOKEN, Site

_NEEDS = Needs("Forgejo too.", required={"GITEA_URL": "https://git.example.com", TOKEN: ""})


@hookimpl
def devbot_forges() -> list[ForgeSpec]:
    """Register the forge."""
    return [
        ForgeSpec(
            "gitea",
            lazy("devbot_gitea.forge:GiteaForge"),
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
            "gitea",
            lazy("devbot_gitea.tracker:GiteaTracker"),
            recognises=_is_an_issue,
            configured=_has_a_repository,
            credentials=(TOKEN,),
            needs=_NEEDS,
        )
    ]


def _serves_the_remote(context: AdapterContext) -> bool:
    site = Site.configured(context)
    return bool(site and site.remote_repository(context))


def _has_a_repository(context: AdapterContext) -> bool:
    site = Site.configured(context)
    return bool(site and site.repository(context))


def _is_an_issue(reference: str, context: AdapterContext) -> bool:
    site = Site.configured(context)
    return bool(site and site.issue(reference, context))
