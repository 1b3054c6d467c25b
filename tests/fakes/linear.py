"""A Linear workspace on loopback, with its file store.

with FakeLinear() as linear:
    issue = linear.add_issue("ENG-1", "Add tea", "It should be hot.")
    issue.comment("Green, please.")
    ...  # run devbot with linear.env
    assert issue.state == "In Review"

On the way out, all its traffic is checked against Linear's schema, if the contracts are there.
"""

import math
import time
import uuid
from functools import cache

from tests.fakes import contracts, graphql
from tests.fakes.linear_issues import APP, GUEST, ME, STATES, SUSPENDED, Issue, Link, matches, now
from tests.fakes.server import FakeServer, RefusedError, Reply, route

SCHEMA = "linear.schema.graphql.gz"
MOST_POINTS = 10_000


def error(kind, message, code, shown=None):
    extensions = {"type": kind, "code": code, "userPresentableMessage": shown}
    return {"data": None, "errors": [{"message": message, "extensions": extensions}]}


def is_mutation(request):
    return request.path == "/graphql" and request.json["query"].startswith("mutation")


class FakeLinear(FakeServer):
    key = "lin_api_dummy"
    workspace = "acme"

    def __init__(self):
        super().__init__()
        self.issues = {}
        self.states = {"ENG": dict(STATES)}
        """Each team's workflow."""
        self.authorization = self.key
        self.can_write = True
        self.uploads = {}
        """The bytes at each path, or the `Reply` to give."""
        self.comment_ids = set()
        """Those that were ever used."""

    def __exit__(self, *raised):
        super().__exit__(*raised)
        if contracts.are_present():
            assert self.violations() == []

    @property
    def env(self):
        addresses = {"LINEAR_API_URL": f"{self.url}/graphql"}
        return {**addresses, "LINEAR_UPLOADS_URL": f"{self.url}/files", "LINEAR_API_KEY": self.key}

    @property
    def writes(self):
        return [request for request in self.requests() if is_mutation(request)]

    def violations(self):
        """Check the traffic against the schema, or skip the test without it."""
        asked = [each for each in self.exchanges if each.request.path == "/graphql"]
        return graphql.violations(SCHEMA, asked)

    def add_issue(self, key="ENG-1", title="Add tea", description=None, **fields):
        self.issues[key] = Issue(key, title, description, **fields)
        self.states.setdefault(self.issues[key].team, dict(STATES))
        return self.issues[key]

    def upload(self, content):
        """Store a file, and return its URL."""
        path = f"{uuid.uuid4()}/{uuid.uuid4()}"
        self.uploads[path] = content
        return f"{self.url}/files/{path}"

    def url_of(self, issue):
        return f"https://linear.app/{self.workspace}/issue/{issue.key}/a-title"

    def spend_the_budget(self, seconds):
        """Refuse the next request as Linear does: with a 400, and a time in milliseconds."""
        body = error("ratelimited", "Rate limit exceeded", "RATELIMITED")
        headers = {"X-RateLimit-Requests-Reset": str(int((time.time() + seconds) * 1000))}
        self.fail("POST", "/graphql", 400, body=body, headers=headers)

    def lose_reply_to(self, mutation=""):
        """Let the next such mutation have its effect, and answer 502."""

        def lose(request):
            if is_mutation(request) and mutation in request.json["query"]:
                self.after_effect = lambda request: None
                return Reply(502, b"<html>Bad Gateway</html>")
            return None

        self.after_effect = lose

    def admit(self, request):
        if request.headers["Authorization"] != self.authorization:
            said = "Authentication required, not authenticated"
            raise RefusedError(401, error("authentication error", said, "AUTHENTICATION_ERROR"))
        if is_mutation(request) and not self.can_write:
            raise RefusedError(
                400, error("forbidden", "Invalid scope: `write` required", "FORBIDDEN")
            )

    @route("GET", "/files/{path*}")
    def _download(self, request, path):
        content = self.uploads.get(path, Reply(404, b"Not found"))
        return content if isinstance(content, Reply) else Reply(200, content)

    @route("POST", "/graphql")
    def _answer(self, request):
        assert points(request.json["query"]) <= MOST_POINTS, "Linear refuses so complex a query"
        root = {
            "viewer": _user(ME.user),
            "organization": {"urlKey": self.workspace, "previousUrlKeys": ["acme-old"]},
            "issue": lambda id: self._shown(self._issue(id)),
            "issues": self._search,
            "workflowStates": _pages(lambda: [s for t in self.states for s in self._workflow(t)]),
            "issueUpdate": self._update,
            "commentCreate": self._comment,
            "commentUpdate": self._edit,
            "attachmentCreate": self._link,
        }
        return graphql.answer(root, request.json["query"], request.json["variables"])

    def _issue(self, key):
        return self.issues.get(key) or _missing("Issue")

    def _search(self, filter, includeArchived, **page):  # noqa: N803
        hidden = [] if includeArchived else [i for i in self.issues.values() if _put_away(i)]
        shown = [self._shown(each) for each in self.issues.values() if each not in hidden]
        try:
            found = [each for each in shown if matches(each, filter)]
        except KeyError as unknown:
            said = f"Field {unknown} is not defined by type IssueFilter."
            raise RefusedError(400, error("graphql error", said, "BAD_USER_INPUT")) from None
        return _pages(lambda: found)(**page)

    def _update(self, id, input):
        issue = self._issue(id)
        names = {state["id"]: state["name"] for state in self._workflow(issue.team)}
        issue.move(names.get(input["stateId"]) or _missing("WorkflowState"), ME)
        return {"success": True}

    def _comment(self, input):
        if uuid.UUID(input["id"]).version != 4 or input["id"] in self.comment_ids:
            raise RefusedError(200, error("invalid input", "conflict on insert", "INPUT_ERROR"))
        self._issue(input["issueId"]).comment(input["body"], ME, id=input["id"])
        self.comment_ids.add(input["id"])
        return {"success": True}

    def _edit(self, id, input):
        ours = {c.id: c for issue in self.issues.values() for c in issue.comments if c.by == ME}
        (ours.get(id) or _missing("Comment")).edit(input["body"])
        return {"success": True}

    def _link(self, input):
        issue = self._issue(input["issueId"])
        others = [link for link in issue.links if link.url != input["url"]]
        issue.links = [*others, Link(input["url"], input["title"], ME, now())]
        return {"success": True}

    def _workflow(self, team):
        states = self.states[team].items()
        return [{"id": f"{team}/{name}", "name": name, "type": kind} for name, kind in states]

    def _shown(self, issue):
        workflow = self._workflow(issue.team)
        return {
            "identifier": issue.key,
            "number": int(issue.key.rpartition("-")[2]),
            "title": issue.title,
            "description": issue.description,
            "url": self.url_of(issue),
            "createdAt": issue.created,
            "updatedAt": issue.updated,
            "archivedAt": issue.updated if _put_away(issue) else None,
            "trashed": issue.trashed or None,
            "priority": issue.priority,
            "team": {"key": issue.team, "states": _pages(lambda: workflow)},
            "state": next(state for state in workflow if state["name"] == issue.state),
            "project": _named(issue.project),
            "cycle": {"isActive": True} if issue.in_cycle else None,
            "assignee": _user(issue.assignee),
            **_actors(issue.by, "creator", "externalUserCreator"),
            "integrationSourceType": issue.source,
            "asksRequester": _user(issue.requester.user),
            "asksExternalUserRequester": _named(issue.requester.outsider),
            "sourceComment": issue.source_comment and _comment(issue.source_comment),
            "labels": _pages(lambda: map(_named, issue.labels)),
            "comments": _pages(lambda: map(_comment, issue.comments)),
            "attachments": _pages(lambda: map(_link, issue.links)),
            "history": _pages(lambda: map(_change, issue.history)),
            "inverseRelations": _pages(
                lambda: [{"type": kind, "issue": self._shown(it)} for kind, it in issue.relations]
            ),
        }


