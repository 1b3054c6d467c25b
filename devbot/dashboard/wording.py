"""Figures, times and other people's text, as the pages show them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from devbot.core.text import one_line, plain

NOTHING = "\N{EN DASH}"

_MARKDOWN_CHARACTERS = 100_000
_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))


def duration(seconds: float | None) -> str:
    """Write a length of time in its two largest units."""
    if seconds is None:
        return NOTHING
    if seconds < 10:
        return f"{seconds:.1f}s".replace(".0", "")
    left, parts = round(seconds), list[str]()
    for unit, size in _UNITS:
        count, left = divmod(left, size)
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return " ".join(parts[:2]).strip()


def roughly(seconds: float | None) -> str:
    """Write a length of time that is known only to a few percent."""
    if seconds is None:
        return NOTHING
    unit, size = next((each for each in _UNITS if seconds >= each[1]), _UNITS[-1])
    return f"{seconds / size:.{int(seconds < 10 * size)}f}{unit}".replace(".0", "")


def relative(moment: datetime) -> str:
    """Say how long ago a moment was, or how far off it is."""
    seconds = (moment - datetime.now(UTC)).total_seconds()
    if abs(seconds) > 30 * 86400:
        return f"{moment.day} {moment:%b %Y}"
    if abs(seconds) < 5:
        return "just now" if seconds <= 0 else "in a moment"
    span = duration(round(abs(seconds))).split()[0]
    return f"in {span}" if seconds > 0 else f"{span} ago"


def money(usd: float | None, unknown: int = 0) -> str:
    """Write a cost. Where `unknown` parts of it were not reported, it is only a floor."""
    if not usd and unknown:
        return "unknown"
    if usd is None:
        return NOTHING
    amount = f"${usd:,.{0 if usd >= 1000 else 3 if 0 < usd < 0.01 else 2}f}"
    return f"≥\N{NO-BREAK SPACE}{amount}" if unknown else amount


def percent(share: float | None) -> str:
    """Write a share."""
    return NOTHING if share is None else f"{share:.0%}"


def size(count: int) -> str:
    """Write a number of bytes."""
    if count < 1024:
        return f"{count} B"
    return f"{count / 1024:.1f} KiB" if count < 1024**2 else f"{count / 1024**2:.1f} MiB"


def gist(text: str) -> str:
    """Fold Markdown into one plain line, less the output that it goes on to quote."""
    words = text[:2000].partition("```")[0].strip().removesuffix(":") or text[:2000]
    return one_line(re.sub(r"(?m)^ *(?:[-*>]|#+) |\*\*|`", "", words), 280)


def web_url(url: str | None) -> str | None:
    """Return a URL only if it leads to a web page."""
    with suppress(ValueError):
        parts = urlsplit(url or "")
        return url if parts.scheme in ("http", "https") and parts.netloc else None
    return None


def markdown(text: str) -> Markup:
    """Render untrusted Markdown: its HTML stays text, and it loads nothing."""
    if len(text) > _MARKDOWN_CHARACTERS:
        return Markup("<pre>{}</pre>").format(plain(text))
    parser = _parser()
    tokens = parser.parse(plain(text))
    for token in tokens:
        token.attrs.pop("style", None)  # A table's alignment, which the page's policy forbids.
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
    return Markup(parser.renderer.render(tokens, parser.options, {}))


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        return web_url(url) is not None


@cache
def _parser() -> MarkdownIt:
    parser = _Parser("commonmark", {"html": False}).enable(["table", "strikethrough"])
    parser.add_render_rule("link_open", _link)
    parser.add_render_rule("image", _image)
    return parser


def _link(_renderer: Any, tokens: Sequence[Token], place: int, *_: Any) -> str:
    address = tokens[place].attrs["href"]
    return f'<a href="{escape(address)}" rel="noreferrer nofollow">'


def _image(_renderer: Any, tokens: Sequence[Token], place: int, *_: Any) -> str:
    """Link to it, since loading it would tell its host who is reading."""
    address, words = tokens[place].attrs["src"], tokens[place].content or "untitled"
    return f'<a href="{escape(address)}" rel="noreferrer nofollow">Image: {escape(words)}</a>'
