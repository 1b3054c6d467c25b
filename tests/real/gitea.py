"""A real Gitea on loopback, and the people and repositories on it."""

import base64
import itertools
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import requests
import tenacity

from tests.real import install

PASSWORD = "dummy-password"
BOT_SCOPES = ["write:repository", "write:issue", "read:user", "read:organization"]

_VERDICTS = {"changes": "REQUEST_CHANGES", "approve": "APPROVED", "comment": "COMMENT"}
_STATES = {"pending": "pending", "passed": "success", "failed": "failure"}

_CONFIG = """\
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/git/
; No proxy stands in front to take the sub-path off.
USE_SUB_URL_PATH = true
LOCAL_ROOT_URL = http://127.0.0.1:{port}/git/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1000$32
[api]
; Small pages, so that a few items need several.
MAX_RESPONSE_ITEMS = 3
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[actions]
ENABLED = true
DEFAULT_ACTIONS_URL = self
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


def free_ports(count):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def eventually(look):
    """Return what `look` finds, once it finds something: servers work in the background."""
    return tenacity.Retrying(
        retry=tenacity.retry_if_not_result(bool)
        | tenacity.retry_if_exception_type(requests.ConnectionError),
        stop=tenacity.stop_after_delay(90),
        wait=tenacity.wait_fixed(0.1),
    )(look)


@contextmanager
def running(argv, log, **options):
    with log.open("wb") as output:
        server = subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options
        )
    try:
        yield
    except tenacity.RetryError:
        raise AssertionError(f"{argv} did not start:\n{log.read_text()[-3000:]}") from None
    finally:
        server.kill()
        server.wait()


@dataclass(frozen=True)
class Account:
    url: str
    login: str
    token: str

    def __call__(self, method, path, body=None, **options):
        """Call the API as this account."""
        reply = requests.request(
            method, f"{self.url}/api/v1{path}", json=body, auth=self.auth, timeout=60, **options
        )
        assert reply.ok, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if "json" in reply.headers.get("Content-Type", "") else reply.text

    @property
    def auth(self):
        return self.login, self.token

    def browser(self):
        """Return a session that is signed in to the web pages."""
        session, form = requests.Session(), {"user_name": self.login, "password": PASSWORD}
        session.post(f"{self.url}/user/login", form, timeout=60).raise_for_status()
        return session


class Gitea:
    """The organisation `acme`, whose owner is `admin`, and accounts named for their access."""

    def __init__(self, url):
        self.url = url
        self.accounts = {}
        self._numbers = itertools.count(1)

        self.admin = self.sign_in("admin", ["all"])
        self.bot = self.account("devbot", BOT_SCOPES)
        self.maintainer, self.reader, self.reporter, self.outsider = (
            self.account(login) for login in ("maintainer", "reader", "reporter", "outsider")
        )

        self.admin("POST", "/orgs", {"username": "acme"})
        self.team("writers", "write", self.bot, self.maintainer)

    def account(self, login, scopes=("all",)):
        user = {"username": login, "email": f"{login}@example.com", "password": PASSWORD}
        self.admin("POST", "/admin/users", user | {"must_change_password": False})
        self.accounts[login] = self.sign_in(login, scopes)
        return self.accounts[login]

    def sign_in(self, login, scopes):
        wanted = {"name": f"test-{next(self._numbers)}", "scopes": scopes}
        made = Account(self.url, login, PASSWORD)("POST", f"/users/{login}/tokens", wanted)
        return Account(self.url, login, made["sha1"])

    def team(self, name, access, *members):
        units = dict.fromkeys(["repo.code", "repo.issues", "repo.pulls"], access)
        wanted = {"name": name, "permission": access, "includes_all_repositories": True}
        team = self.admin("POST", "/orgs/acme/teams", wanted | {"units_map": units})
        for member in members:
            self.admin("PUT", f"/teams/{team['id']}/members/{member.login}")
        return team

    def repository(self, name=None, **options):
        wanted = {"name": name or f"widgets-{next(self._numbers)}", "default_branch": "main"}
        made = self.admin("POST", "/orgs/acme/repos", wanted | {"auto_init": True} | options)
        return Repository(self, made["full_name"])


@dataclass(frozen=True)
class Repository:
    """Has the verbs of `devbot.testing.following.People`, and the fake GitHub's others.

    A `pull` is a number or anything that has one, and an `author` is a login.
    """

    gitea: Gitea
    name: str

    writer = "maintainer"

    @property
    def url(self):
        return f"{self.gitea.url}/{self.name}"

    def __call__(self, method, path="", body=None, *, by=None, **options):
        """Call the repository's API, as the maintainer unless `by` is someone else."""
        return (by or self.gitea.maintainer)(method, f"/repos/{self.name}{path}", body, **options)

    def label(self, name):
        return self("POST", "/labels", {"name": name, "color": "#0e8a16"})["id"]

    def issue(self, title="Add a feature", body="Please.", *, labels=(), by=None):
        wanted = {"title": title, "body": body, "labels": labels}
        return self("POST", "/issues", wanted, by=by)["number"]

    def add_account(self, login, access="write"):
        """Give an account write or read access, and return its login."""
        if login not in self.gitea.accounts:
            self.gitea.account(login)
        self("PUT", f"/collaborators/{login}", {"permission": access}, by=self.gitea.admin)
        return login

    def comment(self, pull, body, *, by=None, author=writer):
        by = by or self.gitea.accounts[author]
        return self("POST", f"/issues/{_number(pull)}/comments", {"body": body}, by=by)["id"]

    def review(self, pull, body="", verdict="changes", *, author=writer, comments=()):
        wanted = {"body": body, "event": _VERDICTS.get(verdict, verdict), "comments": comments}
        by = self.gitea.accounts[author]
        return self("POST", f"/pulls/{_number(pull)}/reviews", wanted, by=by)["id"]

    def comment_on_line(self, pull, path, line, body, *, author=writer):
        """Start a thread, and return it."""
        comments = [{"path": path, "new_position": line, "body": body}]
        review = self.review(pull, "", "comment", author=author, comments=comments)
        return self("GET", f"/pulls/{_number(pull)}/reviews/{review}/comments")[0]

    def answer_in(self, pull, thread, body, *, author=writer):
        place = {"path": thread["path"], "line": thread["position"], "side": "proposed"}
        form = {"content": body, "reply": thread["pull_request_review_id"], "single_review": True}
        self._submit(f"/pulls/{_number(pull)}/files/reviews/comments", form | place, author)

    def resolve(self, pull, thread):
        form = {"action": "Resolve", "comment_id": thread["id"]}
        self._submit("/issues/resolve_conversation", form, self.writer)

    def said_in(self, pull, thread=None):
        """The author and text of each comment in a thread, or else in the conversation."""
        posts = self.comments(_number(pull))
        if thread:
            path, pages = f"/pulls/{_number(pull)}/reviews", itertools.count(1)
            batches = iter(lambda: self("GET", f"{path}?limit=3&page={next(pages)}"), [])
            posts = [
                post
                for review in itertools.chain.from_iterable(batches)
                for post in self("GET", f"{path}/{review['id']}/comments")
                if (post["path"], post["position"]) == (thread["path"], thread["position"])
            ]
        return [(p["user"]["login"], p["body"]) for p in sorted(posts, key=lambda p: p["id"])]

    def set_check(self, commit, name, state, log=""):
        """Report as outside CI does, with no log but the end of one as the description."""
        wanted = {"context": name, "state": _STATES.get(state, state), "description": log[-140:]}
        self("POST", f"/statuses/{commit}", wanted)

    def tip(self, branch):
        return self("GET", f"/commits?limit=1&sha={quote(branch)}")[0]["sha"]

    def push(self, branch, files=None):
        """Commit as a person, to a branch that starts from `main` if it is new."""
        exists = self._find(f"/branches/{quote(branch)}")
        start, changes = branch if exists else "main", []
        for path, text in (files or {f"{uuid.uuid4()}.txt": "A change\n"}).items():
            old = self._find(f"/contents/{quote(path)}?ref={quote(start)}")
            how = {"operation": "update", "sha": old["sha"]} if old else {"operation": "create"}
            changes.append(
                {"path": path, "content": base64.b64encode(text.encode()).decode()} | how
            )
        wanted = {"branch": start, "new_branch": branch, "files": changes}
        return self("POST", "/contents", wanted)["commit"]["sha"]

    def close(self, pull):
        self("PATCH", f"/pulls/{_number(pull)}", {"state": "closed"})

    def comments(self, number):
        return self("GET", f"/issues/{number}/comments")

    def labels_on(self, number):
        return [label["name"] for label in self("GET", f"/issues/{number}/labels")]

    def branch(self, name, path="change.txt", content=b"A change\n", *, by=None):
        wanted = {"content": base64.b64encode(content).decode(), "new_branch": name}
        return self("POST", f"/contents/{path}", wanted, by=by)["commit"]["sha"]

    def merge(self, pull, **options):
        url = f"{self.gitea.url}/api/v1/repos/{self.name}/pulls/{_number(pull)}/merge"
        body, auth = {"Do": "merge", **options}, self.gitea.maintainer.auth
        # It refuses until it has checked for conflicts.
        eventually(lambda: requests.post(url, json=body, auth=auth, timeout=60).ok)

    def _find(self, path):
        url = f"{self.gitea.url}/api/v1/repos/{self.name}{path}"
        reply = requests.get(url, auth=self.gitea.maintainer.auth, timeout=60)
        return reply.json() if reply.ok else None

    def _submit(self, path, form, author):
        """Do on the web pages what the API has no call for."""
        with self.gitea.accounts[author].browser() as browser:
            form = {"origin": "timeline", "_csrf": browser.cookies["_csrf"], **form}
            browser.post(self.url + path, form, timeout=60).raise_for_status()


