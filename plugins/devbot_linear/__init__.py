"""Linear, as the tracker."""

from devbot.api import AdapterContext, Needs, TrackerSpec, hookimpl, lazy
from devbot_linear.references import Reference

KEY = "LINEAR_API_KEY"


@hookimpl
def devbot_trackers() -> list[TrackerSpec]:
    """Register the tracker."""
    return [
        TrackerSpec(
            "linear",
            lazy("devbot_linear.tracker:LinearTracker"),
            recognises=lambda reference, context: Reference.parse(reference) is not None,
            configured=_has_a_key,
            credentials=(KEY,),
            needs=Needs("A personal API key, with Read and Write.", required={KEY: ""}),
        )
    ]


def _has_a_key(context: AdapterContext) -> bool:
    return bool(context.env.get(KEY, "").strip())
