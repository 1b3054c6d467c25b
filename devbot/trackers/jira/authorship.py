"""Who wrote, edited and labelled a ticket, and whether they are members or customers."""

from collections.abc import Callable, Iterable
from datetime import datetime

from devbot.core import limits
from devbot.core.errors import ConfigError, ServiceError
from devbot.core.tracker import Task, Vetting
from devbot.trackers.jira import replies
from devbot.trackers.jira.client import Client
from devbot.trackers.jira.markup.body import to_markdown
from devbot.trackers.jira.replies import User

_FIELDS = "summary,description,project,creator,reporter,created,attachment,comment"

_Act = tuple[User | None, datetime]


class Authorship:
    """Vets the tickets of one site, as `account`."""

    def __init__(self, client: Client, account: User, *, is_cloud: bool) -> None:
        self._client = client
        self._account = account
        self._is_cloud = is_cloud

    def vet(
        self, task: Task, all_comments: Callable[[], Iterable[replies.IssueComment]]
    ) -> Vetting:
        """Weigh the words of `task`. `all_comments` is for when the ticket holds only some."""
        path, doing = f"issue/{task.key}", f"tell who wrote {task.key}"
        try:
            issue = self._client.read(
                replies.Issue, path, doing, fields=_FIELDS, expand="changelog"
            )
            changes = self._changes(issue, doing)
            posted = {each.id: each for each in getattr(issue.fields.comment, "comments", ())}
            if any(comment.id not in posted for comment in task.comments):
                posted = {each.id: each for each in all_comments()}
        except (ConfigError, ServiceError) as refusal:
            return Vetting.refused(task, refusal.cause)

        fields = issue.fields
        files = {file.id: [_act(file.author, file.created)] for file in fields.attachment or ()}
        # Customers write only in service projects, though a ticket can be moved out of one.
        members_only = (
            fields.project is not None
            and fields.project.project_type_key in ("software", "business", "product_discovery")
            and not any(change.touches("project") for change in changes)
        )
        # A label vouches for the words that are there now, which may not be those in hand.
        now = (fields.summary or issue.key, to_markdown(fields.description))
        is_current = now == (task.title, task.description)
        return Vetting.weigh(
            text=_text(fields, changes),
            comments={each.id: _writing(posted.get(each.id)) for each in task.comments},
            attachments={each.id: files.get(each.id, [_act()]) for each in task.attachments},
            labellings=[(c.author, c.created) for c in changes if c.adds_a_label and is_current],
            objection=lambda user: self._objection(user, members_only=members_only),
        )

    def _changes(self, issue: replies.Issue, doing: str) -> list[replies.Change]:
        log = issue.changelog or replies.Changelog()
        changes = [*log.changes]
        # Cloud puts only a hundred in the ticket.
        if log.total > len(changes):
            changes, path = [], f"issue/{issue.key}/changelog"
            for _ in range(limits.PAGES):
                page = self._client.read(
                    replies.Changelog, path, doing, startAt=len(changes), maxResults=100
                )
                changes += page.changes
                if len(changes) >= page.total:
                    break
            else:
                raise ServiceError(f"The history of {issue.key} is too long to read.")
        return sorted(changes, key=lambda change: change.created)

    def _objection(self, user: User | None, *, members_only: bool) -> str | None:
        if user is None or user.id is None:
            return "somebody who is anonymous or gone"
        if user.id == self._account.id:
            return None

        name = user.display_name or user.id
        if user.account_type == "app":
            return f"{name}, which is an automation"
        if user.account_type == "customer":
            return f"{name}, who is a service-desk customer"
        if user.account_type == "atlassian" and members_only:
            return None

        # A customer can have an ordinary account too. What they lack is a licence.
        who = {"accountId" if self._is_cloud else "key": user.id}
        try:
            profile = self._client.read(
                replies.Profile, "user", f"describe {name}", expand="applicationRoles", **who
            )
        except (ConfigError, ServiceError) as refusal:
            return f"{name}, whose access is not known ({refusal.cause.rstrip('.')})"
        return None if profile.licences else f"{name}, who is a customer or has no Jira licence"


def _text(fields: replies.Fields, changes: list[replies.Change]) -> list[_Act]:
    # An integration files a customer's words under its own name, with them as the reporter.
    authors = [fields.creator, *filter(None, [fields.reporter])]
    acts = [_act(author, fields.created) for author in authors]
    for field in ("summary", "description"):
        edits = [(change.author, change.created) for change in changes if change.touches(field)]
        acts += [edit for edit in edits if edit[0] in authors] + edits[-1:]
    return acts


def _writing(comment: replies.IssueComment | None) -> list[_Act]:
    if comment is None:
        return [_act()]
    when = comment.updated or comment.created
    return [_act(comment.author, when), _act(comment.update_author or comment.author, when)]


def _act(who: User | None = None, when: datetime | None = None) -> _Act:
    return who, when or Vetting.UNDATED
