"""The built-in trackers, and how each knows a task of its own. No client is imported here."""

import re

from devbot.core.adapters import AdapterContext, Needs, TrackerSpec, hookimpl, lazy
from devbot.services.github import CREDENTIALS as GITHUB_CREDENTIALS
from devbot.services.github import NEEDS as GITHUB_NEEDS
from devbot.trackers.references import is_markdown_path, jira_key, parse_url

_ISSUE_NUMBER = re.compile(r"(#|gh-)?[0-9]+", re.IGNORECASE)
_ISSUE_PATH = re.compile(r"/[^/]+/[^/]+/issues/[0-9]+/?")


@hookimpl
def devbot_trackers() -> list[TrackerSpec]:
    """Register the built-in trackers. The first that recognises a task gets it."""
    return [
        TrackerSpec(
            "markdown",
            lazy("devbot.trackers.markdown.tracker:MarkdownTracker"),
            recognises=_is_markdown_task,
            configured=lambda context: _is_set("DEVBOT_TASKS_DIR", context),
            needs=Needs("A folder of tickets.", optional={"DEVBOT_TASKS_DIR": "tasks"}),
        ),
        TrackerSpec(
            "jira",
            lazy("devbot.trackers.jira.tracker:JiraTracker"),
            recognises=_is_jira_task,
            configured=_has_jira,
            credentials=("JIRA_API_TOKEN",),
            needs=Needs(
                "Without an email, the token is a Data Center personal token.",
                required={"JIRA_BASE_URL": "https://example.atlassian.net", "JIRA_API_TOKEN": ""},
                optional={"JIRA_EMAIL": ""},
            ),
        ),
        TrackerSpec(
            "github",
            lazy("devbot.trackers.github:create"),
            recognises=_is_github_task,
            configured=_has_github,
            credentials=GITHUB_CREDENTIALS,
            needs=GITHUB_NEEDS,
        ),
    ]


def _is_markdown_task(reference: str, context: AdapterContext) -> bool:
    if "://" in reference or _ISSUE_NUMBER.fullmatch(reference):
        return False
    has_folder = _is_set("DEVBOT_TASKS_DIR", context)
    for_jira = _has_jira(context) and _is_jira_task(reference, context)
    return is_markdown_path(reference) or (has_folder and not for_jira)


def _is_jira_task(reference: str, context: AdapterContext) -> bool:
    # `gh-42` has the form of a key too. A Jira project named GH needs DEVBOT_TRACKER or a URL.
    return jira_key(reference) is not None and not _ISSUE_NUMBER.fullmatch(reference)


def _is_github_task(reference: str, context: AdapterContext) -> bool:
    if not (url := parse_url(reference)):
        return bool(_ISSUE_NUMBER.fullmatch(reference))

    api = parse_url(context.env.get("GITHUB_API_URL", ""))
    hosts = {"github.com", api and api.hostname, context.remote and context.remote.host}
    return url.hostname in hosts and bool(_ISSUE_PATH.fullmatch(url.path))


def _has_jira(context: AdapterContext) -> bool:
    return _is_set("JIRA_BASE_URL", context)


def _has_github(context: AdapterContext) -> bool:
    on_github = context.remote is not None and context.remote.host == "github.com"
    return on_github or _is_set("GITHUB_REPO", context) or _is_set("GITHUB_API_URL", context)


def _is_set(name: str, context: AdapterContext) -> bool:
    return bool(context.env.get(name, "").strip())
