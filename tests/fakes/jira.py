"""Jira Cloud and Data Center, with their authentication, paging, limits and errors.

with FakeJiraCloud() as jira:
    issue = jira.add_issue("PROJ-1", "Add tea", "It should be hot.")
    issue.comment("Green, please.")
    ...  # run devbot with jira.env
    assert issue.status == "In Review"
    assert jira.violations() == []
"""

import json
import re
from base64 import b64encode
from urllib.parse import quote

from tests.fakes.contracts import Contract, adf_violations
from tests.fakes.jira_issues import BOT, WORKFLOW, Issue, matching, plain_fields
from tests.fakes.server import FakeServer, RefusedError, Reply, route

_TEXT_LIMIT = 32_767
_API = "/rest/api/{version}"


class _FakeJira(FakeServer):
    """What the two kinds share. `prefix` is a context path, such as `/jira`."""

    token = "dummy-jira-token"
    page_limit = 100

    def __init__(self, prefix=""):
        super().__init__()
        self.prefix = prefix
        self.base_url = self.url + prefix
        self.issues = {}
        self.customers = {"Cleo"}
        """On Cloud, those with an account for the portal alone."""
        self.unlicensed = {"Cleo", "Uma"}
        self.workflow = dict(WORKFLOW)
        """Each status's transitions, as `{name: destination}`."""

    def add_issue(self, key="PROJ-1", summary="Add tea", description=None, **fields):
        """`description` is text, or an ADF document for Cloud. See `Issue` for the fields."""
        self.issues[key] = Issue(key, summary, description, **fields)
        return self.issues[key]

    def error_body(self, message):
        return {"errorMessages": [message], "errors": {}}

    def admit(self, request):
        version = re.match(rf"{self.prefix}/rest/api/(\w+)/", request.path)
        if version and version[1] != self.version:
            raise RefusedError(404, b"<html>Oops, you've found a dead link.</html>")

    @route("GET", f"{_API}/myself")
    def _myself(self, request, version):
        if not self._signed(request):
            raise RefusedError(401, b"Client must be authenticated to access this resource.")
        return self._user(BOT)

    @route("GET", f"{_API}/serverInfo")
    def _server_info(self, request, version):
        return {"baseUrl": self.url if "/ex/jira/" in self.prefix else self.base_url}

    @route("GET", f"{_API}/status")
    def _statuses(self, request, version):
        return [{"name": name} for name in self.workflow if self._signed(request)]

    @route("GET", f"{_API}/issue/{{key}}")
    def _read_issue(self, request, version, key):
        issue = self._issue(request, key)
        shown = self._shown(issue, request.arg("fields"))
        if request.arg("expand") == "transitions":
            shown["transitions"] = self._transitions(issue)
        if request.arg("expand") == "changelog":
            newest = (
                issue.changes[::-1][: self.page_limit] if self.version == "3" else issue.changes
            )
            shown["changelog"] = {"total": len(issue.changes), "histories": self._changes(newest)}
        return shown

    @route("GET", f"{_API}/user")
    def _profile(self, request, version):
        given = request.arg("accountId") or request.arg("key")
        name = re.sub("^(557058:|JIRAUSER-)", "", given).title()
        return self._user(name) | {"applicationRoles": {"size": int(name not in self.unlicensed)}}

    def _changes(self, changes):
        return [
            {
                **self._by(author=each.author),
                "created": each.at,
                "items": [{"field": each.name, "fromString": each.before, "toString": each.after}],
            }
            for each in changes
        ]

    def _by(self, **people):
        return {role: self._user(name) for role, name in people.items() if name}

    def _shown(self, issue, asked):
        fields = plain_fields(issue, self.issues) | {
            "description": self._body(issue.description),
            "reporter": self._user(issue.reporter),
            "creator": self._user(issue.creator or issue.reporter),
            "comment": {
                "total": len(issue.comments),
                "comments": [*map(self._comment, issue.comments[: self.page_limit])],
            },
            "attachment": [self._attachment(file) for file in issue.attachments],
        }
        names = asked.split(",") if asked else fields
        shown = {name: fields[name] for name in fields if name in names}
        return {"id": issue.id, "key": issue.key, "fields": shown}

    def _by_key(self, request, keys):
        known = self.issues.values() if self._signed(request) else ()
        return {key: each for each in known for key in (each.key, *each.former_keys) if key in keys}

    @route("GET", f"{_API}/issue/{{key}}/comment")
    def _read_comments(self, request, version, key):
        comments, start = self._issue(request, key).comments, int(request.arg("startAt", 0))
        page = [self._comment(each) for each in comments[start : start + self._size(request)]]
        return {"startAt": start, "total": len(comments), "comments": page}

    @route("POST", f"{_API}/issue/{{key}}/comment")
    def _add_comment(self, request, version, key):
        comment = self._issue(request, key).comment(self._accepted(request), author=BOT)
        return Reply(201, self._comment(comment))

    @route("PUT", f"{_API}/issue/{{key}}/comment/{{comment_id}}")
    def _edit_comment(self, request, version, key, comment_id):
        comments = {comment.id: comment for comment in self._issue(request, key).comments}
        if comment_id not in comments:
            raise self._refused(404, f"Can not find a comment for the id: {comment_id}.")
        if comments[comment_id].author != BOT:
            raise self._refused(400, "You do not have the permission to edit this comment.")
        comments[comment_id].body = self._accepted(request)
        return self._comment(comments[comment_id])

    @route("POST", f"{_API}/issue/{{key}}/transitions")
    def _transition(self, request, version, key):
        issue, wanted = self._issue(request, key), request.json["transition"]["id"]
        for transition in self._transitions(issue):
            if transition["id"] == wanted:
                issue.move(transition["to"]["name"])
                return Reply(204)
        raise self._refused(400, f"Transition id '{wanted}' is not valid for this issue.")

    @route("POST", f"{_API}/issue/{{key}}/remotelink")
    def _link(self, request, version, key):
        issue, target = self._issue(request, key), request.json["object"]
        global_id = request.json.get("globalId", str(len(issue.links)))
        if not (0 < len(target["title"]) <= 255 and len(global_id) <= 255):
            raise self._refused(400, "The title and the global id take 1 to 255 characters.")
        status = 200 if global_id in issue.links else 201
        issue.links[global_id] = target
        return Reply(status, {"id": 10_000 + list(issue.links).index(global_id)})

    def _signed(self, request):
        return request.headers.get("Authorization") == self.authorization

    def _refused(self, status, message):
        return RefusedError(status, self.error_body(message))

    def _issue(self, request, key):
        if not self._signed(request) or key.upper() not in self.issues:
            raise self._refused(
                404, "Issue does not exist or you do not have permission to see it."
            )
        return self.issues[key.upper()]

    def _size(self, request):
        return min(int(request.arg("maxResults", 50)), self.page_limit)

    def _search(self, request):
        try:
            found = matching(self.issues.values(), request.arg("jql", ""))
        except ValueError as error:
            raise self._refused(400, f"Error in the JQL Query: {error}") from None
        return [issue for issue in found if self._signed(request)]

    def _transitions(self, issue):
        every = [(status, name) for status, ways in self.workflow.items() for name in ways]
        return [
            {"id": str(11 + every.index((issue.status, name))), "name": name, "to": {"name": to}}
            for name, to in self.workflow[issue.status].items()
        ]

    def _comment(self, comment):
        author = self._by(author=comment.author, updateAuthor=comment.editor or comment.author)
        author["updated"] = comment.updated
        created = "2026-01-02T03:04:05.678+0100"
        return {"id": comment.id, "body": self._body(comment.body), "created": created, **author}

    def _attachment(self, file):
        url = file.url or self.base_url + self._attachment_path(file)
        about = {"filename": file.name, "size": len(file.content), "created": file.created}
        return {"id": file.id, "content": url, **about, **self._by(author=file.author)}

    def _file(self, file_id):
        files = {file.id: file for issue in self.issues.values() for file in issue.attachments}
        if file_id not in files:
            raise self._refused(404, f"The attachment with id '{file_id}' does not exist")
        return files[file_id]

    def _accepted(self, request):
        body = request.json.get("body")
        if not body or len(self._stored(body).encode("utf-16-le")) // 2 > _TEXT_LIMIT:
            reason = (
                "The entered text is too long. It exceeds the allowed limit of 32,767 characters."
            )
            errors = {"comment": reason if body else "Comment body can not be empty!"}
            raise RefusedError(400, {"errorMessages": [], "errors": errors})
        return body


