"""A signer in another process, with the same methods as one in ours."""

import inspect
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import Any, cast

from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.repo import scratch_folder
from shiproom.signing.folder import SignerFolder
from shiproom.signing.protocol import Signing
from shiproom.signing.remote import wire
from shiproom.tcp import SOCKET_OPTIONS
from shiproom.verify import codec

CONNECT_SECONDS = 10
CALL_SECONDS = 1800
MAX_REPLY_BYTES = 512 * 1024 * 1024

STOP_SECONDS = 10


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
            for option in SOCKET_OPTIONS:
                connection.setsockopt(*option)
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


class Child:
    """It stops when its standard input closes, so it does not outlive a killed parent."""

    def __init__(self, folder: SignerFolder, socket: Path) -> None:
        words = ["signer", "--signer-dir", str(folder.path), "--socket", str(socket), "--attached"]
        # -P keeps the current folder, which may be anyone's checkout, off the import path.
        self._command = [sys.executable, "-P", "-m", "shiproom", *words]
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False
        self._lock = Lock()

    def ensure_running(self) -> None:
        with self._lock:
            if self._stopped or (self._process and self._process.poll() is None):
                return
            self._end()
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(self._command, stdin=pipe, stdout=pipe, start_new_session=True)
            if not (self._process.stdout and self._process.stdout.readline()):
                raise Unavailable("The signer did not start. It has printed the reason.")

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            self._end()

    def _end(self) -> None:
        if self._process:
            with self._process as process:
                with suppress(subprocess.TimeoutExpired):
                    process.communicate(timeout=STOP_SECONDS)
                process.kill()
            self._process = None


@contextmanager
def spawned(folder: SignerFolder) -> Iterator[Signing]:
    """If the process dies, the next call starts another."""
    with scratch_folder() as scratch:
        child = Child(folder, scratch / "signer")
        try:
            child.ensure_running()
            yield over_socket(scratch / "signer", child.ensure_running)
        finally:
            child.stop()
