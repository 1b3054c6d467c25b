"""The application: the routes, with the guard before them and the errors after."""

from collections.abc import Awaitable, Callable
from importlib import metadata
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from devbot.core.errors import ConfigError, DevbotError, NotFoundError, OutageError
from devbot.core.text import one_line
from devbot.core.value import Value
from devbot.dashboard import api, pages
from devbot.dashboard.access import HEADERS, Access
from devbot.dashboard.rendering import STATIC, link, render
from devbot.dashboard.site import Site

_STATUSES = ((NotFoundError, 404), (ConfigError, 409), (OutageError, 503), (DevbotError, 500))
_FOR_PROGRAMS = ("/api/", "/healthz", "/metrics")


def create_app(site: Site, access: Access) -> FastAPI:
    """Put the dashboard together."""
    _build_models()
    app = FastAPI(
        title="devbot",
        version=metadata.version("devbot"),
        openapi_url="/api/openapi.json",
        # The usual viewers load their scripts from another host, and telemetry would write to one.
        docs_url=None,
        redoc_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.site, app.state.access = site, access
    app.include_router(api.router)
    app.include_router(pages.router)
    app.mount("/static", StaticFiles(directory=STATIC))
    for kind in (HTTPException, RequestValidationError, DevbotError, Exception):
        app.add_exception_handler(kind, _refuse)
    app.middleware("http")(_guard)
    return app


def _build_models() -> None:
    """Models are otherwise built on first use, which two requests' threads could share."""
    models = [Value]
    for model in models:
        models += model.__subclasses__()
        model.model_rebuild()


async def _guard(request: Request, route: Callable[[Request], Awaitable[Response]]) -> Response:
    try:
        request.app.state.access.admit(request)
    except HTTPException as refusal:
        return _refuse(request, refusal)
    response = await route(request)
    if request.scope["path"].startswith("/static/") and response.status_code == 200:
        response.headers["Cache-Control"] = "max-age=31536000, immutable"
    return _with_headers(response)


def _refuse(request: Request, error: Exception) -> Response:
    status, words = _explain(error)
    cause, _, fix = request.app.state.site.secrets.redact(words).partition("\n")
    path, query = request.scope["path"], request.scope["query_string"].decode(errors="replace")
    if path == "/healthz" and status >= 500:
        cause, fix = "The store does not answer.", ""  # Anyone may ask, so it names no server.

    response: Response
    if path.startswith(_FOR_PROGRAMS) or status == 421:
        headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
        response = JSONResponse({"error": cause, "fix": fix or None}, status, headers)
    elif status == 401:
        back = f"{path}?{query}".removesuffix("?") if request.method == "GET" else "/"
        response = RedirectResponse(link("/sign-in", to=back != "/" and back), 303)
    else:
        response = render(request, "error", status, code=status, cause=cause, fix=fix)
    return _with_headers(response)


def _explain(error: Exception) -> tuple[int, str]:
    match error:
        case HTTPException(status_code=404):
            return 404, "There is nothing at this address."
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            first: dict[str, Any] = error.errors()[0]
            name = next(str(each) for each in first["loc"][1:2] or first["loc"])
            return 422, one_line(f"'{name}' is not valid. {first['msg']}.", 400)
        case DevbotError():
            return next(status for kind, status in _STATUSES if isinstance(error, kind)), str(error)
    return 500, "The dashboard met an error that it did not expect.\nIts log has the traceback."


def _with_headers(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response