class FakeJiraCloud(_FakeJira):
    """Version 3: an email and a token, ADF, and searches paged by token."""

    version = "3"
    email = "devbot@example.com"

    @property
    def env(self):
        """The variables that point devbot here."""
        login = {"JIRA_EMAIL": self.email, "JIRA_API_TOKEN": self.token}
        return {"JIRA_BASE_URL": self.base_url, **login}

    @property
    def authorization(self):
        return "Basic " + b64encode(f"{self.email}:{self.token}".encode()).decode()

    def violations(self):
        """What broke Atlassian's descriptions. Skips the test where they are not at hand."""
        contract = Contract.load("jira-cloud-v3.openapi.json.gz", self.prefix)
        calls = [each for each in self.exchanges if "/rest/" in each.request.path]
        bodies = [write.json["body"] for write in self.writes if "/comment" in write.path]
        return contract.violations(calls) + [line for doc in bodies for line in adf_violations(doc)]

    @route("GET", "/rest/api/3/search")
    def _removed_search(self, request):
        raise self._refused(410, "The requested API has been removed.")

    @route("GET", "/rest/api/3/search/jql")
    def _search_page(self, request):
        if not re.sub(r"(?i)order by.*", "", request.arg("jql", "")).strip():
            raise self._refused(400, "Unbounded JQL queries are not allowed here.")
        found, start = self._search(request), int(request.arg("nextPageToken", "at0")[2:])
        end = start + self._size(request)
        fields = request.arg("fields")
        issues = [self._shown(i, fields) if fields else {"id": i.id} for i in found[start:end]]
        more = {"nextPageToken": f"at{end}"} if end < len(found) else {}
        return {"issues": issues, "isLast": not more, **more}

    @route("GET", "/rest/api/3/issue/{key}/changelog")
    def _changelog(self, request, key):
        changes, start = self._issue(request, key).changes, int(request.arg("startAt", 0))
        page = changes[start : start + self._size(request)]
        return {"startAt": start, "total": len(changes), "values": self._changes(page)}

    @route("POST", "/rest/api/3/issue/bulkfetch")
    def _bulk_fetch(self, request):
        keys, fields = request.json["issueIdsOrKeys"], ",".join(request.json["fields"])
        if not 0 < len(keys) <= 100:
            raise self._refused(400, "Ask for 1 to 100 issues.")
        issues = [self._shown(issue, fields) for issue in self._by_key(request, keys).values()]
        return {"issues": issues, "issueErrors": []}

    @route("GET", "/rest/api/3/attachment/content/{file_id}")
    def _download(self, request, file_id):
        if not self._signed(request):
            raise self._refused(403, "You do not have permission to view this attachment.")
        location = self._file(file_id).redirect or f"{self.base_url}/media/{file_id}"
        return Reply(303, headers={"Location": location})

    @route("GET", "/media/{file_id}")
    def _media(self, request, file_id):
        return self._file(file_id).content

    def _attachment_path(self, file):
        return f"/rest/api/3/attachment/content/{file.id}"

    def _user(self, name):
        kind = "customer" if name in self.customers else "atlassian"
        kind = "app" if name == "Automation for Jira" else kind
        account = name and {"accountId": f"557058:{name.lower()}", "displayName": name}
        return account and account | {"accountType": kind}

    def _body(self, body):
        if not isinstance(body, str):
            return body
        texts = [[{"type": "text", "text": line}] for line in body.split("\n") if line]
        paragraphs = [{"type": "paragraph", "content": text} for text in texts]
        return {"type": "doc", "version": 1, "content": paragraphs}

    def _stored(self, body):
        if not isinstance(body, dict) or body.get("type") != "doc":
            raise self._refused(400, "Comment body is not valid!")
        return json.dumps(body, ensure_ascii=False, separators=(",", ":"))


