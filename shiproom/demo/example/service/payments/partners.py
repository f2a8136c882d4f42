"""Session keys for settlement files. A partner bank calls `make_offer` with our public key."""

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.kdf.hkdf import HKDF


def new_key():
    key = ec.generate_private_key(ec.SECP256R1())
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def public_bytes(key):
    return key.public_key().public_bytes(
        serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
    )


def agree(own_key, peer_bytes):
    secret = own_key.exchange(ec.ECDH(), serialization.load_der_public_key(peer_bytes))
    return HKDF(hashes.SHA256(), length=32, salt=None, info=b"payments settlement").derive(secret)


def make_offer(public_key):
    """A new session key, and the offer from which `Partners.accept` gets the same key."""
    ephemeral = ec.generate_private_key(ec.SECP256R1())
    return agree(ephemeral, public_key), public_bytes(ephemeral)


class Partners:
    def __init__(self, keys):
        self.key = serialization.load_pem_private_key(keys.get("partners", new_key), None)

    def public_key(self):
        return public_bytes(self.key)

    def accept(self, offer):
        return agree(self.key, offer)
