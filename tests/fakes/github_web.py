"""What the fake GitHub serves outside its API: git's smart HTTP, and uploaded files."""

import base64
import re
import uuid
from urllib.parse import quote

from tests.fakes.bare import Bare
from tests.fakes.github_access import GitHubAccess
from tests.fakes.github_state import API
from tests.fakes.server import FakeServer, Reply, route


class Storage(FakeServer):
    """The other host that uploads are redirected to. It takes a signature and no credential."""

    def __init__(self):
        super().__init__()
        self.files = {}

    def signed_url(self, path):
        return f"{self.url}{path}?expires=300&signature=valid"

    @route("GET", "/{path*}")
    def _get(self, request, path):
        if "Authorization" in request.headers:
            return Reply(400, b"Only one auth mechanism allowed")
        if request.arg("signature") != "valid" or request.path not in self.files:
            return Reply(403, b"Access Denied")
        return Reply(200, self.files[request.path])


class GitHubWeb(GitHubAccess):
    bare = None
    storage = None

    @property
    def clone_url(self):
        return f"{self.url}/{self.repository}.git"

    def add_upload(self, content, name=None):
        """Upload a named file, or else an image, and return the URL to put in a text."""
        number = len(self.storage.files) + 1
        place = f"files/{number}/{quote(name)}" if name else f"assets/{uuid.UUID(int=number)}"
        self.storage.files[f"/user-attachments/{place}"] = content
        return f"{self.url}/user-attachments/{place}"

    def git(self, *arguments, stdin=b"", env=None):
        """Run git on the bare repository, and return what it printed."""
        return Bare(self.bare).git(*arguments, stdin=stdin, env=env)

    @route("GET", "/user-attachments/{place*}")
    def _get_upload(self, request, place):
        grant = self.caller(request)
        if not grant or grant.is_installation or request.path not in self.storage.files:
            return Reply(404, b"Not Found")
        return Reply(302, headers={"Location": self.storage.signed_url(request.path)})

    @route("POST", API + "/markdown")
    def _render(self, request):
        url = re.fullmatch(r"!\[\]\((.*)\)", request.json["text"])[1]
        path = url.removeprefix(self.url)
        is_image = "/assets/" in path and path in self.storage.files
        if is_image and request.json.get("context") == self.repository:
            url = self.storage.signed_url(path).replace("&", "&amp;")
        page = f'<p><a href="{url}"><img src="{url}" alt=""></a></p>'
        return Reply(200, page.encode(), {"Content-Type": "text/html;charset=utf-8"})

    @route("GET", "/{owner}/{name}.git/{rest*}")
    @route("POST", "/{owner}/{name}.git/{rest*}")
    def _smart_http(self, request, owner, name, rest):
        if not (grant := self.grant(_basic_password(request))):
            challenge = {"WWW-Authenticate": 'Basic realm="GitHub"'}
            return Reply(401, b"Invalid username or token.", challenge)
        if self.bare is None or f"{owner}/{name}" != self.repository:
            return Reply(404, b"Repository not found.")
        if "git-receive-pack" in (rest, request.arg("service")) and not grant.can_write:
            return Reply(403, b"Write access to repository not granted.")

        return Bare(self.bare).serve(request, rest, grant.login)


def _basic_password(request):
    scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
    return base64.b64decode(encoded).decode().partition(":")[2] if scheme.lower() == "basic" else ""
