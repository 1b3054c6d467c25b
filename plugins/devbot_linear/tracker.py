"""The `linear` tracker."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from hashlib import sha256
from uuid import UUID, uuid4

from devbot.api import (
    AdapterContext,
    Attachment,
    Comment,
    ConfigError,
    Listing,
    ServiceError,
    Task,
    Vetting,
    same_status,
    topic_of,
)
from devbot_linear import listings
from devbot_linear.authorship import weigh
from devbot_linear.client import Client
from devbot_linear.query import issue_filter
from devbot_linear.reading import Reading, as_comment, check_workspace, posts_on
from devbot_linear.references import Reference
from devbot_linear.replies import (
    Change,
    Link,
    Listed,
    Named,
    Page,
    Relation,
    Reply,
    State,
    Workspace,
    page_of,
)
from devbot_linear.text import literal

_ACCOUNT = f"query {{ viewer {{ name }} organization {{ {Workspace.FIELDS} }} }}"
_STATES = f"query($after: String) {{ workflowStates(first: 250, after: $after) {page_of('name')} }}"
_WORKFLOW = f"""query($id: String!) {{ issue(id: $id) {{
    state {{ name }} team {{ states(first: 250) {page_of(State.FIELDS)} }} }} }}"""
_MOVE = """mutation($id: String!, $input: IssueUpdateInput!) {
    issueUpdate(id: $id, input: $input) { success } }"""
_COMMENT = "mutation($input: CommentCreateInput!) { commentCreate(input: $input) { success } }"
_EDIT = """mutation($id: String!, $input: CommentUpdateInput!) {
    commentUpdate(id: $id, input: $input) { success } }"""
_LINK = "mutation($input: AttachmentCreateInput!) { attachmentCreate(input: $input) { success } }"


class _Account(Reply):
    viewer: Named
    organization: Workspace


class _Team(Reply):
    states: Page[State]


class _Workflow(Reply):
    state: Named
    team: _Team


class LinearTracker:
    """The issues of the workspace that the key belongs to."""

    # Linear states no limit, so this is one that leaves a wide margin.
    max_comment_length = 30_000

    def __init__(self, context: AdapterContext) -> None:
        self._client = Client(context)
        self._workspace = context.env.get("LINEAR_WORKSPACE", "").strip().lower() or None
        self._relations: dict[str, Page[Relation]] = {}

    def check(self) -> str:
        """Prove that the key works, and say whose it is."""
        account = self._client.ask("sign in", _Account, "", _ACCOUNT)
        check_workspace(account.organization, self._workspace)
        return f"{account.viewer.name} in linear.app/{account.organization.url_key}"

    def identify(self, reference: str) -> str:
        """Name the key. A key does not tell its workspace, so LINEAR_WORKSPACE has to."""
        return f"linear:{self._workspace or ''}/{Reference.required(reference)}"

    def fetch(self, reference: str) -> Task:
        """Read an issue, given its key or its URL."""
        return self._read(reference).task

    def search(self, query: str) -> Iterator[Listing]:
        """List the issues that match, oldest first."""
        wanted = issue_filter(query, cache(self.statuses))
        return self._listed(listings.search(self._client, wanted))

    def look_up(self, references: Sequence[str]) -> Iterator[Listing]:
        """List these issues. One that was moved to another team has lost its key, and is gone."""
        return self._listed(listings.look_up(self._client, map(Reference.required, references)))

    def blockers(self, listing: Listing) -> Sequence[str]:
        """Answer from the relations that came with the listing, if those were all."""
        return listings.open_blockers(self._client, listing.key, self._relations.get(listing.key))

    def vet(self, task: Task) -> Vetting:
        """Read the history and then the words, so that no label vouches for older ones."""
        try:
            changes = [*self._client.list_of(task.key, "history", Change)]
            return weigh(task, changes, self._read(task.reference))
        except (ConfigError, ServiceError) as refusal:
            return Vetting.refused(task, refusal.cause)

    def download(self, attachment: Attachment) -> Iterator[bytes]:
        """Stream an upload. The key goes to Linear's file store and nowhere else."""
        return self._client.download(f"download {attachment.name}", attachment.location)

    def comments(self, task: Task) -> Sequence[Comment]:
        """Read every page of the comments, replies among them."""
        return [*map(as_comment, posts_on(self._client, task.key))]

    def add_comment(self, task: Task, markdown: str) -> str:
        """Post a comment and return its id.

        A marked one's id comes from its text, so Linear refuses a second copy even if the first
        was still on its way when devbot looked for it.
        """
        if not topic_of(markdown):
            return self._post(task, markdown, uuid4())

        digest = sha256(f"{task.key}\n{markdown}".encode(errors="replace")).digest()
        own_id = UUID(bytes=digest[:16], version=4)
        try:
            return self._post(task, markdown, own_id)
        except ServiceError:
            if any(each.id == str(own_id) and each.own_account for each in self.comments(task)):
                return str(own_id)
        # A comment that a person deleted may still hold the id.
        return self._post(task, markdown, uuid4())

    def edit_comment(self, task: Task, comment_id: str, markdown: str) -> None:
        """Replace a comment's text."""
        aim, edit = f"edit a comment on {task.key}", {"body": literal(markdown)}
        self._client.change(aim, "commentUpdate", _EDIT, id=comment_id, input=edit)

    def statuses(self) -> Sequence[str]:
        """List the states of every team that the key can see."""
        states = self._client.pages("list the states", Named, "workflowStates", _STATES)
        return sorted({state.name for state in states})

    def move(self, task: Task, status: str) -> None:
        """Put the issue in its own team's state of that name."""
        aim = f"move {task.key} to '{status}'"
        workflow = self._client.ask(aim, _Workflow, "issue", _WORKFLOW, id=task.key)
        if same_status(workflow.state.name, status):
            return

        states = workflow.team.states.nodes
        if state := next((each for each in states if same_status(each.name, status)), None):
            self._client.change(aim, "issueUpdate", _MOVE, id=task.key, input={"stateId": state.id})
            return
        raise ServiceError(
            f"The team of {task.key} has no state '{status}'. "
            f"It has: {', '.join(sorted(state.name for state in states))}.",
            "Name one of those under `statuses` in .devbot/settings.json, or add it in Linear.",
        )

    def link(self, task: Task, url: str, title: str) -> None:
        """Attach the URL, unless it is there: a second one would overwrite an integration's."""
        if all(link.url != url for link in self._client.list_of(task.key, "attachments", Link)):
            link = {"issueId": task.key, "url": url, "title": title}
            self._client.change(f"link {task.key}", "attachmentCreate", _LINK, input=link)

    def _read(self, reference: str) -> Reading:
        return Reading.of(self._client, Reference.required(reference), self._workspace)

    def _post(self, task: Task, markdown: str, comment_id: UUID) -> str:
        comment = {"id": str(comment_id), "issueId": task.key, "body": literal(markdown)}
        self._client.change(f"comment on {task.key}", "commentCreate", _COMMENT, input=comment)
        return str(comment_id)

    def _listed(self, issues: Iterable[Listed]) -> Iterator[Listing]:
        found = [*issues]
        self._relations |= {issue.identifier: issue.inverse_relations for issue in found}
        return iter([listings.as_listing(self._client, issue) for issue in found])
