"""Bytes from a server that may be slow, endless or wrong."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from shiproom.address import Address
from shiproom.probe.result import Inconclusive

# A chain of ML-DSA-87 certificates takes under a tenth of this.
MOST_BYTES = 512 * 1024


class Peer(Protocol):
    def send(self, data: bytes) -> None: ...

    def read(self, count: int) -> bytes:
        """Exactly that many bytes, or `Inconclusive`."""


class Fields:
    """Reads numbers and length-prefixed strings, as both TLS and SSH write them."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def __bool__(self) -> bool:
        return self._at < len(self._data)

    def take(self, count: int) -> bytes:
        if self._at + count > len(self._data):
            raise Inconclusive("A message from the server was cut short.")
        self._at += count
        return self._data[self._at - count : self._at]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size))

    def string(self, size: int) -> bytes:
        return self.take(self.number(size))


def prefixed(size: int, *parts: bytes) -> bytes:
    data = b"".join(parts)
    return len(data).to_bytes(size) + data


def printable(text: str) -> str:
    """A server's own words, made safe for a terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text[:200])


class SocketPeer:
    """One deadline covers the whole connection, so a server that drips bytes gains nothing."""

    def __init__(self, connection: socket.socket, deadline: float) -> None:
        self._connection, self._deadline, self._left = connection, deadline, MOST_BYTES

    def send(self, data: bytes) -> None:
        self._wait_at_most(float("inf"))
        self._connection.sendall(data)

    def read(self, count: int) -> bytes:
        self._left -= count
        if self._left < 0:
            raise Inconclusive(f"The server sent over {MOST_BYTES >> 10} KiB without ending its handshake.")
        data = bytearray()
        while len(data) < count:
            self._wait_at_most(float("inf"))
            if not (part := self._connection.recv(count - len(data))):
                raise Inconclusive("The server closed the connection.")
            data += part
        return bytes(data)

    def speaks_within(self, seconds: float) -> bool:
        self._wait_at_most(seconds)
        try:
            return bool(self._connection.recv(1, socket.MSG_PEEK))
        except TimeoutError:
            return False

    def _wait_at_most(self, seconds: float) -> None:
        self._connection.settimeout(max(min(seconds, self._deadline - time.monotonic()), 0.001))
        if time.monotonic() > self._deadline:
            raise TimeoutError


@contextmanager
def connect(address: Address, seconds: float) -> Iterator[SocketPeer]:
    deadline = time.monotonic() + seconds
    try:
        with socket.create_connection((address.host, address.port), seconds) as connection:
            yield SocketPeer(connection, deadline)
    except TimeoutError:
        raise Inconclusive(f"The server did not answer within {seconds:g} seconds.") from None
    except OSError as error:
        raise Inconclusive(f"{error.strerror or error}.") from None
