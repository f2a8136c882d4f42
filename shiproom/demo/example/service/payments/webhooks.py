"""Signed events. Merchants fetch `public_keys` once and check each delivery as `verify` does."""

from base64 import b64decode, b64encode

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

SCHEME = ec.ECDSA(hashes.SHA256())


def new_key():
    key = ec.generate_private_key(ec.SECP256R1())
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


class Webhooks:
    def __init__(self, keys):
        self.key = serialization.load_pem_private_key(keys.get("webhooks", new_key), None)

    def public_keys(self):
        pem = self.key.public_key().public_bytes(
            serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        )
        return {"v1": pem.decode()}

    def sign(self, body):
        """The headers to send with this body."""
        return {"Payments-Signature": b64encode(self.key.sign(body, SCHEME)).decode()}


def verify(body, headers, public_keys):
    try:
        key = serialization.load_pem_public_key(public_keys["v1"].encode())
        key.verify(b64decode(headers["Payments-Signature"]), body, SCHEME)
    except (InvalidSignature, KeyError, ValueError):
        return False
    return True
