"""Ledger records, encrypted before they reach the database. Tokens with no prefix are only read."""

import json
import os
from base64 import urlsafe_b64decode, urlsafe_b64encode

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

# Base64 has no full stop, so no earlier token starts like this.
PREFIX = "v2."


def new_key():
    return AESGCM.generate_key(bit_length=256)


def decrypt(key, text, associated):
    raw = urlsafe_b64decode(text)
    return json.loads(AESGCM(key).decrypt(raw[:12], raw[12:], associated))


class Records:
    def __init__(self, keys):
        self.keys = keys
        self.key = keys.get("records-v2", new_key)

    def seal(self, record):
        nonce = os.urandom(12)
        sealed = AESGCM(self.key).encrypt(nonce, json.dumps(record).encode(), PREFIX.encode())
        return PREFIX + urlsafe_b64encode(nonce + sealed).decode()

    def open(self, token):
        if token.startswith(PREFIX):
            return decrypt(self.key, token.removeprefix(PREFIX), PREFIX.encode())
        return decrypt(self.keys.get("records"), token, None)
