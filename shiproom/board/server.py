"""The board over HTTP: on loopback only, for GET only, and only under its secret address."""

import hashlib
import hmac
import os
import socket
import threading
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from shiproom.board import pages
from shiproom.board.programme import Programme
from shiproom.board.search import read_algorithms
from shiproom.board.snapshot import read_snapshot
from shiproom.board.timeline import read_timeline
from shiproom.board.watcher import Watcher
from shiproom.config import Workspace
from shiproom.errors import ShiproomError
from shiproom.state.database import Database

ADDRESS = "127.0.0.1"
USUAL_PORT = 9465
NO_SECRET = "Open the whole address that `shiproom board` printed. It changes at every start."
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Board:
    """Takes a new snapshot for every page, and does the rest again only when something has changed."""

    def __init__(self, workspace: Workspace, database: Database, watcher: Watcher) -> None:
        self._workspace, self._database, self._watcher = workspace, database, watcher
        self._turn = threading.RLock()
        self._programme: Programme | None = None
        self._overview = ""

    def programme(self, patience: float = 0) -> Programme:
        with self._turn:
            snapshot = read_snapshot(self._workspace, self._database)
            looks = self._watcher.looks(snapshot.config, snapshot.claims(), patience)
            readings = {name: look.reading for name, look in looks.items()}
            latest = Programme(snapshot, readings, {name: look.claims for name, look in looks.items()})
            if self._programme is None or latest != self._programme:
                self._programme, self._overview = latest, ""
            return self._programme

    def overview(self) -> str:
        with self._turn:
            programme = self.programme()
            self._overview = self._overview or self.write_overview(programme)
            return self._overview

    def write_overview(self, programme: Programme) -> str:
        with self._database.reading() as db:
            used = read_algorithms(db)
        return pages.overview_page(programme, used, live=True)

    def finding(self, key: str) -> str | None:
        programme = self.programme()
        if (row := programme.rows.get(key)) is None:
            return None
        with self._database.reading() as db:
            timeline = read_timeline(db, row, programme.reading(row.finding.repo).history)
        return pages.finding_page(programme, row, timeline, live=True)


class RequireSecret:
    """The secret begins every path. A cookie would also go to other users' ports on this machine."""

    def __init__(self, app: ASGIApp, secret: str) -> None:
        self._app, self._secret = app, secret.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        given = scope["path"].removeprefix("/").partition("/")[0].encode(errors="replace")
        answer = (
            self._app
            if hmac.compare_digest(given, self._secret)
            else Response(NO_SECRET, 403, HEADERS, "text/plain")
        )
        await answer(scope, receive, send)


def application(board: Board, secret: str) -> Starlette:
    routes = [
        _route("/", board.overview),
        _route("/index.html", board.overview),
        _route("/findings/{key}.html", board.finding),
        *(_route(f"/{name}", partial(pages.asset, name), kind) for name, kind in pages.ASSETS.items()),
    ]
    # Any other name means that some site has pointed its own domain at this machine.
    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=[ADDRESS, "localhost"], www_redirect=False)
    return Starlette(
        routes=[Mount(f"/{secret}", routes=routes)],
        middleware=[hosts, Middleware(RequireSecret, secret)],
        exception_handlers={404: partial(_missing, f"/{secret}/")},
    )


def _missing(root: str, request: Request, _error: Exception) -> Response:
    wanted = PurePosixPath(request.scope["path"].removeprefix(root)).stem
    return Response(pages.missing_page(root, wanted), 404, HEADERS, "text/html")


def _route(path: str, produce: Callable[..., str | None], kind: str = "text/html") -> Route:
    def answer(request: Request) -> Response:
        try:
            text = produce(**request.path_params)
        except ShiproomError as error:
            return Response(pages.visible(str(error)), 503, HEADERS, "text/plain")
        if text is None:
            raise HTTPException(404)
        body = text.encode()
        headers = {**HEADERS, "ETag": f'"{hashlib.sha256(body).hexdigest()[:32]}"'}
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return Response(None, 304, headers)
        return Response(body, 200, headers, kind)

    return Route(path, answer)


def listen(port: int | None) -> socket.socket:
    """With no port: the usual one, or any free one if that is taken."""
    try:
        return socket.create_server((ADDRESS, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        cause = os.strerror(error.errno or 0)
        raise ShiproomError(f"Cannot listen on {ADDRESS}:{port}: {cause}. Choose another --port.") from None


def serve(board: Board, listener: socket.socket, secret: str) -> None:
    """Until it is interrupted."""
    config = uvicorn.Config(
        application(board, secret), log_level="warning", ws="none", lifespan="off", server_header=False
    )
    uvicorn.Server(config).run([listener])
