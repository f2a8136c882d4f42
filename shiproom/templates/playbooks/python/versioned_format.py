from base64 import b64decode, b64encode

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding


def write(seal, plaintext: bytes) -> str:
    """`seal(plaintext, info)` is the new algorithm, with its key."""
    return "v2." + b64encode(seal(plaintext, b"record-v2")).decode()


def read(unseal, load_old_key, record: str) -> bytes:
    # Old records are bare base64, which has no full stop.
    version, dot, payload = record.partition(".")
    if not dot:
        return decrypt_old(load_old_key(), b64decode(record, validate=True))
    if version != "v2":
        raise ValueError(f"unknown record version {version!r}")
    return unseal(b64decode(payload, validate=True), b"record-v2")


# shiproom: legacy-read until SUNSET_DATE
def decrypt_old(old_key, sealed: bytes) -> bytes:
    return old_key.decrypt(sealed, padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None))
