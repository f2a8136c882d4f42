import hashlib

from cryptography.hazmat.primitives.asymmetric import mlkem, x25519


class Client:
    """One for each handshake. It sends `share`."""

    def __init__(self) -> None:
        self.kem = mlkem.MLKEM768PrivateKey.generate()
        self.curve = x25519.X25519PrivateKey.generate()
        self.share = self.kem.public_key().public_bytes_raw() + self.curve.public_key().public_bytes_raw()

    def finish(self, reply: bytes) -> bytes:
        """A reply of the wrong length, or with a weak point, raises ValueError."""
        kem_secret = self.kem.decapsulate(reply[:-32])
        curve_secret = self.curve.exchange(x25519.X25519PublicKey.from_public_bytes(reply[-32:]))
        return hashlib.sha256(kem_secret + curve_secret).digest()


def answer(share: bytes) -> tuple[bytes, bytes]:
    """The server's reply, and the shared secret."""
    kem_secret, ciphertext = mlkem.MLKEM768PublicKey.from_public_bytes(share[:-32]).encapsulate()
    curve = x25519.X25519PrivateKey.generate()
    curve_secret = curve.exchange(x25519.X25519PublicKey.from_public_bytes(share[-32:]))
    secret = hashlib.sha256(kem_secret + curve_secret).digest()
    return ciphertext + curve.public_key().public_bytes_raw(), secret
