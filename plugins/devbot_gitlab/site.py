"""Which GitLab is meant, and which remotes and issues are on it."""

import re
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from devbot.api import AdapterContext, ConfigError, Instance

URL = "GITLAB_URL"
TOKEN = "GITLAB_TOKEN"
REPO = "GITLAB_REPO"

_HOSTED = "https://gitlab.com"
_HOSTED_NAMES = ("gitlab.com", "altssh.gitlab.com")
# A group, any subgroups, and the project. No part is `-`, which ends the project in a URL.
_PART = r"(?!\.+(?:/|$))[\w.][\w.-]*"
_PROJECT = rf"{_PART}(?:/{_PART})+"
_NUMBER = r"([0-9]{1,9})"
ISSUE_PAGE = rf"(?:issues|issues/incident|work_items)/{_NUMBER}/?"
ISSUE_NUMBER = re.compile(rf"(?:#|gl-)?{_NUMBER}", re.IGNORECASE)


class Address(NamedTuple):
    """Where an issue or a merge request is."""

    project: str
    number: int

    def __str__(self) -> str:
        return f"{self.project}#{self.number}"


def seems_to_be_gitlab(context: AdapterContext) -> bool:
    """Whether the remote is on some GitLab, by its host's name or by DEVBOT_FORGE."""
    if forge := context.env.get("DEVBOT_FORGE"):
        return forge == "gitlab"
    return bool(context.remote and (context.remote.host or "").startswith("gitlab."))


class Site(Instance):
    """GitLab.com, or the instance at GITLAB_URL."""

    @classmethod
    def configured(cls, context: AdapterContext) -> Self | None:
        """Return the instance, unless GITLAB_URL is unsound or is needed."""
        if url := context.env.get(URL, "").strip():
            return cls.parse(url)
        # A self-managed instance's token must not go to GitLab.com for want of an address.
        host = context.remote and context.remote.host
        is_self_managed = host and host not in _HOSTED_NAMES and seems_to_be_gitlab(context)
        return None if is_self_managed else cls.parse(_HOSTED)

    @classmethod
    def required(cls, context: AdapterContext) -> Self:
        """Return the instance, or say how to name it."""
        if site := cls.configured(context):
            return site
        raise ConfigError(
            f"{URL} is not valid."
            if context.env.get(URL, "").strip()
            else f"{URL} is not set, and the remote is not on gitlab.com.",
            "Set it to the address of the home page, such as https://gitlab.example.com, "
            "with no user or password in it.",
        )

    def project(self, context: AdapterContext) -> str | None:
        """Return the project's full path, from GITLAB_REPO or else from the remote."""
        if not (name := context.env.get(REPO, "").strip()):
            return self.remote_project(context)
        if not re.fullmatch(_PROJECT, name, re.ASCII):
            raise ConfigError(
                f"{REPO} is not a project's path.", "Write it as group/name or group/subgroup/name."
            )
        return name

    def remote_project(self, context: AdapterContext) -> str | None:
        """Return the remote's project, if the remote is on this instance."""
        remote = context.remote
        if not remote or not remote.host:
            return None
        names = _HOSTED_NAMES if self.url == _HOSTED else (self.host,)
        # SSH is often served under another name, or through an alias in ~/.ssh/config.
        if remote.host not in names and context.env.get("DEVBOT_FORGE") != "gitlab":
            return None
        name = f"/{remote.repository}".removeprefix(f"{self.path}/" if remote.is_http else "/")
        return name if re.fullmatch(_PROJECT, name, re.ASCII) else None

    def required_project(self, context: AdapterContext) -> str:
        """Return the project's full path, or say why there is none."""
        if name := self.project(context):
            return name
        raise ConfigError(
            f"The remote {context.remote.url} is not a project on {self.name}."
            if context.remote
            else "There is no remote to tell which GitLab project is meant.",
            f"Check {URL}, or set {REPO} to group/name. "
            "If the remote reaches the instance by another name, set DEVBOT_FORGE=gitlab.",
        )

    def issue(self, reference: str, context: AdapterContext) -> Address | None:
        """Locate an issue by its URL, or by its number in GITLAB_REPO or the remote's project."""
        if number := ISSUE_NUMBER.fullmatch(reference.strip()):
            project = self.project(context)
            return Address(project, int(number[1])) if project else None
        return self._page(reference, ISSUE_PAGE)

    def merge_request(self, url: str) -> Address | None:
        """Locate a merge request by the URL of any of its pages."""
        return self._page(url, rf"merge_requests/{_NUMBER}(?:/.*)?")

    def url_of(self, issue: Address) -> str:
        """Return an issue's page."""
        return f"{self.url}/{issue.project}/-/issues/{issue.number}"

    def _page(self, url: str, ending: str) -> Address | None:
        path = urlsplit(url.strip()).path.removeprefix(self.path) if self.owns(url) else ""
        found = re.fullmatch(rf"/({_PROJECT})/-/{ending}", path, re.ASCII)
        return Address(found[1], int(found[2])) if found else None
