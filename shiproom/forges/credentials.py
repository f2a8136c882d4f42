"""Where a forge's secrets are kept: the environment, or else a file that only its owner can read.

Each is named after its host, so that none can be sent to another.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import StringConstraints

from shiproom.config import Workspace, read_text, write_private
from shiproom.errors import ShiproomError

_TOKEN = r"[A-Za-z0-9._~+/=-]+"
Token = Annotated[str, StringConstraints(pattern=f"^{_TOKEN}$")]


@dataclass(frozen=True)
class Credentials:
    workspace: Workspace
    host: str

    def token(self) -> str:
        return _clean_token(*self._read("token", "--token-file"))

    def app_key(self) -> RSAPrivateKey:
        return _load_key(*self._read("app-key", "--app-key-file"))

    def keep_token(self, file: Path) -> None:
        write_private(self._file("token"), f"{_clean_token(read_text(file), str(file))}\n".encode())

    def keep_app_key(self, file: Path) -> None:
        _load_key(read_text(file), str(file))
        write_private(self._file("app-key"), read_text(file).encode())

    def _file(self, kind: str) -> Path:
        return self.workspace.secrets_dir / f"forge-{self.host.replace(':', '_')}.{kind}"

    def _read(self, kind: str, option: str) -> tuple[str, str]:
        """The secret, and where it came from."""
        variable, file = (
            re.sub(r"[^A-Z0-9]", "_", f"shiproom_forge_{self.host}_{kind}".upper()),
            self._file(kind),
        )
        if text := os.environ.get(variable):
            return text, f"${variable}"
        if not file.exists():
            raise ShiproomError(
                f"There is no {kind.replace('app-', 'App ')} for {self.host}. Give it with "
                f"`shiproom repo add ... {option} FILE`, or put it in ${variable}."
            )
        return read_text(file), str(file)


def _clean_token(text: str, source: str) -> str:
    if not re.fullmatch(_TOKEN, text.strip()):
        raise ShiproomError(f"{source} must hold one token and nothing else.")
    return text.strip()


def _load_key(text: str, source: str) -> RSAPrivateKey:
    try:
        key = load_pem_private_key(text.encode(), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise ShiproomError(
            f"{source} must hold the App's private key, as the PEM file that GitHub gave you."
        )
    return key