class FakeJiraDataCenter(_FakeJira):
    """Version 2: a personal token, wiki markup, and searches paged by count."""

    version = "2"

    @property
    def env(self):
        """The variables that point devbot here."""
        return {"JIRA_BASE_URL": self.base_url, "JIRA_API_TOKEN": self.token}

    @property
    def authorization(self):
        return f"Bearer {self.token}"

    def violations(self):
        """What broke Atlassian's description. Skips the test where it is not at hand."""
        contract = Contract.load("jira-dc-10.3.openapi.json.gz", f"{self.prefix}/rest")
        calls = [each for each in self.exchanges if "/rest/" in each.request.path]
        mistakes = [
            # It has fields and their names as objects, though its own examples have strings.
            r"/search: parameter 'fields' at .* is not of type 'object'",
            r"reply 200 at \$(\.issues\[\d+\])?\.fields\.\w+: .* is not of type 'object'",
            # It has one status where the text says a list, and omits 201 for a new link.
            r"/status: reply 200 at \$: .* is not of type 'object'",
            r"/remotelink: undescribed status 201",
            # It omits the `expand` that Atlassian's guide to application access uses.
            r"/user: unknown query parameter 'expand'",
        ]
        return contract.violations(calls, known=mistakes)

    @route("GET", "/rest/api/2/search")
    def _search_page(self, request):
        found, start = self._search(request), int(request.arg("startAt", 0))
        page = found[start : start + self._size(request)]
        issues = [self._shown(issue, request.arg("fields")) for issue in page]
        return {"startAt": start, "total": len(found), "issues": issues}

    def _search(self, request):
        if not (listed := re.fullmatch(r"key in \((.+)\)", request.arg("jql", ""))):
            return super()._search(request)
        keys = re.findall(r"[\w-]+", listed[1])
        found = self._by_key(request, keys)
        if (gone := set(keys) - set(found)) and request.arg("validateQuery") != "false":
            raise self._refused(400, f"An issue with key '{min(gone)}' does not exist.")
        return list(found.values())

    @route("GET", "/secure/attachment/{file_id}/{name}")
    def _download(self, request, file_id, name):
        if not self._signed(request):
            return b"<html>Log in</html>"
        file = self._file(file_id)
        return Reply(302, headers={"Location": file.redirect}) if file.redirect else file.content

    def _attachment_path(self, file):
        return f"/secure/attachment/{file.id}/{quote(file.name, safe='')}"

    def _user(self, name):
        return name and {"key": f"JIRAUSER-{name}", "name": name.lower(), "displayName": name}

    def _body(self, body):
        return body

    def _stored(self, body):
        if not isinstance(body, str):
            raise self._refused(400, "Can not deserialize instance of java.lang.String")
        return body
