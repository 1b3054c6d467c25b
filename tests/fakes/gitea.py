"""Just enough of Gitea for the faults that a real one cannot be made to show."""

from tests.fakes.contracts import Contract
from tests.fakes.server import FakeServer, RefusedError, Reply, route

TOKEN = "0123456789abcdef0123456789abcdef01234567"
BOT = {"id": 2, "login": "devbot"}
REPORTER = {"id": 3, "login": "reporter"}

_TIMES = dict.fromkeys(["created_at", "updated_at"], "2026-01-01T00:00:00Z")
_REPOSITORY = "/api/v1/repos/acme/widgets"

# Where Gitea departs from its own description.
_KNOWN = [
    r"reply \d+ .*None is not of type",  # Go writes nil as null.
    r"/teams: undescribed status 405",  # The owner is a person.
    r"/status: reply 200 at \$.state: '' is not one of",  # The commit has none.
]


def contract_violations(exchanges):
    """Check the API calls to an instance under `/git` against Gitea's own description."""
    calls = [each for each in exchanges if "/api/" in each.request.path]
    return Contract.load("gitea-1.25.5.swagger.json.gz", prefix="/git").violations(calls, _KNOWN)


def post(number, body, user, **more):
    return {"id": number, "body": body, "user": user, **_TIMES, **more}


class FakeGitea(FakeServer):
    """The repository acme/widgets, with issue 1, served under `/git`."""

    prefix = "/git"

    def __init__(self):
        super().__init__()
        self.home = self.url + self.prefix
        self.comments, self.labels, self.issue_labels, self.pulls = [], [], [], []
        self.attachment = Reply(200, b"A file")
        self.issues = [self._issue(1)]

    def admit(self, request):
        if request.headers.get("Authorization") != f"token {TOKEN}":
            raise RefusedError(401, self.error_body("invalid username, password or token"))

    @route("GET", "/api/v1/user")
    def user(self, request):
        return BOT

    def add_issues(self, count):
        self.issues += [self._issue(len(self.issues) + 1 + more) for more in range(count)]

    def _issue(self, number):
        return post(number, "Please.", REPORTER) | {
            "number": number,
            "title": "Add a feature",
            "state": "open",
            "html_url": f"{self.home}/acme/widgets/issues/{number}",
            "assets": [{"uuid": "a-uuid", "name": "notes.txt", "size": 6, **_TIMES}],
            "comments": 0,
        }

    @route("GET", f"{_REPOSITORY}/issues")
    def list_issues(self, request):
        return _page(request, [i for i in self.issues[::-1] if i["state"] == request.arg("state")])

    @route("GET", _REPOSITORY + "/issues/{number}")
    def issue(self, request, number):
        if int(number) > len(self.issues):
            raise RefusedError(404, self.error_body("not found"))
        return self.issues[int(number) - 1]

    @route("GET", f"{_REPOSITORY}/issues/1/timeline")
    def timeline(self, request):
        return []

    @route("GET", f"{_REPOSITORY}/assignees")
    def assignees(self, request):
        return [BOT]

    @route("GET", "/attachments/a-uuid")
    def download(self, request):
        return self.attachment

    @route("GET", "/user/login")
    def sign_in(self, request):
        return Reply(200, b"<html>Sign in</html>")

    @route("GET", f"{_REPOSITORY}/issues/1/comments")
    def read_comments(self, request):
        return self.comments

    @route("POST", f"{_REPOSITORY}/issues/1/comments")
    def add_comment(self, request):
        self.comments.append(post(len(self.comments) + 1, request.json["body"], BOT))
        return Reply(201, self.comments[-1])

    @route("GET", f"{_REPOSITORY}/labels")
    def read_labels(self, request):
        return _page(request, self.labels)

    @route("POST", f"{_REPOSITORY}/labels")
    def create_label(self, request):
        self.labels.append({"id": len(self.labels) + 1, "name": request.json["name"]})
        return Reply(201, self.labels[-1])

    @route("DELETE", _REPOSITORY + "/labels/{number}")
    def delete_label(self, request, number):
        self.labels = [label for label in self.labels if label["id"] != int(number)]
        return Reply(204)

    @route("POST", f"{_REPOSITORY}/issues/1/labels")
    def label_issue(self, request):
        self.issue_labels += [each for each in self.labels if each["id"] in request.json["labels"]]
        return self.issue_labels

    @route("GET", f"{_REPOSITORY}/pulls")
    def read_pulls(self, request):
        return _page(request, [p for p in self.pulls[::-1] if p["state"] == request.arg("state")])

    @route("POST", f"{_REPOSITORY}/pulls")
    def open_pull(self, request):
        if any(pull["head"]["label"] == request.json["head"] for pull in self.pulls):
            raise RefusedError(409, self.error_body("pull request already exists"))
        return Reply(201, self.add_pull(**request.json))

    def add_pull(self, head, base="main", title="A change", body="", state="open"):
        number = len(self.pulls) + 1
        self.pulls.append(
            {
                "number": number,
                "html_url": f"{self.home}/acme/widgets/pulls/{number}",
                "title": title,
                "body": body,
                "state": state,
                "merged": False,
                "head": {"label": head, "repo_id": 1},
                "base": {"label": base, "repo_id": 1},
            }
        )
        return self.pulls[-1]


def _page(request, items):
    page, limit = int(request.arg("page")), int(request.arg("limit"))
    return Reply(200, items[(page - 1) * limit : page * limit], {"X-Total-Count": str(len(items))})
