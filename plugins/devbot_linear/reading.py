"""An issue as it was read: its words, and who wrote each part and when."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple, Self

from devbot.api import Attachment, Comment, ConfigError, NotFoundError, Task, limits, topic_of
from devbot_linear.client import Client
from devbot_linear.references import Reference
from devbot_linear.replies import Bot, Issue, Link, Named, Page, Post, Reply, User, Workspace
from devbot_linear.text import uploads_in

_ISSUE = f"""query($id: String!) {{
    organization {{ {Workspace.FIELDS} }} issue(id: $id) {{ {Issue.FIELDS} }} }}"""


class Actor(NamedTuple):
    """Who did something. An integration may name the member who connected it as the `user`."""

    user: User | None
    bot: Bot | None = None
    outsider: Named | None = None

    @classmethod
    def of(cls, post: Post) -> Self:
        """Return a comment's author."""
        return cls(post.user, post.bot_actor, post.external_user)

    @property
    def name(self) -> str | None:
        """The name to show, unless the account is gone."""
        if person := self.outsider or self.user:
            return person.name
        return (self.bot.name or self.bot.type) if self.bot else None

    @property
    def is_devbot(self) -> bool:
        """Whether it is the account that devbot uses."""
        return self.user is not None and self.user.is_me and not self.outsider


Act = tuple[Actor, datetime]


class _Found(Reply):
    organization: Workspace
    issue: Issue


@dataclass(frozen=True)
class Reading:
    """One issue, with every page of its lists."""

    issue: Issue
    labels: Sequence[str]
    posts: Sequence[Post]
    links: Sequence[Link]
    store: str

    @classmethod
    def of(cls, client: Client, reference: Reference, workspace: str | None) -> Self:
        """Read an issue, which must be in the `workspace` and in the one that its URL names."""
        found = client.ask(f"read {reference}", _Found, "", _ISSUE, id=str(reference))
        issue, key = found.issue, found.issue.identifier
        for wanted in (reference.workspace, workspace):
            check_workspace(found.organization, wanted)
        if issue.trashed:
            raise NotFoundError(f"{key} has been deleted.", "Restore it in Linear.")

        labels = sorted(label.name for label in client.list_of(key, "labels", Named, issue.labels))
        links = [*client.list_of(key, "attachments", Link, issue.attachments)]
        return cls(issue, labels, posts_on(client, key, issue.comments), links, client.uploads)

    @cached_property
    def task(self) -> Task:
        """The issue as the agent gets it."""
        issue = self.issue
        files = {file.id: file for file, _ in reversed(self.files)}
        return Task(
            key=issue.identifier,
            title=issue.title,
            reference=issue.identifier,
            description=issue.description or "",
            url=issue.url,
            created=issue.created_at,
            status=issue.state.name,
            project=issue.team,
            author=self.authors[0].name,
            labels=tuple(self.labels),
            comments=tuple(map(as_comment, self.posts)),
            attachments=tuple(files[key] for key in sorted(files)),
            closed=issue.closed,
        )

    @property
    def authors(self) -> list[Actor]:
        """Everyone whose words the issue was made of."""
        issue = self.issue
        bot = issue.bot_actor or Bot.of(issue.integration_source_type)
        outsider = issue.external_user_creator or issue.asks_external_user_requester
        return [
            Actor(issue.creator, bot, outsider),
            *([Actor(issue.asks_requester)] if issue.asks_requester else []),
            *([Actor.of(issue.source_comment)] if issue.source_comment else []),
        ]

    @cached_property
    def files(self) -> list[tuple[Attachment, Act | None]]:
        """Each mention of an upload, and who made it: None for one in the description."""
        return [*self._files()]

    def _files(self) -> Iterator[tuple[Attachment, Act | None]]:
        for file in uploads_in(self.issue.description or "", self.store):
            yield file, None
        for post in self.posts:
            # What devbot itself posted must not make the ticket count as changed.
            if not (Actor.of(post).is_devbot and topic_of(post.body)):
                yield from ((file, writing(post)) for file in uploads_in(post.body, self.store))
        for link in self.links:
            actor = Actor(link.creator, Bot.of(link.source_type), link.external_user_creator)
            for file in uploads_in(link.url, self.store) if link.url.startswith(self.store) else ():
                yield file.model_copy(update={"name": link.title}), (actor, link.updated_at)


def check_workspace(actual: Workspace, wanted: str | None) -> None:
    """Refuse to take one workspace's ENG-1 for another's."""
    if wanted and wanted not in map(str.lower, [actual.url_key, *actual.previous_url_keys]):
        raise ConfigError(
            f"LINEAR_API_KEY is for the workspace '{actual.url_key}', and not '{wanted}'.",
            "Use a key of that workspace, or correct the URL or LINEAR_WORKSPACE.",
        )


def posts_on(client: Client, key: str, first: Page[Post] | None = None) -> list[Post]:
    """Read the comments, oldest first. Linear sends them newest first."""
    posts, size = {}, 0
    for post in client.list_of(key, "comments", Post, first):
        posts[post.id] = post
        if (size := size + len(post.body.encode(errors="replace"))) > limits.TICKET_BYTES:
            raise ConfigError(
                f"{key} is over the limit of {limits.TICKET_BYTES // limits.MIB} MiB of text.",
                "Describe the work in a new issue.",
            )
    return sorted(posts.values(), key=lambda post: (post.created_at, post.id))


def as_comment(post: Post) -> Comment:
    """Describe a comment. One that was made on the description's words starts with them."""
    quotation = "".join(f"> {line}\n" for line in (post.quoted_text or "").splitlines())
    return Comment(
        id=post.id,
        author=Actor.of(post).name or "Unknown user",
        body=f"{quotation}\n{post.body}" if quotation else post.body,
        created=post.created_at,
        own_account=Actor.of(post).is_devbot,
    )


def writing(post: Post) -> Act:
    """Say who last wrote a comment, and when. Only its author can edit it."""
    return Actor.of(post), post.edited_at or post.created_at
