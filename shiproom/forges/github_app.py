"""Signs in as a GitHub App: its key makes a short JWT, which buys an installation's token."""

import json
import threading
import time
from base64 import urlsafe_b64encode
from collections.abc import Callable
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.hashes import SHA256
from pydantic import BaseModel

from shiproom.forges.api import Api
from shiproom.forges.credentials import Token

# GitHub allows ten minutes, and its clock may differ from ours.
JWT_SECONDS = 480
CLOCK_SKEW = 60
# A token lasts an hour.
RENEW_SECONDS = 3000


class Installation(BaseModel):
    id: int


class InstallationToken(BaseModel):
    token: Token


class AppSignIn:
    """Signs in to the App's installation for one owner."""

    def __init__(self, url: str, app: int, key: Callable[[], RSAPrivateKey], ca_file: Path | None) -> None:
        self._api = Api(url, lambda: f"Bearer {_jwt(app, key())}", ca_file)
        # Whose installation to ask for: `/repos/OWNER/NAME` or `/orgs/OWNER`.
        self.place = ""
        self._lock = threading.Lock()
        self._token, self._renew_at = "", 0.0

    def __call__(self) -> str:
        with self._lock:
            if time.time() >= self._renew_at:
                installation = self._api.get(Installation, f"{self.place}/installation")
                path = f"/app/installations/{installation.id}/access_tokens"
                self._token = self._api.create(InstallationToken, path).token
                self._renew_at = time.time() + RENEW_SECONDS
            return f"Bearer {self._token}"


def _jwt(app: int, key: RSAPrivateKey) -> str:
    """GitHub takes no algorithm but RS256."""
    now = int(time.time())
    parts = (
        {"alg": "RS256", "typ": "JWT"},
        {"iat": now - CLOCK_SKEW, "exp": now + JWT_SECONDS, "iss": str(app)},
    )
    signed = b".".join(_encoded(json.dumps(part).encode()) for part in parts)
    return (signed + b"." + _encoded(key.sign(signed, PKCS1v15(), SHA256()))).decode()


def _encoded(data: bytes) -> bytes:
    return urlsafe_b64encode(data).rstrip(b"=")
