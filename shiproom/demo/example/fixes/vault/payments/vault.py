"""Saved cards. Version 2 records are sealed with hybrid HPKE; records with no version are only read."""

import json
from base64 import b64decode, b64encode

from cryptography.hazmat.primitives import hashes, hpke, serialization
from cryptography.hazmat.primitives.asymmetric import mlkem, padding, x25519
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

SUITE = hpke.Suite(hpke.KEM.MLKEM768_X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)


def new_key():
    first, second = mlkem.MLKEM768PrivateKey.generate(), x25519.X25519PrivateKey.generate()
    return first.private_bytes_raw() + second.private_bytes_raw()


def load_key(raw):
    return hpke.MLKEM768X25519PrivateKey(
        mlkem.MLKEM768PrivateKey.from_seed_bytes(raw[:64]),
        x25519.X25519PrivateKey.from_private_bytes(raw[64:]),
    )


def context(customer):
    return b"payments vault v2:" + customer.encode()


class Vault:
    def __init__(self, keys):
        self.keys = keys
        self.key = load_key(keys.get("vault-v2", new_key))

    def seal(self, customer, card_number):
        """A record that opens for this customer only."""
        sealed = SUITE.encrypt(card_number.encode(), self.key.public_key(), context(customer))
        return json.dumps({"version": 2, "card": b64encode(sealed).decode()})

    def open(self, customer, record):
        fields = json.loads(record)
        if "version" not in fields:
            return self.decrypt_unversioned(customer, fields)
        if fields["version"] != 2:
            raise ValueError(f"unknown record version {fields['version']!r}")
        return SUITE.decrypt(b64decode(fields["card"]), self.key, context(customer)).decode()

    # shiproom: legacy-read until SUNSET_DATE
    def decrypt_unversioned(self, customer, fields):
        key = serialization.load_pem_private_key(self.keys.get("vault"), None)
        wrapped, nonce, card = (b64decode(fields[name]) for name in ("key", "nonce", "card"))
        data_key = key.decrypt(wrapped, padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None))
        return AESGCM(data_key).decrypt(nonce, card, customer.encode()).decode()
