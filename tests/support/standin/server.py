"""The stand-in's HTTP server, and the faults that a test can switch on."""

import email
import email.policy
import json
import math
import re
import socket
import ssl
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from websockets.utils import accept_key

from tests.support.standin.routes import ROUTES
from tests.support.standin.streams import Wire
from tests.support.standin.world import ApiError, World, forbidden


class StandIn:
    """A context manager. `certificate` is a PEM file with the key and the chain, and turns on TLS."""

    def __init__(self, certificate=None, subpath="", host="127.0.0.1"):
        self.world = World()
        self.admin_token = self.world.add_token(self.world.add_user("admin", roles="system_admin")["id"])
        self.subpath = subpath
        self.calls = Counter()  # by "METHOD /path"
        self.statuses = Counter()
        self.wires = set()
        self.sockets_allowed = True
        self._down = False
        self._faults = []
        self._limit = None
        self._http = _Http(self, certificate, host)
        self.url = f"{'https' if certificate else 'http'}://{host}:{self._http.server_port}{subpath}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
        for connection in list(self._http.connections):
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def drop_sockets(self):
        for wire in list(self.wires):
            wire.drop()

    def silence_sockets(self):
        """The sockets that are open now stay open, and no byte leaves them again."""
        for wire in list(self.wires):
            wire.silent = True

    @contextmanager
    def outage(self):
        """A proxy answers 502 for everything. `post_as` still works."""
        self._down = True
        self.drop_sockets()
        try:
            yield
        finally:
            self._down = False

    def fail_next(self, call, status=500, headers=None, after_effect=False):
        """Fail the next call that matches, such as "POST /posts"; `after_effect` loses only the answer."""
        self._faults.append((re.compile(call), status, headers or {}, after_effect))

    def limit_rate(self, per_second, burst):
        self._limit = (1 / per_second, burst + 1)
        self._full_at = 0.0

    def post_as(self, user_id, room_id, text, **fields):
        """A post with no HTTP, for volume, outages, and fields that only the server can set."""
        with self.world.lock:
            return dict(self.world.add_post(user_id, room_id, text, **fields))

    def answer(self, method, path, token, body):
        with self.world.lock:
            call = f"{method} {path}"
            self.calls[call] += 1
            headers = self._rate_headers()
            fault = next((fault for fault in self._faults if fault[0].fullmatch(call)), None)
            if self._down or "Retry-After" in headers:
                return 502 if self._down else 429, b"try later", headers
            if fault:
                self._faults.remove(fault)
                if fault[3]:
                    self._dispatch(method, path, token, body)
                return fault[1], b"fault", fault[2]
            status, reply, extra = self._dispatch(method, path, token, body)
            if not isinstance(reply, bytes):
                reply, extra = json.dumps(reply).encode(), {**extra, "Content-Type": "application/json"}
            return status, reply, {**headers, **extra, "X-Version-Id": "0.0.0.stand-in"}

    def _rate_headers(self):
        if not self._limit:
            return {}
        (gap, burst), now = self._limit, time.monotonic()
        spent = max(self._full_at - now, 0) + gap
        refused = spent > gap * burst
        if not refused:
            self._full_at = now + spent
        return {
            "X-RateLimit-Limit": burst,
            "X-RateLimit-Remaining": max(int(burst - spent / gap), 0),
            "X-RateLimit-Reset": math.ceil(self._full_at - now),
            **({"Retry-After": math.ceil(spent - gap * burst)} if refused else {}),
        }

    def _dispatch(self, method, path, token, body):
        me = self.world.signed_in(token)
        try:
            for verb, form, who, handler in ROUTES:
                if verb == method and (match := form.fullmatch(path)):
                    if who != "anyone" and not me:
                        raise ApiError(401, "api.context.session_expired.app_error")
                    if who == "admin" and "system_admin" not in me["roles"]:
                        raise forbidden()
                    reply = handler(self.world, me, body, *match.groups())
                    return (200, *reply) if isinstance(reply, tuple) else (200, reply, {})
            raise ApiError(404, "api.context.404.app_error")
        except ApiError as error:
            return error.status, error.body, {}

    @property
    def takes_sockets(self):
        return self.sockets_allowed and not self._down


class _Http(ThreadingHTTPServer):
    request_queue_size = 128
    block_on_close = False

    def __init__(self, standin, certificate, host):
        super().__init__((host, 0), _Handler)
        self.standin = standin
        self.connections = set()
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        # Clients are killed and handshakes are refused on purpose.
        with suppress(OSError):
            super().handle()
        self.server.connections.discard(self.connection)

    def serve(self):
        standin, url = self.server.standin, urlsplit(self.path)
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        query = dict(parse_qsl(url.query))
        length = int(self.headers.get("Content-Length", 0))
        raw = self.rfile.read(length)
        inside = re.fullmatch(rf"{standin.subpath}(?:/api/v4(/.*)|(/hooks/.*))", url.path)
        if len(raw) < length:
            self.close_connection = True
        elif not inside:
            self.reply(200, b"<html>the web app</html>", {"Content-Type": "text/html"})
        elif inside[1] == "/websocket" and standin.takes_sockets:
            self.upgrade(token, query)
        else:
            body = self.decode(raw) if raw else query
            self.reply(*standin.answer(self.command, inside[1] or inside[2], token, body))

    do_GET = do_POST = do_PUT = do_DELETE = serve

    def decode(self, raw):
        kind = self.headers["Content-Type"]
        if "json" in kind:
            return json.loads(raw)
        form = email.message_from_bytes(
            f"Content-Type: {kind}\r\n\r\n".encode() + raw, policy=email.policy.HTTP
        )
        return {
            part.get_param("name", header="content-disposition"): {
                "name": part.get_filename(),
                "content": part.get_payload(decode=True),
            }
            for part in form.iter_parts()
        }

    def reply(self, status, content, headers):
        self.server.standin.statuses[status] += 1
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.wfile.write(
            f"HTTP/1.1 {status} -\r\n{lines}Content-Length: {len(content)}\r\n\r\n".encode() + content
        )

    def upgrade(self, token, query):
        standin, wire = self.server.standin, Wire(self.connection)
        standin.wires.add(wire)
        standin.calls["RESUME" if "connection_id" in query else "CONNECT"] += 1
        self.close_connection = True
        try:
            self.wfile.write(
                "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                f"Sec-WebSocket-Accept: {accept_key(self.headers['Sec-WebSocket-Key'])}\r\n\r\n".encode()
            )
            wire.serve(standin.world, token, query)
        finally:
            standin.wires.discard(wire)
