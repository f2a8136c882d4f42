KEY_EXCHANGES = (
    "mlkem768x25519-sha256",
    "curve25519-sha256",  # shiproom: fallback until SUNSET_DATE
)


def choose(client_offer: list[str], server_offer: list[str]) -> str:
    for method in client_offer:
        if method in server_offer:
            return method
    raise ValueError("no key exchange in common")


def transcript(*messages: bytes) -> bytes:
    """Both offers as sent, both shares and the secret. The peers authenticate its hash."""
    return b"".join(len(message).to_bytes(4, "big") + message for message in messages)
