"""How a call to the signer travels: one line of JSON each way, on a connection of its own."""

import socket
import ssl
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, get_type_hints

from shiproom.errors import ShiproomError
from shiproom.signing.protocol import Signing

VERSION = 1
VERBS = frozenset(name for name in vars(Signing) if not name.startswith("_"))


@dataclass(frozen=True)
class Credentials:
    """For mutual TLS: our certificate, and the authority that must have issued the other side's."""

    ca_file: Path
    certificate_file: Path
    key_file: Path

    def context(self, server: bool) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server else ssl.PROTOCOL_TLS_CLIENT)
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        context.verify_mode = ssl.CERT_REQUIRED
        try:
            context.load_verify_locations(self.ca_file)
            context.load_cert_chain(self.certificate_file, self.key_file)
        except OSError as error:
            files = f"{self.ca_file}, {self.certificate_file} and {self.key_file}"
            raise ShiproomError(f"Cannot use {files} for TLS: {error}") from None
        return context


@cache
def shapes(verb: str) -> tuple[list[Any], Any]:
    """The types of the verb's arguments, and of its result."""
    hints = get_type_hints(getattr(Signing, verb))
    result = hints.pop("return")
    return list(hints.values()), result


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.strip().rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ShiproomError(f"Write the signer's address as HOST:PORT, not {address!r}.")
    return host.strip("[]"), int(port)


def read_line(connection: socket.socket, limit: int) -> bytes:
    with connection.makefile("rb") as stream:
        line = stream.readline(limit)
    if not line.endswith(b"\n"):
        raise ConnectionError("the message was cut off, or is too large")
    return line
