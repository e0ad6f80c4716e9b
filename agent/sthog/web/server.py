"""Serves the page and its API beside the matcher, and keeps strangers and other sites' pages out."""

import base64
import contextlib
import importlib.resources
import logging
import secrets
import socket
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from sthog import __version__
from sthog.errors import UserError
from sthog.matcher.daemon import MatcherService
from sthog.store.database import StoreError
from sthog.store.history import History
from sthog.store.opening import open_database
from sthog.web.api import routes
from sthog.web.asking import refuse_unknown
from sthog.web.backend import Backend, timezone_of
from sthog.web.downloads import download_routes
from sthog.web.metrics import metric_routes
from sthog.web.people import people_routes
from sthog.web.reports import report_routes
from sthog.web.settings import Web
from sthog.wire.broker import is_loopback

log = logging.getLogger(__name__)
# Vue has no Python package of its own, and this one, by Kitware, ships its production build unchanged.
VUE = importlib.resources.files("trame_client") / "module/vue3-www/vue.global.js"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; media-src blob:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def _refusal(request: Request, web: Web) -> Response | None:
    def refuse(status: int, why: str, **headers: str) -> Response:
        return JSONResponse({"detail": why}, status, headers)

    if web.password:
        try:
            given = base64.b64decode(request.headers.get("authorization", "").partition(" ")[2]).partition(b":")[2]
        except ValueError:
            given = b""
        if not secrets.compare_digest(given, web.password.encode()):
            return refuse(
                401, "the password is wrong or missing", **{"WWW-Authenticate": 'Basic realm="sthog", charset="UTF-8"'}
            )
    elif not is_loopback(request.url.hostname or ""):  # another site's name, pointed at this machine
        return refuse(403, "without a password the page answers only to localhost")
    following_a_link = request.url.path == "/" and request.headers.get("sec-fetch-mode") == "navigate"
    if request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not following_a_link:
        return refuse(403, "another site's page may not use this one")
    # A browser lets another site add a header only if we agree to it, which we never do.
    if request.method not in ("GET", "HEAD") and request.headers.get("x-sthog") != "1":
        return refuse(403, "a change needs the header X-Sthog: 1")
    return None


def make_app(backend: Backend, history: History, web: Web, more: Sequence[APIRouter] = ()) -> FastAPI:
    # FastAPI's own documentation pages would load scripts from another host.
    app = FastAPI(
        title="sthog", version=__version__, docs_url=None, redoc_url=None, dependencies=[Depends(refuse_unknown)]
    )

    @app.middleware("http")
    async def guard(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
        response = _refusal(request, web) or await call_next(request)
        response.headers.update(HEADERS)
        return response

    @app.exception_handler(UserError)
    def explain(_request: Request, error: UserError) -> Response:
        return JSONResponse({"detail": str(error)}, 503 if isinstance(error, StoreError) else 409)

    @app.exception_handler(RequestValidationError)
    def name_parameters(_request: Request, error: RequestValidationError) -> Response:
        return JSONResponse(
            {"detail": "; ".join(f"{fault['loc'][1]}: {fault['msg']}" for fault in error.errors())}, 422
        )

    @app.get("/vue.js", include_in_schema=False)
    def vue() -> Response:
        return FileResponse(str(VUE), media_type="text/javascript")

    zone = timezone_of(backend)
    for router in (
        routes(backend, history, web),
        people_routes(backend, history, web),
        download_routes(history, zone),
        report_routes(history.database.location, zone),
        *([metric_routes(backend)] if isinstance(backend, MatcherService) else []),
        *more,
    ):
        app.include_router(router)
    app.mount("/", StaticFiles(packages=[("sthog.web", "page")], html=True))
    return app


@contextlib.contextmanager
def serving(backend: Backend, web: Web, more: Sequence[APIRouter] = ()) -> Iterator[None]:
    try:
        listener = socket.create_server(
            (web.host, web.port), family=socket.AF_INET6 if ":" in web.host else socket.AF_INET
        )
    except OSError as error:
        raise UserError(f"cannot serve the page on {web.host}:{web.port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener, contextlib.closing(open_database(backend.matcher.store.database.location)) as database:
        app = make_app(backend, History(database), web, more)
        config = uvicorn.Config(
            app, log_config=None, access_log=False, ws="none", ssl_certfile=web.certificate, timeout_graceful_shutdown=2
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="page")
        thread.start()
        log.warning("the page is at %s", web.url)
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()
