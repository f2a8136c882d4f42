"""A signer process that lives as long as we do."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock

from shiproom.errors import Unavailable
from shiproom.repo import scratch_folder
from shiproom.signing import client
from shiproom.signing.home import SignerFolder
from shiproom.signing.protocol import Signing

STOP_SECONDS = 10


class Child:
    """It stops when its standard input closes, so it does not outlive a killed parent."""

    def __init__(self, home: SignerFolder, socket: Path) -> None:
        words = ["signer", "--signer-dir", str(home.path), "--socket", str(socket), "--attached"]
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
def spawned(home: SignerFolder) -> Iterator[Signing]:
    """If the process dies, the next call starts another."""
    with scratch_folder() as folder:
        child = Child(home, folder / "signer")
        try:
            child.ensure_running()
            yield client.over_socket(folder / "signer", child.ensure_running)
        finally:
            child.stop()
