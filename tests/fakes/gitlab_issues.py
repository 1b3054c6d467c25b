"""The fake GitLab's accounts, project, issues, notes and uploads."""

import itertools
import re
import uuid
from email.parser import BytesParser
from urllib.parse import quote, unquote, urlencode

from tests.fakes.github_web import Storage
from tests.fakes.gitlab_state import DEVELOPER, Account, Issue, MergeRequest, Note, now
from tests.fakes.server import FakeServer, RefusedError, Reply, route

PROJECT = "/api/v4/projects/{project}"

_NOTES = PROJECT + "/{kind}/{number}/notes"
_MAX_NOTE = 1_000_000
_QUICK_ACTION = re.compile(r"^/(close|merge|approve|label|assign)(?: .*)?$\n?", re.I | re.M)


class GitLabIssues(FakeServer):
    prefix = "/gitlab"
    project = "acme/tools/widgets"
    project_id = 77
    login = "dana"
    writer = "maya"
    token = "glpat-dummy-access-token"

    def __init__(self):
        super().__init__()
        self.home = self.url + self.prefix
        self.storage = Storage()
        self.accounts, self.issues, self.merge_requests, self.labels = {}, {}, {}, []
        self.former_names = []
        self.scopes = ["api"]
        """The token's. None once it has expired."""
        self.quick_actions = []
        """Each command that a text has run."""
        self._ids = itertools.count(1001)
        for login, access in ((self.login, "write"), ("maya", "write"), ("rita", "read")):
            self.add_account(login, access)

    def add_account(self, login, access="write", **more):
        """`access` is write, read or None. Return the login."""
        level = {"write": DEVELOPER, "read": 20, None: 0}[access]
        number = self.accounts[login].id if login in self.accounts else next(self._ids)
        self.accounts[login] = Account(number, login, level, **more)
        return login

    def add_issue(self, title="Add a greeting", body="", *, author="maya", labels=()):
        issue = Issue(max(self.issues, default=0) + 1, title, body, author)
        self.issues[issue.number] = issue
        self.label(issue, *labels, by=author)
        return issue

    def add_note(self, record, body, *, author="maya", **more):
        record.notes.append(Note(next(self._ids), author, body, **more))
        return record.notes[-1]

    def label(self, record, *names, by="maya"):
        """Add labels, whose case counts, and create those that are new."""
        for name in names:
            self.labels += [] if name in self.labels else [name]
            if name not in record.labels:
                record.labels.append(name)
                event = {"action": "add", "label": {"name": name}, "created_at": now()}
                record.label_events.append({**event, "user": self.user(by)})

    def edit(self, issue, body, *, by, recorded_as="changed the description"):
        issue.body = body
        self.add_note(issue, recorded_as, author=by, system=True)

    def add_upload(self, content, name):
        """Return the relative URL that GitLab puts in a text."""
        path = f"/uploads/{uuid.uuid4().hex}/{quote(name)}"
        self.storage.files[path] = content
        return path

    def user(self, login):
        """Anyone who is named for the first time is no member."""
        account = self.accounts.get(login) or self.accounts[self.add_account(login, None)]
        return {"id": account.id, "username": login, "name": login.title(), "state": account.state}

    def admit(self, request):
        if "/api/" not in request.path:
            return
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            raise self.refusal(401, "401 Unauthorized")
        if self.scopes is None:
            said = "Token is expired. You can either do re-authorization or token refresh."
            raise RefusedError(401, {"error": "invalid_token", "error_description": said})
        if request.is_write and "api" not in self.scopes and "graphql" not in request.path:
            said = "The request requires higher privileges than provided by the access token."
            raise RefusedError(403, {"error": "insufficient_scope", "error_description": said})
        if named := re.search("/projects/([^/]+)", request.path):
            known = [str(self.project_id), self.project]
            if unquote(named[1]).lower() not in known + self.former_names * (not request.is_write):
                raise self.refusal(404, "404 Project Not Found")

    def refusal(self, status, message):
        return RefusedError(status, {"message": message})

    def page(self, request, items, shape=lambda item: item):
        size, number = min(int(request.arg("per_page", 20)), 100), int(request.arg("page", 1))
        query = urlencode({**request.query, "page": number + 1}, doseq=True)
        link = {"Link": f'<{self.url}{request.path}?{query}>; rel="next"'}
        chosen = [*map(shape, items[(number - 1) * size : number * size])]
        return Reply(200, chosen, link if number * size < len(items) else {})

    def obey(self, text):
        """Run a text's quick actions, and return what is left of it."""
        text = text.replace("\r", "")
        self.quick_actions += _QUICK_ACTION.findall(text)
        return _QUICK_ACTION.sub("", text).rstrip()

    def find(self, kind, number):
        records = self.issues if kind == "issues" else self.merge_requests
        if int(number) not in records:
            raise self.refusal(404, "404 Not found")
        return records[int(number)]

    def change_labels(self, record, asked):
        removed = asked.get("remove_labels", "").split(",")
        record.labels = [name for name in record.labels if name not in removed]
        self.label(record, *filter(None, asked.get("add_labels", "").split(",")), by=self.login)

    def issue_shape(self, issue):
        kind = "merge_requests" if isinstance(issue, MergeRequest) else "issues"
        return {
            "id": 5000 + issue.number,
            "iid": issue.number,
            "project_id": self.project_id,
            "title": issue.title,
            "description": issue.body or None,
            "state": issue.state,
            "author": self.user(issue.author),
            "imported": issue.imported,
            # GitLab may leave it unmoved for a minute, so here it never moves.
            **dict.fromkeys(["created_at", "updated_at"], issue.created),
            "labels": sorted(issue.labels),
            "user_notes_count": sum(not note.system for note in issue.notes),
            "web_url": f"{self.home}/{self.project}/-/{kind}/{issue.number}",
        }

    def note_shape(self, note):
        return {
            **{key: getattr(note, key) for key in ("id", "body", "system", "internal", "imported")},
            **({"position": note.position, "resolved": note.resolved} if note.position else {}),
            "author": self.user(note.author),
            "created_at": note.created,
            "updated_at": note.edited or note.created,
        }

    def note_text(self, request):
        if len(request.json["body"]) > _MAX_NOTE:
            raise self.refusal(400, {"note": [f"is too long (maximum is {_MAX_NOTE} characters)"]})
        return self.obey(request.json["body"])

    @route("GET", "/api/v4/user")
    def _get_self(self, request):
        return self._get_user(request, self.accounts[self.login].id)

    @route("GET", "/api/v4/users")
    def _find_users(self, request):
        wanted = request.arg("username").lower()
        return [self.user(login) for login in self.accounts if login.lower() == wanted]

    @route("GET", "/api/v4/users/{number}")
    def _get_user(self, request, number):
        account = self._account(number)
        return {**self.user(account.username), "bot": account.bot}

    @route("GET", PROJECT)
    def _get_project(self, request, **_):
        return {"id": self.project_id, "path_with_namespace": self.project}

    @route("GET", PROJECT + "/members/all/{number}")
    def _get_member(self, request, number, **_):
        if not (account := self._account(number)).level:
            raise self.refusal(404, "404 Not found")
        return {**self.user(account.username), "access_level": account.level}

    def _account(self, number):
        return next(each for each in self.accounts.values() if each.id == int(number))

    @route("GET", PROJECT + "/labels")
    def _list_labels(self, request, **_):
        return self.page(request, self.labels, lambda name: {"name": name})

    @route("GET", PROJECT + "/issues")
    def _list_issues(self, request, **_):
        labels = set(filter(None, request.arg("labels", "").split(",")))
        found = [
            issue
            for issue in self.issues.values()
            if request.arg("state", "all") in ("all", issue.state)
            if str(issue.number) in request.query.get("iids[]", [str(issue.number)])
            if labels <= set(issue.labels)
            if request.arg("author_username", issue.author) == issue.author
            if request.arg("search", "").lower() in f"{issue.title} {issue.body}".lower()
        ]
        return self.page(request, _sorted(request, found), self.issue_shape)

    @route("GET", PROJECT + "/issues/{number}")
    def _get_issue(self, request, number, **_):
        return self.issue_shape(self.find("issues", number))

    @route("PUT", PROJECT + "/issues/{number}")
    def _edit_issue(self, request, number, **_):
        issue = self.find("issues", number)
        self.change_labels(issue, request.json)
        issue.state = "closed" if request.json.get("state_event") == "close" else issue.state
        return self.issue_shape(issue)

    @route("GET", PROJECT + "/issues/{number}/links")
    def _list_links(self, request, number, **_):
        return [
            {"link_type": kind, "references": {"full": name}, "state": state}
            for kind, name, state in self.find("issues", number).links
        ]

    @route("GET", PROJECT + "/issues/{number}/resource_label_events")
    def _list_label_events(self, request, number, **_):
        return self.page(request, self.find("issues", number).label_events)

    @route("GET", _NOTES)
    def _list_notes(self, request, kind, number, **_):
        return self.page(request, _sorted(request, self.find(kind, number).notes), self.note_shape)

    @route("POST", _NOTES)
    def _post_note(self, request, kind, number, **_):
        note = self.add_note(self.find(kind, number), self.note_text(request), author=self.login)
        return Reply(201, self.note_shape(note))

    @route("PUT", _NOTES + "/{note_id}")
    def _edit_note(self, request, kind, number, note_id, **_):
        for note in self.find(kind, number).notes:
            if str(note.id) == note_id:
                note.body, note.edited = self.note_text(request), now()
                return self.note_shape(note)
        raise self.refusal(404, "404 Not found")

    @route("POST", PROJECT + "/uploads")
    def _upload(self, request, **_):
        head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
        parts = BytesParser().parsebytes(head + request.body).get_payload()
        [part] = (p for p in parts if p.get_param("name", header="Content-Disposition") == "file")
        url = self.add_upload(part.get_payload(decode=True), part.get_filename())
        return Reply(201, {"url": url, "full_path": f"/-/project/{self.project_id}{url}"})

    @route("GET", PROJECT + "/uploads/{secret}/{name}")
    def _download(self, request, secret, name, **_):
        if (path := f"/uploads/{secret}/{quote(name)}") not in self.storage.files:
            raise self.refusal(404, "404 Not Found")
        return Reply(302, headers={"Location": self.storage.signed_url(path)})


def _sorted(request, oldest_first):
    return oldest_first if request.arg("sort") == "asc" else oldest_first[::-1]
