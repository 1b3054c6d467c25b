"""Which instance GITEA_URL names, and which remotes and issues are on it."""

import re
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from devbot.api import AdapterContext, ConfigError, Instance

TOKEN = "GITEA_TOKEN"
REPO = "GITEA_REPO"

# It goes into request paths, so neither part is ever `.` or `..`.
_REPOSITORY = r"\w[\w.-]*/(?!\.\.?(?:/|$))[\w.-]+"
_ISSUE_PATH = re.compile(rf"/({_REPOSITORY})/issues/([0-9]{{1,18}})/?", re.ASCII)
_ISSUE_NUMBER = re.compile(r"(?:#|gitea-)?([0-9]{1,18})", re.IGNORECASE)


class Address(NamedTuple):
    """Where an issue is."""

    repository: str
    number: int

    def __str__(self) -> str:
        return f"{self.repository}#{self.number}"


class Site(Instance):
    """One Gitea or Forgejo instance."""

    @classmethod
    def configured(cls, context: AdapterContext) -> Self | None:
        """Return the instance at GITEA_URL, if that is set and sound."""
        return cls.parse(context.env.get("GITEA_URL", ""))

    @classmethod
    def required(cls, context: AdapterContext) -> Self:
        """Return the instance at GITEA_URL, or say how to set that."""
        if site := cls.configured(context):
            return site
        raise ConfigError(
            f"GITEA_URL is not {'valid' if context.env.get('GITEA_URL') else 'set'}.",
            "Set it to the address of the home page, such as https://git.example.com, "
            "with no user or password in it.",
        )

    def url_of(self, address: Address) -> str:
        """Return an issue's page."""
        return f"{self.url}/{address.repository}/issues/{address.number}"

    def repository(self, context: AdapterContext) -> str | None:
        """Return `owner/name`, from GITEA_REPO or else from the remote."""
        if not (name := context.env.get(REPO, "").strip()):
            return self.remote_repository(context)
        if not re.fullmatch(_REPOSITORY, name, re.ASCII):
            raise ConfigError(f"{REPO} is not a repository's name.", "Write it as owner/name.")
        return name

    def remote_repository(self, context: AdapterContext) -> str | None:
        """Return the remote's `owner/name`, if the remote is on this instance."""
        remote = context.remote
        if not remote or not remote.host:
            return None

        if context.env.get("DEVBOT_FORGE") == "gitea":
            # SSH is often served under another name, or through an alias in ~/.ssh/config.
            name = "/".join(remote.repository.split("/")[-2:])
        elif remote.host != self.host:
            return None
        else:
            start = f"{self.path}/" if remote.is_http else "/"
            name = f"/{remote.repository}".removeprefix(start)
        return name if re.fullmatch(_REPOSITORY, name, re.ASCII) else None

    def required_repository(self, context: AdapterContext) -> str:
        """Return `owner/name`, or say why there is none."""
        if name := self.repository(context):
            return name
        raise ConfigError(
            f"The remote {context.remote.url} is not a repository on {self.name}."
            if context.remote
            else "There is no remote to tell which Gitea repository is meant.",
            f"Check GITEA_URL, or set {REPO} to owner/name. "
            "If the remote reaches the instance by another name, set DEVBOT_FORGE=gitea.",
        )

    def issue(self, reference: str, context: AdapterContext) -> Address | None:
        """Locate an issue by its URL, or by its number in GITEA_REPO or the remote's."""
        if number := _ISSUE_NUMBER.fullmatch(reference.strip()):
            repository = self.repository(context)
            return Address(repository, int(number[1])) if repository else None
        if not self.owns(reference):
            return None
        found = _ISSUE_PATH.fullmatch(urlsplit(reference.strip()).path.removeprefix(self.path))
        return Address(found[1], int(found[2])) if found else None
