"""The fake GitHub's front door: tokens, its App, rate limits, and the repository itself."""

import math
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from urllib.parse import urlencode

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.fakes.github_shapes import Shapes
from tests.fakes.github_state import API
from tests.fakes.server import FakeServer, RefusedError, Reply, route

REPO = API + "/repos/{owner}/{name}"
MAX_BODY = 65_536

_INSTALLATION = 77


@dataclass
class Grant:
    """What a token is good for."""

    login: str
    expires: float = math.inf
    can_write: bool = True
    lacks: tuple[str, ...] = ()
    """Of `statuses`, `checks` and `actions`."""

    @property
    def is_installation(self):
        return self.login.endswith("[bot]")


@cache
def _app_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class GitHubAccess(FakeServer):
    login = "dana"
    token = "ghp_dummy_personal_token"
    actions_token = "ghs_dummy_actions_token"
    app_id = "4242"
    app_login = "acme-devbot[bot]"

    def __init__(self, repository):
        super().__init__()
        self.repository = repository
        self.former_names = []
        self.grants = {
            self.token: Grant(self.login),
            self.actions_token: Grant("github-actions[bot]"),
        }
        self.permissions = {self.login: "admin", "maya": "write", "rita": "read"}
        """Anyone else has none."""
        self.app_installed = True
        self.token_lifetime = 3600
        self.minted = []
        self.requests_left = 5000
        self.limit_resets_in = 3600

    @property
    def shapes(self):
        return Shapes(self.url, self.repository, self.head_of)

    @property
    def app_key(self):
        return _app_key().private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )

    def expire_tokens(self):
        """End every installation token, earlier than it was said to."""
        for token in self.minted:
            self.grants[token].expires = 0

    def grant(self, token):
        grant = self.grants.get(token)
        return grant if grant and grant.expires > time.time() else None

    def caller(self, request):
        return self.grant(_bearer(request))

    def error_body(self, message):
        return {"message": message, "documentation_url": "https://docs.github.com/rest"}

    def refusal(self, status, message, headers=None):
        return RefusedError(status, self.error_body(message), headers)

    def require(self, request, permission):
        if permission in self.caller(request).lacks:
            needed = f"{permission}={'write' if request.is_write else 'read'}"
            said = "Resource not accessible by personal access token"
            raise self.refusal(403, said, {"X-Accepted-GitHub-Permissions": needed})

    def invalid(self, resource, **detail):
        errors = [{"resource": resource, "code": "custom", **detail}]
        return RefusedError(422, {**self.error_body("Validation Failed"), "errors": errors})

    def check_body(self, resource, body):
        if len(body or "") > MAX_BODY:
            message = f"body is too long (maximum is {MAX_BODY} characters)"
            raise self.invalid(resource, field="body", message=message)

    def page(self, request, items):
        """Return the page that was asked for, and the header that leads to the next."""
        size = min(int(request.arg("per_page", 30)), 100)
        number = int(request.arg("page", 1))
        query = urlencode({**request.query, "page": number + 1}, doseq=True)
        link = {"Link": f'<{self.url}{request.path}?{query}>; rel="next"'}
        return items[(number - 1) * size : number * size], link if number * size < len(
            items
        ) else {}

    def admit(self, request):
        if not request.path.startswith("/api/"):
            return
        if request.path.endswith(("/installation", "/access_tokens")):
            self._admit_app(request)
        else:
            self._admit_token(request)
        if request.path.startswith(f"{API}/repos/"):
            self._admit_to_repository(request)

    def _admit_app(self, request):
        try:
            key = _app_key().public_key()
            claims = jwt.decode(_bearer(request), key, ["RS256"], issuer=self.app_id)
        except jwt.PyJWTError:
            raise self.refusal(401, "A JSON web token could not be decoded") from None
        if claims["exp"] > time.time() + 600:
            raise self.refusal(401, "'Expiration time' claim ('exp') is too far in the future")
        if not self.app_installed:
            raise self.refusal(404, "Not Found")

    def _admit_token(self, request):
        if not (grant := self.caller(request)):
            raise self.refusal(401, "Bad credentials")
        if self.requests_left <= 0:
            reset = int(time.time()) + self.limit_resets_in
            headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(reset)}
            raise self.refusal(403, "API rate limit exceeded for user ID 1.", headers)
        self.requests_left -= 1
        if request.is_write and "/repos/" in request.path and not grant.can_write:
            raise self.refusal(403, "Resource not accessible by personal access token")

    def _admit_to_repository(self, request):
        owner, name, *rest = request.path.removeprefix(f"{API}/repos/").split("/")
        if f"{owner}/{name}" in self.former_names:
            location = "/".join([f"{self.url}{API}/repos", self.repository, *rest])
            status = 307 if request.is_write else 301
            raise self.refusal(status, "Moved Permanently", {"Location": location})
        if f"{owner}/{name}".lower() != self.repository.lower():
            raise self.refusal(404, "Not Found")

    @route("GET", REPO)
    def _get_repository(self, request, **_):
        return self.shapes.repository(self.repository)

    @route("GET", API + "/user")
    def _get_user(self, request):
        if (grant := self.caller(request)).is_installation:
            raise self.refusal(403, "Resource not accessible by integration")
        return self.shapes.profile(grant.login)

    @route("GET", REPO + "/collaborators/{login}/permission")
    def _get_permission(self, request, login, **_):
        if not self.caller(request).can_write:
            raise self.refusal(403, "Must have push access to view collaborator permission.")
        if login.endswith("[bot]"):
            raise self.refusal(404, f"{login} is not a user")
        level = self.permissions.get(login, "none")
        user = {**self.shapes.user(login), "role_name": level}
        return {"permission": level, "role_name": level, "user": user}

    @route("GET", REPO + "/installation")
    def _get_installation(self, request, **_):
        return self.shapes.installation(_INSTALLATION, self.app_login.removesuffix("[bot]"))

    @route("POST", f"{API}/app/installations/{_INSTALLATION}/access_tokens")
    def _mint(self, request):
        if set((request.json or {}).get("repositories", [])) - {self.repository.split("/")[1]}:
            raise self.refusal(422, "There is at least one repository that does not exist")
        token = f"ghs_dummy_minted_{len(self.minted):04}"
        expires = time.time() + self.token_lifetime
        self.minted.append(token)
        self.grants[token] = Grant(self.app_login, expires)
        stamp = datetime.fromtimestamp(expires, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        return Reply(201, {"token": token, "expires_at": stamp})


def _bearer(request):
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token if scheme.lower() in ("bearer", "token") else ""
