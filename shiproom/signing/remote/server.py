"""Serves a signer on a Unix socket, or over mutual TLS."""

import logging
import socket
import socketserver
import ssl
from contextlib import suppress
from pathlib import Path
from threading import BoundedSemaphore
from typing import Any

from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.signing.protocol import Signing
from shiproom.signing.remote import wire
from shiproom.verify import codec

MAX_REQUEST_BYTES = 1024 * 1024
MAX_CONNECTIONS = 128
SILENCE_SECONDS = 10
log = logging.getLogger("shiproom.signer")


def answer(signing: Signing, request: bytes) -> dict[str, object]:
    try:
        verb, arguments = _parse(request)
    except (ValueError, KeyError, TypeError):
        return {"error": "The signer cannot read the request. Do both sides run the same shiproom?"}
    try:
        result = getattr(signing, verb)(*arguments)
    except Refused as refusal:
        log.info("%s refused: %s", verb, refusal.code)
        return {"refused": refusal.code, "error": str(refusal)}
    except (Unavailable, OSError) as error:
        log.warning("%s could not finish: %s", verb, error)
        return {"retry_after": getattr(error, "retry_after", None), "error": str(error)}
    except ShiproomError as error:
        return {"error": str(error)}
    except Exception:
        log.exception("%s failed", verb)
        return {"error": "The signer failed. Its log has the cause."}
    log.info("%s done", verb)
    return {"result": result}


class SignerServer(socketserver.ThreadingTCPServer):
    """Closing it waits for the calls in progress."""

    allow_reuse_address = True
    request_queue_size = MAX_CONNECTIONS

    def __init__(self, signing: Signing, family: int, address: Any, tls: ssl.SSLContext | None) -> None:
        self.address_family = family
        self._signing = signing
        self._tls = tls
        self._places = BoundedSemaphore(MAX_CONNECTIONS)
        super().__init__(address, socketserver.BaseRequestHandler)

    @classmethod
    def on_socket(cls, signing: Signing, path: Path) -> "SignerServer":
        """The socket's group may call the signer."""
        if path.is_socket():
            with socket.socket(socket.AF_UNIX) as trial:
                if trial.connect_ex(str(path)) == 0:
                    raise ShiproomError(f"A signer already listens on {path}.")
            path.unlink()
        server = cls(signing, socket.AF_UNIX, str(path), None)
        path.chmod(0o660)
        return server

    @classmethod
    def on_tls(cls, signing: Signing, address: str, credentials: wire.Credentials) -> "SignerServer":
        host, port = wire.split_address(address)
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return cls(signing, family, (host, port), credentials.context(server=True))

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._places.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            request.settimeout(SILENCE_SECONDS)
            with suppress(OSError), self._secured(request) as connection:
                reply = answer(self._signing, wire.read_line(connection, MAX_REQUEST_BYTES))
                connection.sendall(codec.dump(reply) + b"\n")
        finally:
            self._places.release()

    def _secured(self, request: socket.socket) -> socket.socket:
        try:
            return self._tls.wrap_socket(request, server_side=True) if self._tls else request
        except ssl.SSLError as error:
            log.warning("a caller failed the TLS handshake: %s", error.reason)
            raise


def _parse(request: bytes) -> tuple[str, list[object]]:
    call = codec.parse(request)
    if call["version"] != wire.VERSION or call["verb"] not in wire.VERBS:
        raise ValueError("unknown call")
    pairs = zip(wire.shapes(call["verb"])[0], call["arguments"], strict=True)
    return call["verb"], [codec.build(shape, data) for shape, data in pairs]
