"""A signer in another process, with the same methods as one in ours."""

import inspect
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.signing import codec, wire
from shiproom.signing.protocol import Signing

CONNECT_SECONDS = 10
CALL_SECONDS = 1800
MAX_REPLY_BYTES = 512 * 1024 * 1024


def over_socket(path: Path, before_each_call: Callable[[], None] = lambda: None) -> Signing:
    def connect() -> socket.socket:
        before_each_call()
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(CONNECT_SECONDS)
            connection.connect(str(path))
            return connection.dup()

    return cast(Signing, _Remote(str(path), connect))


def over_tls(address: str, credentials: wire.Credentials) -> Signing:
    (host, port), context = wire.split_address(address), credentials.context(server=False)

    def connect() -> socket.socket:
        with socket.create_connection((host, port), CONNECT_SECONDS) as connection:
            return context.wrap_socket(connection, server_hostname=host)

    return cast(Signing, _Remote(address, connect))


class _Remote:
    """Its methods, and their types, come from `Signing`."""

    def __init__(self, place: str, connect: Callable[[], socket.socket]) -> None:
        self._place = place
        self._connect = connect

    def __getattr__(self, verb: str) -> Callable[..., Any]:
        if verb not in wire.VERBS:
            raise AttributeError(verb)
        signature = inspect.signature(getattr(Signing, verb))
        return lambda *args, **named: self._call(verb, signature.bind(self, *args, **named).args[1:])

    def _call(self, verb: str, arguments: tuple[object, ...]) -> Any:
        request = codec.dump({"version": wire.VERSION, "verb": verb, "arguments": arguments})
        try:
            with self._connect() as connection:
                connection.settimeout(CALL_SECONDS)
                connection.sendall(request + b"\n")
                reply = codec.parse(wire.read_line(connection, MAX_REPLY_BYTES))
        except (OSError, ValueError) as error:
            raise Unavailable(f"The signer at {self._place} did not answer: {error}") from None
        if "refused" in reply:
            raise Refused(reply["refused"], reply["error"])
        if "retry_after" in reply:
            raise Unavailable(reply["error"], reply["retry_after"])
        if "error" in reply:
            raise ShiproomError(reply["error"])
        return codec.build(wire.shapes(verb)[1], reply["result"])
