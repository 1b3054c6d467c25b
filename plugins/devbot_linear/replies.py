"""The parts of Linear's replies that devbot reads. Each `FIELDS` selects its class."""

from datetime import datetime
from typing import ClassVar, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

T = TypeVar("T")

FINAL = ("completed", "canceled", "duplicate")
"""The kinds of state in which an issue is finished, done or not."""


class Reply(BaseModel):
    """An object of Linear's schema."""

    model_config = ConfigDict(alias_generator=to_camel, frozen=True, defer_build=True)

    FIELDS: ClassVar[str]


class PageInfo(Reply):
    """Whether a list goes on, and from where."""

    has_next_page: bool
    end_cursor: str | None


class Page(Reply, Generic[T]):
    """One page of a list."""

    nodes: list[T]
    page_info: PageInfo


def page_of(fields: str) -> str:
    """Select a `Page`."""
    return f"{{ nodes {{ {fields} }} pageInfo {{ hasNextPage endCursor }} }}"


class Named(Reply):
    """A label, a project, or somebody who has no account."""

    FIELDS = "name"

    name: str


class User(Reply):
    """An account in the workspace."""

    FIELDS = "name isMe guest app active"

    name: str
    is_me: bool
    guest: bool
    app: bool
    active: bool


class Bot(Reply):
    """An integration or an automation."""

    FIELDS = "type name"

    type: str
    name: str | None

    @classmethod
    def of(cls, source: str | None) -> Self | None:
        """Stand for the integration that something came through, if it did."""
        return cls(type=source, name=None) if source else None


class Workspace(Reply):
    """The one that the key belongs to."""

    FIELDS = "urlKey previousUrlKeys"

    url_key: str
    previous_url_keys: list[str]


class State(Reply):
    """A status in a team's workflow."""

    FIELDS = "id name type"

    id: str
    name: str
    type: str


class Blocker(Reply):
    """The issue at the other end of a relation."""

    FIELDS = "identifier trashed state { type }"

    class Stage(Reply):
        """The kind of its state."""

        type: str

    identifier: str
    trashed: bool | None
    state: Stage


class Relation(Reply):
    """A relation that points at an issue."""

    FIELDS = f"type issue {{ {Blocker.FIELDS} }}"

    type: str
    issue: Blocker


class Post(Reply):
    """A comment."""

    FIELDS = f"""
        id body quotedText createdAt editedAt
        user {{ {User.FIELDS} }} botActor {{ {Bot.FIELDS} }} externalUser {{ name }}
    """

    id: str
    body: str
    quoted_text: str | None
    """The words of the description that it was made on."""
    created_at: datetime
    edited_at: datetime | None
    user: User | None
    bot_actor: Bot | None
    external_user: Named | None


class Link(Reply):
    """What Linear calls an attachment: a URL, which may be that of an upload."""

    FIELDS = f"""
        url title updatedAt sourceType creator {{ {User.FIELDS} }} externalUserCreator {{ name }}
    """

    url: str
    title: str
    updated_at: datetime
    source_type: str | None
    """The integration that made it."""
    creator: User | None
    external_user_creator: Named | None


class Change(Reply):
    """What one actor did to an issue, from `created_at` until `updated_at`."""

    FIELDS = f"""
        createdAt updatedAt toTitle updatedDescription addedLabelIds
        actor {{ {User.FIELDS} }} botActor {{ {Bot.FIELDS} }}
        descriptionUpdatedBy {{ {User.FIELDS} }}
    """

    created_at: datetime
    updated_at: datetime
    to_title: str | None
    updated_description: bool | None
    added_label_ids: list[str] | None
    actor: User | None
    bot_actor: Bot | None
    description_updated_by: list[User] | None


class Heading(Reply):
    """What a listed issue and a fetched one share."""

    FIELDS = f"""
        identifier title url createdAt trashed archivedAt
        state {{ {State.FIELDS} }} labels(first: 20) {page_of(Named.FIELDS)}
    """

    identifier: str
    title: str
    url: str
    created_at: datetime
    trashed: bool | None
    archived_at: datetime | None
    state: State
    labels: Page[Named]

    @property
    def team(self) -> str:
        """Its team's key."""
        return self.identifier.rpartition("-")[0]

    @property
    def closed(self) -> bool:
        """Whether it is finished or put away."""
        return self.state.type in FINAL or self.archived_at is not None


class Listed(Heading):
    """An issue in a list. Linear charges for a nested page's size, so those are small."""

    FIELDS = f"""
        {Heading.FIELDS} updatedAt priority project {{ name }}
        comments(first: 1, orderBy: updatedAt) {page_of("updatedAt")}
        inverseRelations(first: 5) {page_of(Relation.FIELDS)}
    """

    class Touched(Reply):
        """When a comment was last written."""

        updated_at: datetime

    updated_at: datetime
    priority: float
    project: Named | None
    comments: Page[Touched]
    inverse_relations: Page[Relation]


class Issue(Heading):
    """An issue, with its words and where they came from."""

    FIELDS = f"""
        {Heading.FIELDS} description integrationSourceType
        creator {{ {User.FIELDS} }} botActor {{ {Bot.FIELDS} }} externalUserCreator {{ name }}
        asksRequester {{ {User.FIELDS} }} asksExternalUserRequester {{ name }}
        sourceComment {{ {Post.FIELDS} }}
        comments(first: 50) {page_of(Post.FIELDS)}
        attachments(first: 20) {page_of(Link.FIELDS)}
    """

    description: str | None
    integration_source_type: str | None
    creator: User | None
    bot_actor: Bot | None
    external_user_creator: Named | None
    asks_requester: User | None
    asks_external_user_requester: Named | None
    source_comment: Post | None
    comments: Page[Post]
    attachments: Page[Link]
