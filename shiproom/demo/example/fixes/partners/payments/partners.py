"""Session keys for settlement files. A partner bank calls `make_offer` with our public key.

A version 2 offer is a random session key sealed with hybrid HPKE. Earlier offers are still accepted.
"""

import os

from cryptography.hazmat.primitives import hashes, hpke, serialization
from cryptography.hazmat.primitives.asymmetric import ec, mlkem, x25519
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

SUITE = hpke.Suite(hpke.KEM.MLKEM768_X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)
CONTEXT = b"payments settlement v2"
# Earlier keys and offers are DER, which always starts with 0x30.
VERSION = b"\x02"


def new_key():
    return os.urandom(64 + 32)


def make_offer(public_key):
    """A new session key, and the offer from which `Partners.accept` gets the same key."""
    if not public_key.startswith(VERSION):
        raise ValueError("this public key is out of date; fetch the current one")
    recipient = hpke.MLKEM768X25519PublicKey(
        mlkem.MLKEM768PublicKey.from_public_bytes(public_key[1:-32]),
        x25519.X25519PublicKey.from_public_bytes(public_key[-32:]),
    )
    session_key = os.urandom(32)
    return session_key, VERSION + SUITE.encrypt(session_key, recipient, CONTEXT)


class Partners:
    def __init__(self, keys):
        self.keys = keys
        seed = keys.get("partners-v2", new_key)
        self.halves = (
            mlkem.MLKEM768PrivateKey.from_seed_bytes(seed[:64]),
            x25519.X25519PrivateKey.from_private_bytes(seed[64:]),
        )

    def public_key(self):
        return VERSION + b"".join(half.public_key().public_bytes_raw() for half in self.halves)

    def accept(self, offer):
        if offer.startswith(VERSION):
            return SUITE.decrypt(offer[1:], hpke.MLKEM768X25519PrivateKey(*self.halves), CONTEXT)
        return self.read_unversioned(offer)

    def read_unversioned(self, offer):
        key = serialization.load_pem_private_key(self.keys.get("partners"), None)
        # shiproom: legacy-read until SUNSET_DATE
        secret = key.exchange(ec.ECDH(), serialization.load_der_public_key(offer))
        return HKDF(hashes.SHA256(), length=32, salt=None, info=b"payments settlement").derive(secret)
