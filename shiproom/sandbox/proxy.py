"""The only way out of a sandbox that fetches packages: a proxy that knows a list of hosts.

The sandbox keeps a network of its own, with no route to anywhere. Its first process opens listening
sockets there and hands them over a Unix socket to us, so what connects to them is served from outside.
"""

import ipaddress
import selectors
import socket
import sys
import threading
from base64 import b64encode
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

Address = tuple[str, int]

PYTHON = Path(sys.executable).resolve()
PORT = 31280
_MAX_CONNECTIONS = 256
_MAX_HEAD_BYTES = 2**16
_CONNECT_SECONDS = 60
_HAND_OVER = """
import os, signal, socket, sys
listeners = [socket.create_server(("127.0.0.1", int(port))) for port in sys.argv[2].split()]
with socket.socket(fileno=int(sys.argv[1])) as outside:
    socket.send_fds(outside, [b"."], [listener.fileno() for listener in listeners])
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
os.execv(sys.argv[3], sys.argv[3:])
"""


class RegistryProxy:
    """Serves one command, for as long as the `with` block lasts."""

    def __init__(self, allowed: Collection[Address]) -> None:
        self.allowed = frozenset(allowed)
        self.refused: dict[str, None] = {}
        # Go and Java use no proxy for a loopback address, so such a registry gets its own port inside.
        self._local = {port: host for host, port in allowed if _is_loopback(host) and port >= 1024}
        self._outside, self.inside = socket.socketpair()
        self._closing = threading.Event()
        self._room = threading.BoundedSemaphore(_MAX_CONNECTIONS)
        self._thread = threading.Thread(target=self._accept, name="registry-proxy", daemon=True)

    def __enter__(self) -> "RegistryProxy":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self.inside.close()
        self._thread.join()
        self._outside.close()

    @property
    def prefix(self) -> list[str]:
        """Runs inside, and then runs the words that follow it."""
        ports = " ".join(map(str, {PORT, *self._local}))
        return [str(PYTHON), "-I", "-S", "-c", _HAND_OVER, str(self.inside.fileno()), ports]

    @property
    def variables(self) -> dict[str, str]:
        found = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), f"http://127.0.0.1:{PORT}")
        if not any(_is_loopback(host) and port < 1024 for host, port in self.allowed):
            found["NO_PROXY"] = "localhost,127.0.0.1"
        java = " ".join(f"-D{s}.proxyHost=127.0.0.1 -D{s}.proxyPort={PORT}" for s in ("http", "https"))
        return found | {name.lower(): value for name, value in found.items()} | {"GRADLE_OPTS": java}

    def _accept(self) -> None:
        _, handles, _, _ = socket.recv_fds(self._outside, 1, len(self._local) + 1)
        listeners = [socket.socket(fileno=handle) for handle in handles]
        with selectors.DefaultSelector() as selector:
            for listener in listeners:
                selector.register(listener, selectors.EVENT_READ, listener)
            while not self._closing.is_set():
                for key, _ in selector.select(0.05):
                    if self._room.acquire(timeout=0.05):
                        threading.Thread(target=self._serve, args=key.data.accept()[:1], daemon=True).start()
        for listener in listeners:
            listener.close()

    def _serve(self, client: socket.socket) -> None:
        with client, suppress(OSError, ValueError):
            client.settimeout(_CONNECT_SECONDS)
            if (port := client.getsockname()[1]) == PORT:
                self._forward(client)
            else:
                with socket.create_connection((self._local[port], port), _CONNECT_SECONDS) as server:
                    _relay({client: server, server: client}, self._closing.is_set)
        self._room.release()

    def _forward(self, client: socket.socket) -> None:
        request, *headers = _read_head(client).splitlines()
        method, target, _ = request.split()
        tunnel = method == "CONNECT"
        url = urlsplit(f"https://{target}" if tunnel else target)
        host, port = url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
        if (host, port) not in self.allowed or not (tunnel or method in ("GET", "HEAD")):
            self.refused[host if port in (80, 443) else f"{host}:{port}"] = None
            return _answer(client, "403 Not a registry, and not in setup_hosts")
        # Written anew from what was checked, since the next proxy might read the original differently.
        authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        upstream = _upstream(url.scheme, authority)
        try:
            hop = (upstream.hostname, upstream.port or 80) if upstream else (host, port)
            server = socket.create_connection(hop, _CONNECT_SECONDS)
        except OSError as error:
            return _answer(client, f"502 Cannot reach {authority}: {error.strerror or error}")
        with server:
            if not tunnel:
                origin = f"http://{authority}" if upstream else ""
                path = (url.path or "/") + (f"?{url.query}" if url.query else "")
                kept = [
                    h for h in headers if h and not h.lower().startswith(("proxy-", "connection", "host"))
                ]
                lines = [f"{method} {origin}{path} HTTP/1.1", f"Host: {authority.removesuffix(':80')}", *kept]
                _send_head(server, [*lines, "Connection: close", *_sign_in(upstream)])
                # One way only: a second request on this connection would not have been checked.
                return _relay({server: client}, self._closing.is_set)
            if upstream:
                _send_head(
                    server, [f"CONNECT {authority} HTTP/1.1", f"Host: {authority}", *_sign_in(upstream)]
                )
                if (status := _read_head(server).split()[1]) != "200":
                    return _answer(client, f"502 This machine's proxy answered {status}")
            _send_head(client, ["HTTP/1.1 200 Connected"])
            return _relay({client: server, server: client}, self._closing.is_set)


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _upstream(scheme: str, authority: str) -> SplitResult | None:
    """The proxy that this machine itself has to use."""
    proxy = getproxies().get(scheme)
    if not proxy or proxy_bypass(authority):
        return None
    return urlsplit(proxy if "://" in proxy else f"http://{proxy}")


def _sign_in(proxy: SplitResult | None) -> list[str]:
    if not (proxy and proxy.username):
        return []
    pair = unquote(f"{proxy.username}:{proxy.password or ''}")
    return [f"Proxy-Authorization: Basic {b64encode(pair.encode()).decode()}"]


def _read_head(source: socket.socket) -> str:
    """Byte by byte, so that nothing after the head is taken."""
    head = bytearray()
    while not head.endswith(b"\r\n\r\n"):
        if len(head) > _MAX_HEAD_BYTES or not (byte := source.recv(1)):
            raise ValueError("no HTTP head")
        head += byte
    return head.decode("ascii")


def _send_head(target: socket.socket, lines: list[str]) -> None:
    target.sendall("\r\n".join([*lines, "", ""]).encode())


def _answer(client: socket.socket, status: str) -> None:
    _send_head(client, [f"HTTP/1.1 {status}", "Content-Length: 0", "Connection: close"])


def _relay(routes: dict[socket.socket, socket.socket], closing: Callable[[], bool]) -> None:
    """Until either side closes."""
    with selectors.DefaultSelector() as selector:
        for source, target in routes.items():
            selector.register(source, selectors.EVENT_READ, (source, target))
        while not closing():
            for key, _ in selector.select(0.2):
                source, target = key.data
                if not (chunk := source.recv(2**16)):
                    return
                target.sendall(chunk)
