"""A git remote's address, in any of the forms that git accepts."""

import re
from typing import Self
from urllib.parse import unquote, urlsplit

from devbot.core.value import Value

_SCP_FORM = re.compile(r"(?:[^@/]+@)?(?P<host>\[[^\]/]+\]|[^:/]+):(?P<path>.*)", re.DOTALL)


class Remote(Value):
    """Where a repository is. It holds no password, so it is safe to show and to store."""

    url: str
    scheme: str
    """`file` for a path, `ssh` for `git@host:path`."""
    host: str | None
    port: int | None = None
    path: str

    @classmethod
    def parse(cls, url: str) -> Self:
        """Read a URL, an scp-like address or a path. Raises ValueError for a broken URL."""
        if "://" not in url:
            if scp := _SCP_FORM.fullmatch(url):
                return cls(url=url, scheme="ssh", host=scp["host"].lower(), path=scp["path"])
            return cls(url=url, scheme="file", host=None, path=url)

        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError:
            # Its own message would quote part of any password that has a slash in it.
            raise ValueError("its host or port cannot be read") from None
        if parts.scheme == "file":
            return cls(url=url, scheme="file", host=None, path=unquote(parts.path))
        # Such a character ends the host early, and the rest of the password would be shown.
        if ":" in parts.netloc and re.search("[^/]@", parts.path + parts.query + parts.fragment):
            raise ValueError("a '/', '?' or '#' in its password must be percent-encoded")
        if parts.password or parts.scheme != "ssh":
            url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        return cls(url=url, scheme=parts.scheme, host=parts.hostname, port=port, path=parts.path)

    @property
    def repository(self) -> str:
        """The path as a forge names it: `owner/name`."""
        return self.path.strip("/").removesuffix(".git")

    @property
    def is_http(self) -> bool:
        """Whether git reaches it over HTTP or HTTPS."""
        return self.scheme in ("http", "https")
