"""Saved cards. Each has a data key of its own, wrapped with the vault's key."""

import json
import os
from base64 import b64decode, b64encode

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

WRAPPING = padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None)


def new_key():
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


class Vault:
    def __init__(self, keys):
        self.key = serialization.load_pem_private_key(keys.get("vault", new_key), None)

    def seal(self, customer, card_number):
        """A record that opens for this customer only."""
        data_key, nonce = AESGCM.generate_key(bit_length=256), os.urandom(12)
        fields = {
            "key": self.key.public_key().encrypt(data_key, WRAPPING),
            "nonce": nonce,
            "card": AESGCM(data_key).encrypt(nonce, card_number.encode(), customer.encode()),
        }
        return json.dumps({name: b64encode(value).decode() for name, value in fields.items()})

    def open(self, customer, record):
        fields = {name: b64decode(value) for name, value in json.loads(record).items()}
        data_key = self.key.decrypt(fields["key"], WRAPPING)
        return AESGCM(data_key).decrypt(fields["nonce"], fields["card"], customer.encode()).decode()
