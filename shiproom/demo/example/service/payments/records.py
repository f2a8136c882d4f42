"""Ledger records, encrypted before they reach the database."""

import json
import os
from base64 import urlsafe_b64decode, urlsafe_b64encode

from cryptography.hazmat.primitives.ciphers.aead import AESGCM


def new_key():
    return AESGCM.generate_key(bit_length=128)


class Records:
    def __init__(self, keys):
        self.key = keys.get("records", new_key)

    def seal(self, record):
        nonce = os.urandom(12)
        sealed = AESGCM(self.key).encrypt(nonce, json.dumps(record).encode(), None)
        return urlsafe_b64encode(nonce + sealed).decode()

    def open(self, token):
        raw = urlsafe_b64decode(token)
        return json.loads(AESGCM(self.key).decrypt(raw[:12], raw[12:], None))
