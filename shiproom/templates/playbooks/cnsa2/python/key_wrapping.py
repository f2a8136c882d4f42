from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric import mlkem

SUITE = hpke.Suite(hpke.KEM.MLKEM1024, hpke.KDF.HKDF_SHA384, hpke.AEAD.AES_256_GCM)


def new_key() -> tuple[bytes, bytes]:
    """The private and the public key, as bytes to store."""
    key = mlkem.MLKEM1024PrivateKey.generate()
    return key.private_bytes_raw(), key.public_key().public_bytes_raw()


def seal(public: bytes, plaintext: bytes, info: bytes) -> bytes:
    return SUITE.encrypt(plaintext, mlkem.MLKEM1024PublicKey.from_public_bytes(public), info)


def unseal(private: bytes, sealed: bytes, info: bytes) -> bytes:
    """Raises InvalidTag for another key, another `info` or a changed byte."""
    return SUITE.decrypt(sealed, mlkem.MLKEM1024PrivateKey.from_seed_bytes(private), info)