def _number(pull):
    return getattr(pull, "number", pull)


@contextmanager
def serve():
    """Start Gitea under a sub-path. Its folder is not pytest's, which only its owner can enter."""
    with tempfile.TemporaryDirectory(prefix="gitea-", ignore_cleanup_errors=True) as name:
        folder, (port,) = Path(name), free_ports(1)
        (folder / "app.ini").write_text(_CONFIG.format(port=port))
        program = shutil.copy(install.program("gitea"), folder)
        gitea = [*unprivileged(folder), program, "-w", name, "-c", f"{name}/app.ini"]
        path = os.pathsep.join([str(Path(shutil.which("git")).parent), os.defpath])
        options = {"cwd": folder, "env": {"HOME": name, "PATH": path, "USER": "nobody"}}

        admin = ["--admin", "--username=admin", "--email=admin@example.com"]
        for command in (["migrate"], ["admin", "user", "create", *admin, "--password", PASSWORD]):
            ended = subprocess.run([*gitea, *command], capture_output=True, text=True, **options)
            assert ended.returncode == 0, ended.stdout + ended.stderr

        url = f"http://127.0.0.1:{port}/git"
        with running([*gitea, "web"], folder / "web.log", **options):
            eventually(lambda: requests.get(f"{url}/api/healthz", timeout=60).ok)
            yield Gitea(url)


def unprivileged(folder):
    """Gitea and PostgreSQL refuse to run as root."""
    nobody = pwd.getpwnam("nobody")
    if Path("/proc/self/uid_map").read_text().split()[2] == "1":
        # An ordinary user, who only looks like root inside the tests' namespace.
        return ["unshare", f"--map-user={nobody.pw_uid}", f"--map-group={nobody.pw_gid}"]
    for each in (folder, *folder.iterdir()):
        os.chown(each, nobody.pw_uid, nobody.pw_gid)
    return ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
