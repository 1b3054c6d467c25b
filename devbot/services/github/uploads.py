"""The files and images that people upload into an issue's text."""

import html
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from urllib.parse import unquote, urlsplit

from devbot.core import limits
from devbot.core.errors import NotFoundError
from devbot.core.tracker import Attachment
from devbot.services.github.client import Client
from devbot.services.github.downloads import Downloads
from devbot.services.github.site import PUBLIC, Site
from devbot.services.github.target import REPOSITORY
from devbot.services.github.transport import translated

_ID = r"[0-9a-f-]{36}"
_FILE = r"[\w%+~-]+(?:\.[\w%+~-]+)*"
_PATHS = (
    rf"user-attachments/assets/{_ID}",
    rf"{REPOSITORY}/assets/\d+/{_ID}",
    rf"{REPOSITORY}/files/\d+/{_FILE}",
    rf"user-attachments/files/\d+/{_FILE}",
    rf"storage/user/\d+/files/{_ID}",
)
_OLD_IMAGE = rf"https://user-images\.githubusercontent\.com/\d+/{_FILE}"


def find_uploads(site: Site, texts: Iterable[str]) -> tuple[Attachment, ...]:
    """List each upload once. Any other link stays a link: a ticket cannot aim devbot's requests."""
    forms = [f"{re.escape(site.web_url)}/{path}" for path in _PATHS]
    pattern = "|".join([*forms, _OLD_IMAGE] if site == PUBLIC else forms)
    urls = dict.fromkeys(url for text in texts for url in re.findall(pattern, text))
    return tuple(
        Attachment(id=url, name=unquote(url.rpartition("/")[2]), location=url) for url in urls
    )


def download(client: Client, attachment: Attachment) -> Iterator[bytes]:
    """Stream an upload."""
    aim = f"download {attachment.name}"
    with closing(Downloads(client)) as session:
        reply = client.attempt(aim, lambda: session.open(attachment.location))
        if reply is None and (signed := client.attempt(aim, lambda: _sign(client, attachment))):
            reply = client.attempt(aim, lambda: session.open(signed))
        if reply is None:
            raise NotFoundError(
                f"{client.site.name} does not let {client.credential.source} {aim}.",
                "It may be deleted. A private repository's files need a classic token.",
            )
        with reply, translated(client.site, aim, client.credential.source):
            yield from reply.iter_content(64 * limits.KIB)


def _sign(client: Client, attachment: Attachment) -> str | None:
    # Apps and fine-grained tokens are refused a private image, but rendering it gives a signed URL.
    if not client.site.owns(attachment.location):
        return None
    _, page = client.github.requester.requestJsonAndCheck(
        "POST",
        "/markdown",
        input={"text": f"![]({attachment.location})", "mode": "gfm", "context": client.name},
    )
    source = re.search(r'\bsrc="([^"]+)"', page["data"])
    url = html.unescape(source[1]) if source else ""
    return url if urlsplit(url).query else None
