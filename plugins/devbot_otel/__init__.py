"""Sends a span for each run, step and agent call to an OpenTelemetry collector."""

import logging
from collections.abc import Mapping

from devbot.api import DevbotError, Event, History, events, hookimpl, missing_extra
from devbot_otel.variables import Variables

log = logging.getLogger(__name__)


@hookimpl
def devbot_event(event: Event, history: History, env: Mapping[str, str]) -> None:
    """Export when a run reaches an outcome, so that a dead collector is waited for only once."""
    if isinstance(event, events.RunFinished):
        try:
            _export_if_configured(history, env)
        except DevbotError as error:
            log.warning("The trace of %s was not sent: %s", history.started.task_key, error)


def _export_if_configured(history: History, env: Mapping[str, str]) -> None:
    if not (variables := Variables(env)).enabled:
        return
    try:
        # Every command loads this package, and the SDK is optional and slow to import.
        from devbot_otel.export import export
    except ModuleNotFoundError:
        raise missing_extra("otel") from None
    export(history, variables)
