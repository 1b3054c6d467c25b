"""Who wrote, edited and labelled an issue, in one GraphQL query."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any

from devbot.core.errors import ConfigError, ServiceError
from devbot.core.tracker import Task, Vetting, same_status
from devbot.services.github import graphql
from devbot.services.github.client import GHOST, Client
from devbot.services.github.graphql import ACTOR, PAGE_INFO, login_of
from devbot.services.github.uploads import find_uploads

_WRITING = f"author {ACTOR} createdAt editor {ACTOR} lastEditedAt"
_COMMENT = f"fullDatabaseId {_WRITING}"
_EVENT = f"actor {ACTOR} createdAt"
_ISSUE = f"""
    title body {_WRITING}
    userContentEdits(first: 100) {{ nodes {{ editor {ACTOR} editedAt }} }}
    renames: timelineItems(last: 100, itemTypes: [RENAMED_TITLE_EVENT]) {{
        nodes {{ __typename ... on RenamedTitleEvent {{ {_EVENT} }} }}
    }}
    labellings: timelineItems(last: 100, itemTypes: [LABELED_EVENT]) {{
        nodes {{ __typename ... on LabeledEvent {{ {_EVENT} label {{ name }} }} }}
    }}
    comments(first: 100) {{ {PAGE_INFO} nodes {{ {_COMMENT} }} }}
"""

# A template's labels are added in the author's name, a moment after the issue is.
_TEMPLATE_DELAY = timedelta(seconds=10)

_Act = tuple[str, datetime]


def vet(
    client: Client,
    number: int,
    task: Task,
    statuses: Sequence[str],
    can_write: Callable[[str], bool],
) -> Vetting:
    """Weigh the words of `task`, which is this issue as it was fetched."""
    aim, parent = f"learn who wrote {client.name}#{number}", f"issue(number: {number})"
    try:
        issue = graphql.ask(client, aim, f"{parent} {{ {_ISSUE} }}")["issue"]
        posts = graphql.nodes(client, aim, parent, "comments", _COMMENT, issue["comments"])
        written = {post["fullDatabaseId"]: _writing(post) for post in posts}
    except (ConfigError, ServiceError) as refusal:
        return Vetting.refused(task, refusal.cause)

    def objection(login: str) -> str | None:
        if login == GHOST:
            return "an account that is gone"
        if login.endswith("[bot]"):
            return f"{login}, which is an automation"
        try:
            return None if can_write(login) else f"{login}, who cannot write to {client.name}"
        except (ConfigError, ServiceError) as refusal:
            return f"{login}, whose access is not known ({refusal.cause.rstrip('.')})"

    # A label vouches for the words that are there now, which may not be those in hand.
    is_current = (issue["title"], issue["body"]) == (task.title, task.description)
    comments = {
        comment.id: [
            act
            for act in written.get(comment.id, [(GHOST, Vetting.UNDATED)])
            if not (comment.own_account and act[0] == comment.author)
        ]
        for comment in task.comments
    }
    vetting = Vetting.weigh(
        text=_text(issue),
        comments=comments,
        labellings=_labellings(client, issue, statuses) if is_current else [],
        objection=objection,
    )

    trusted = [each.body for each in task.comments if each.id not in vetting.untrusted_comments]
    trusted += [] if vetting.doubt else [task.description]
    unvouched = {*task.attachments} - {*find_uploads(client.site, trusted)}
    return vetting.model_copy(
        update={"untrusted_attachments": frozenset(each.id for each in unvouched)}
    )


def _text(issue: Any) -> list[_Act]:
    author = login_of(issue["author"])
    edits = [_act(edit, "editor", "editedAt") for edit in _nodes(issue["userContentEdits"])]
    renames = [_act(event, "actor", "createdAt") for event in _nodes(issue["renames"])]
    # A correction by somebody else leaves the rest of what the author last wrote in place.
    own = [act for act in edits + renames if act[0] == author]
    return [_act(issue, "author", "createdAt"), *own, *_last_edit(issue), *renames[-1:]]


def _writing(comment: Any) -> list[_Act]:
    # Its author may have edited it at any time until the last edit.
    dated = "lastEditedAt" if comment["lastEditedAt"] else "createdAt"
    return [_act(comment, "author", dated), *_last_edit(comment)]


def _last_edit(post: Any) -> list[_Act]:
    return [_act(post, "editor", "lastEditedAt")] if post["lastEditedAt"] else []


def _labellings(client: Client, issue: Any, statuses: Sequence[str]) -> list[_Act]:
    author, created = _act(issue, "author", "createdAt")
    found = []
    for event in _nodes(issue["labellings"]):
        who, when = _act(event, "actor", "createdAt")
        is_status = any(same_status(event["label"]["name"], status) for status in statuses)
        by_template = who == author and when - created <= _TEMPLATE_DELAY
        if not (by_template or (is_status and who == client.account)):
            found.append((who, when))
    return found


def _act(node: Any, who: str, when: str) -> _Act:
    return login_of(node[who]), datetime.fromisoformat(node[when])


def _nodes(connection: Any) -> list[Any]:
    return [node for node in (connection or {}).get("nodes") or () if node]