@cache
def points(query):
    """Price a query by Linear's rule: 0.1 for a value, 1 for an object, times each page's size."""
    from graphql import parse

    def price(field):
        if not field.selection_set:
            return 0.1
        inner = {each.name.value: price(each) for each in field.selection_set.selections}
        sizes = [
            int(each.value.value) for each in field.arguments or () if each.name.value == "first"
        ]
        if "nodes" in inner:
            return inner.pop("nodes") * next(iter(sizes), 50) + sum(inner.values())
        return 1 + sum(inner.values())

    return math.ceil(sum(map(price, parse(query).definitions[0].selection_set.selections)))


def _pages(items):
    """A list that comes newest first."""

    def page(first=50, after=None, orderBy=None):  # noqa: N803
        assert first <= 250, "Linear refuses larger pages"
        every = [*items()][::-1]
        if orderBy:
            every.sort(key=lambda item: item[orderBy], reverse=True)
        end = int(after or 0) + first
        info = {"hasNextPage": end < len(every), "endCursor": str(end) if every else None}
        return {"nodes": every[end - first : end], "pageInfo": info}

    return page


def _missing(kind):
    shown = f"Could not find referenced {kind}."
    raise RefusedError(
        200, error("invalid input", f"Entity not found: {kind}", "INPUT_ERROR", shown)
    )


def _put_away(issue):
    return issue.archived or issue.trashed


def _named(name):
    return name and {"name": name}


def _user(name):
    return name and {
        "name": name,
        "displayName": name.lower(),
        "email": f"{name.lower()}@example.com",
        "isMe": name == ME.user,
        "guest": name == GUEST.user,
        "app": name == APP.user,
        "active": name != SUSPENDED.user,
    }


def _actors(by, user, outsider):
    bot = by.bot and {"type": by.bot, "name": by.bot.title()}
    return {user: _user(by.user), "botActor": bot, outsider: _named(by.outsider)}


def _comment(comment):
    return {
        "id": comment.id,
        "body": comment.body,
        "quotedText": comment.quoted,
        "createdAt": comment.created,
        "editedAt": comment.edited,
        "updatedAt": comment.edited or comment.created,
        **_actors(comment.by, "user", "externalUser"),
    }


def _link(link):
    shown = {"url": link.url, "title": link.title, "updatedAt": link.updated}
    return {
        **shown,
        "sourceType": link.by.bot,
        **_actors(link.by, "creator", "externalUserCreator"),
    }


def _change(change):
    described = change.what.get("updatedDescription") and change.by.user
    return {
        **dict.fromkeys(["toTitle", "updatedDescription", "addedLabelIds"]),
        "descriptionUpdatedBy": [_user(change.by.user)] if described else None,
        "createdAt": change.began,
        "updatedAt": change.ended or change.began,
        **_actors(change.by, "actor", "externalUser"),
        **change.what,
    }
