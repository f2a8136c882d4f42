from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric import mlkem, x25519

SUITE = hpke.Suite(hpke.KEM.MLKEM768_X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)


def new_key() -> tuple[bytes, bytes]:
    """The private and the public key, as bytes to store."""
    halves = mlkem.MLKEM768PrivateKey.generate(), x25519.X25519PrivateKey.generate()
    private = b"".join(half.private_bytes_raw() for half in halves)
    return private, b"".join(half.public_key().public_bytes_raw() for half in halves)


def seal(public: bytes, plaintext: bytes, info: bytes) -> bytes:
    key = hpke.MLKEM768X25519PublicKey(
        mlkem.MLKEM768PublicKey.from_public_bytes(public[:-32]),
        x25519.X25519PublicKey.from_public_bytes(public[-32:]),
    )
    return SUITE.encrypt(plaintext, key, info)


def unseal(private: bytes, sealed: bytes, info: bytes) -> bytes:
    """Raises InvalidTag for another key, another `info` or a changed byte."""
    key = hpke.MLKEM768X25519PrivateKey(
        mlkem.MLKEM768PrivateKey.from_seed_bytes(private[:-32]),
        x25519.X25519PrivateKey.from_private_bytes(private[-32:]),
    )
    return SUITE.decrypt(sealed, key, info)
