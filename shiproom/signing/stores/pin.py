"""A token's PIN. It is read for each login, and one that was refused is not tried again."""

import sys
from dataclasses import dataclass
from getpass import getpass
from hashlib import sha256
from pathlib import Path

from shiproom.config import read_text, write_private
from shiproom.errors import ShiproomError, Unavailable
from shiproom.signing.stores.uri import TokenUri

# So that one command asks once.
_typed: dict[TokenUri, str] = {}


@dataclass
class Pin:
    uri: TokenUri
    # A note here outlives the process, or each restart would take the token a step nearer to locking.
    notes: Path | None
    _version: bytes = b""

    def read(self) -> str:
        file = self.uri.pin_file
        if file is None:
            return self._ask()
        try:
            status = file.stat()
            pin = read_text(file).rstrip("\r\n")
        except OSError as error:
            raise self._unreadable(f"Cannot read {file}: {error.strerror}.") from None
        except ShiproomError as error:
            raise self._unreadable(str(error)) from None
        # A comment, a second line or UTF-16 would cost one of the token's few tries.
        if not pin or not pin.isprintable():
            raise self._unreadable(f"{file} must hold the PIN alone, as one line of UTF-8 text.")
        # Not a digest of the PIN, which is short enough to guess from one.
        self._version = f"{status.st_ino} {status.st_ctime_ns}".encode()
        if self._note and self._note.exists() and self._note.read_bytes() == self._version:
            raise self._refusal()
        return pin

    def refused(self) -> Unavailable:
        """Remember that the token refused what `read` gave."""
        if self.uri.pin_file is None:
            _typed.pop(self.uri, None)
            return Unavailable(f"That is not the PIN of {self.uri.name}.")
        if self._note:
            write_private(self._note, self._version)
        return self._refusal()

    def _unreadable(self, cause: str) -> Unavailable:
        return Unavailable(f"There is no PIN to read for {self.uri.name}. {cause}")

    def _refusal(self) -> Unavailable:
        again = (
            "Until the file changes it is not tried again, so that the token does not lock."
            if self._note
            else "Each wrong try takes the token nearer to locking."
        )
        return Unavailable(
            f"The PIN in {self.uri.pin_file} was refused by {self.uri.name}. Write the right PIN to that "
            f"file, with no space or quotes around it. {again}"
        )

    def _ask(self) -> str:
        if self.uri not in _typed:
            if not sys.stdin.isatty():
                raise ShiproomError(
                    f"The PIN of {self.uri.name} must be typed, and this is no terminal. Or give its URI "
                    "with pin-source=/path/to/pin."
                )
            if not (pin := getpass(f"PIN of {self.uri.name}: ")):
                raise ShiproomError("No PIN was given.")
            _typed[self.uri] = pin
        return _typed[self.uri]

    @property
    def _note(self) -> Path | None:
        return self.notes and self.notes / sha256(str(self.uri).encode()).hexdigest()[:16]
