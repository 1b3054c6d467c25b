"""The address of a self-hosted service, which decides where its token may go."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Instance:
    """One installation of a service, known by its home page."""

    scheme: str
    host: str
    port: int
    path: str
    """Empty, or the sub-path that it is served under, such as `/git`."""

    @classmethod
    def parse(cls, url: str) -> Self | None:
        """Read an HTTP or HTTPS URL, and return None for anything else."""
        try:
            parts = urlsplit(url.strip())
            port = parts.port
        except ValueError:
            return None
        if parts.scheme not in _PORTS or not parts.hostname or "@" in parts.netloc:
            return None
        path = parts.path.rstrip("/")
        return cls(parts.scheme, parts.hostname, port or _PORTS[parts.scheme], path)

    @property
    def name(self) -> str:
        """The URL without its scheme."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == _PORTS[self.scheme] else f":{self.port}"
        return f"{host}{port}{self.path}"

    @property
    def url(self) -> str:
        """The home page, with no slash at the end."""
        return f"{self.scheme}://{self.name}"

    def owns(self, url: str) -> bool:
        """Say whether the token may go to `url`: the same origin, and inside the sub-path."""
        other = self.parse(url)
        return (
            other is not None
            and (other.scheme, other.host, other.port) == (self.scheme, self.host, self.port)
            and other.path.startswith(f"{self.path}/")
        )
