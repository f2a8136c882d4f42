"""`SigningKey`, through which everything signs, and the private keys that live in files."""

import re
from base64 import b64encode
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA65PrivateKey, MLDSA87PrivateKey

from shiproom.config import read_text, write_private
from shiproom.errors import ShiproomError
from shiproom.verify.envelope import Envelope, Signature
from shiproom.verify.public_keys import key_ids
from shiproom.verify.records import Algorithm, Identity, Role

PEM_BLOCK = re.compile(r"-----BEGIN PRIVATE KEY-----.*?-----END PRIVATE KEY-----", re.DOTALL)


class SigningKey(Protocol):
    @property
    def identity(self) -> Identity: ...

    def sign(self, message: bytes) -> tuple[bytes, bytes]:
        """Pure ML-DSA with an empty context, and Ed25519, over the same bytes."""


def seal(payload: bytes, *keys: SigningKey) -> Envelope:
    unsigned = Envelope(payload)
    signatures = (
        Signature(key_id, value)
        for key in keys
        for key_id, value in zip(key_ids(key.identity), key.sign(unsigned.signed_bytes), strict=True)
    )
    return replace(unsigned, signatures=tuple(signatures))


@dataclass(frozen=True, repr=False)
class KeyPair:
    role: Role
    name: str
    mldsa: MLDSA65PrivateKey | MLDSA87PrivateKey
    ed25519: Ed25519PrivateKey

    @classmethod
    def generate(cls, role: Role, name: str, algorithm: Algorithm) -> "KeyPair":
        mldsa = MLDSA87PrivateKey.generate() if algorithm == "ML-DSA-87" else MLDSA65PrivateKey.generate()
        return cls(role, name, mldsa, Ed25519PrivateKey.generate())

    @classmethod
    def read(cls, role: Role, name: str, path: Path) -> "KeyPair":
        blocks = PEM_BLOCK.findall(read_text(path))
        try:
            keys = [serialization.load_pem_private_key(block.encode(), None) for block in blocks]
        except (ValueError, UnsupportedAlgorithm):
            keys = []
        match keys:
            case [MLDSA65PrivateKey() | MLDSA87PrivateKey() as mldsa, Ed25519PrivateKey() as ed25519]:
                return cls(role, name, mldsa, ed25519)
        raise ShiproomError(f"{path} is not a key file: expected an ML-DSA and an Ed25519 key in PEM.")

    def write(self, path: Path) -> None:
        form = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        write_private(path, self.mldsa.private_bytes(*form) + self.ed25519.private_bytes(*form))

    @property
    def identity(self) -> Identity:
        algorithm: Algorithm = "ML-DSA-87" if isinstance(self.mldsa, MLDSA87PrivateKey) else "ML-DSA-65"
        halves = (
            b64encode(key.public_key().public_bytes_raw()).decode() for key in (self.mldsa, self.ed25519)
        )
        return Identity(self.role, self.name, algorithm, *halves)

    def sign(self, message: bytes) -> tuple[bytes, bytes]:
        return self.mldsa.sign(message), self.ed25519.sign(message)
