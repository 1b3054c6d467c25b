"""The built-in forges."""

from devbot.core.adapters import AdapterContext, ForgeSpec, hookimpl, lazy
from devbot.core.remote import Remote
from devbot.services.github import CREDENTIALS, NEEDS
from devbot.services.github.site import PUBLIC, Site


@hookimpl
def devbot_forges() -> list[ForgeSpec]:
    """Register the built-in forges."""
    return [
        ForgeSpec("local", lazy("devbot.forges.local:create"), recognises=_is_path),
        ForgeSpec(
            "github",
            lazy("devbot.forges.github:create"),
            recognises=_is_on_github,
            credentials=CREDENTIALS,
            needs=NEEDS,
        ),
    ]


def _is_path(remote: Remote, context: AdapterContext) -> bool:
    return remote.scheme == "file"


def _is_on_github(remote: Remote, context: AdapterContext) -> bool:
    return PUBLIC.hosts(remote) or (Site.configured(context.env) or PUBLIC).hosts(remote)
