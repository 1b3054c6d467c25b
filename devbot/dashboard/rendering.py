"""Filling the templates, which escape all that they are given."""

from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote, urlencode

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse

from devbot.core.text import counted, plain
from devbot.dashboard import wording

STATIC = Path(__file__).with_name("static")


def render(request: Request, template: str, status: int = 200, **facts: object) -> HTMLResponse:
    """Return a page."""
    access = request.app.state.access
    page = _templates().get_template(f"{template}.html")
    around = {
        "path": request.scope["path"],
        "is_private": access.is_private,
        "is_known": access.knows(request),
        "moment": datetime.now(UTC),
    }
    return HTMLResponse(page.render(around | facts).encode(errors="replace"), status)


def link(path: str, **query: object) -> str:
    """Write an address, less its empty parameters."""
    given = urlencode({name: value for name, value in query.items() if value}, quote_via=quote)
    return f"{path}?{given}" if given else path


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("devbot.dashboard"),
        autoescape=True,
        auto_reload=False,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    names = ("gist", "duration", "markdown", "money", "percent", "relative", "roughly", "size")
    templates.filters |= {name: getattr(wording, name) for name in (*names, "web_url")}
    templates.filters |= {"counted": counted, "plain": plain, "number": "{:,}".format}
    templates.filters["at"] = "{:.2f}%".format
    templates.globals |= {"link": link, "static": _static, "NOTHING": wording.NOTHING}
    return templates


@cache
def _static(name: str) -> str:
    """Name a file by its content, so that browsers can keep it until devbot is upgraded."""
    return link(f"/static/{name}", v=sha256((STATIC / name).read_bytes()).hexdigest()[:8])
