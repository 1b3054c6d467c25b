"""The parts of Jira's replies that devbot reads. Cloud and Data Center share their shape."""

from datetime import datetime

from pydantic import AliasChoices, AliasPath, ConfigDict, Field
from pydantic.alias_generators import to_camel

from devbot.core.value import Value
from devbot.trackers.jira.markup.body import Body

ISSUE_FIELDS = "summary,description,status,project,issuetype,reporter,labels,attachment,created"


class Reply(Value):
    """A JSON object from Jira."""

    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True)


class User(Reply):
    """An account, of which little is left once it is deleted."""

    id: str | None = Field(None, validation_alias=AliasChoices("accountId", "key", "name"))
    display_name: str | None = None
    account_type: str | None = None
    """On Cloud: `atlassian`, `app` or `customer`."""


class Profile(Reply):
    """An account, with the number of Jira's products that it may use."""

    licences: int = Field(0, validation_alias=AliasPath("applicationRoles", "size"))


class Named(Reply):
    """A status, a component or an issue type."""

    name: str


class Keyed(Reply):
    """A project or an issue."""

    key: str


class Project(Keyed):
    """Where an issue is."""

    project_type_key: str | None = None


class Status(Named):
    """Where an issue stands."""

    category: str | None = Field(None, validation_alias=AliasPath("statusCategory", "key"))


class Priority(Named):
    """How urgent an issue is."""

    id: str = ""
    icon_url: str = ""


class LinkType(Named):
    """A kind of link, with the words for the end that it points to."""

    inward: str = ""


class Link(Reply):
    """A link to another issue, which is named under the words that describe it."""

    type: LinkType
    inward_issue: "Issue | None" = None


class File(Reply):
    """An attachment."""

    id: str
    filename: str
    content: str
    size: int | None = None
    author: User | None = None
    created: datetime | None = None


class Fields(Reply):
    """An issue's fields. Any may be null, or hidden by the project."""

    summary: str | None = None
    description: Body | None = None
    status: Status | None = None
    project: Project | None = None
    issuetype: Named | None = None
    creator: User | None = None
    reporter: User | None = None
    labels: tuple[str, ...] | None = None
    attachment: tuple[File, ...] | None = None
    comment: "CommentPage | None" = None
    priority: Priority | None = None
    components: tuple[Named, ...] | None = None
    issuelinks: tuple[Link, ...] | None = None
    created: datetime | None = None
    updated: datetime | None = None

    @property
    def closed(self) -> bool:
        """Whether the status is in the category Done, whatever it is called."""
        return self.status is not None and self.status.category == "done"


class ChangedField(Reply):
    """One field, before and after."""

    field: str
    from_string: str | None = None
    to_string: str | None = None


class Change(Reply):
    """What somebody did to a ticket at one time."""

    author: User | None = None
    created: datetime
    items: tuple[ChangedField, ...] = ()

    def touches(self, field: str) -> bool:
        """Say whether that field changed."""
        return any(item.field.lower() == field for item in self.items)

    @property
    def adds_a_label(self) -> bool:
        """Whether the ticket gained a label. None has a space in it."""
        return any(
            {*(item.to_string or "").split()} - {*(item.from_string or "").split()}
            for item in self.items
            if item.field == "labels"
        )


class Changelog(Reply):
    """Some of a ticket's history."""

    changes: tuple[Change, ...] = Field((), validation_alias=AliasChoices("histories", "values"))
    total: int = 0


class Transition(Reply):
    """A way out of the present status."""

    id: str
    destination: str = Field(validation_alias=AliasPath("to", "name"))


class Issue(Keyed):
    """A ticket."""

    fields: Fields
    changelog: Changelog | None = None
    transitions: tuple[Transition, ...] = ()
    """Those that this account may take now, if they were asked for."""


class IssueComment(Reply):
    """One comment."""

    id: str
    author: User | None = None
    body: Body | None = None
    created: datetime | None = None
    update_author: User | None = None
    updated: datetime | None = None


class CommentPage(Reply):
    """Some of a ticket's comments."""

    comments: tuple[IssueComment, ...]
    total: int


class SearchPage(Reply):
    """Some of a search's results. Cloud pages by token, and Data Center by count."""

    issues: tuple[Issue, ...]
    next_page_token: str | None = None
    total: int = 0


class IssueError(Reply):
    """Why an issue that exists could not be read just now."""

    error_message: str = ""


class Batch(Reply):
    """Issues that Cloud was asked for by key."""

    issues: tuple[Issue, ...] = ()
    issue_errors: tuple[IssueError, ...] = ()


class ServerInfo(Reply):
    """What a site says of itself."""

    base_url: str
