from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from key_wrapping import seal


def encrypt_to(recipient: bytes | rsa.RSAPublicKey, plaintext: bytes) -> tuple[str, bytes]:
    """The format's version and the sealed data. `key_wrapping.new_key` makes every new key."""
    if isinstance(recipient, bytes):
        return "v2", seal(recipient, plaintext, b"record-v2")
    # shiproom: fallback until SUNSET_DATE
    return "v1", recipient.encrypt(
        plaintext, padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None)
    )
