from cryptography.hazmat.primitives.asymmetric import mlkem


class Client:
    """One for each handshake. It sends `share`."""

    def __init__(self) -> None:
        self.kem = mlkem.MLKEM1024PrivateKey.generate()
        self.share = self.kem.public_key().public_bytes_raw()

    def finish(self, reply: bytes) -> bytes:
        return self.kem.decapsulate(reply)


def answer(share: bytes) -> tuple[bytes, bytes]:
    """The server's reply, and the shared secret."""
    secret, ciphertext = mlkem.MLKEM1024PublicKey.from_public_bytes(share).encapsulate()
    return ciphertext, secret
