import os

from cryptography.hazmat.primitives.ciphers.aead import AESGCM


def new_key() -> bytes:
    return AESGCM.generate_key(bit_length=256)


def seal(key: bytes, plaintext: bytes, associated: bytes) -> bytes:
    # AESGCM would take an old 16-byte key without a word.
    if len(key) != 32:
        raise ValueError("the key must be 32 bytes long")
    nonce = os.urandom(12)
    return nonce + AESGCM(key).encrypt(nonce, plaintext, associated)


def unseal(key: bytes, sealed: bytes, associated: bytes) -> bytes:
    return AESGCM(key).decrypt(sealed[:12], sealed[12:], associated)
