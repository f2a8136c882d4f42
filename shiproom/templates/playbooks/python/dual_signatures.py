from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, mldsa

OLD_SCHEME = ec.ECDSA(hashes.SHA256())  # shiproom: dual-sign until SUNSET_DATE
WINDOW_SECONDS = 300


def new_key() -> mldsa.MLDSA65PrivateKey:
    """Store `private_bytes_raw()`, and load it with `from_seed_bytes`."""
    return mldsa.MLDSA65PrivateKey.generate()


def stamped(timestamp: int, body: bytes) -> bytes:
    return b"event-v2.%d.%b" % (timestamp, body)


def sign(old_key, key, body: bytes, now: int) -> dict:
    return {"v1": old_key.sign(body, OLD_SCHEME), "v2": key.sign(stamped(now, body)), "timestamp": now}


def verify(old_public, public, body: bytes, signatures: dict, now: int) -> bool:
    try:
        timestamp = int(signatures["timestamp"])
        old_public.verify(signatures["v1"], body, OLD_SCHEME)
        public.verify(signatures["v2"], stamped(timestamp, body))
    except (InvalidSignature, KeyError, TypeError, ValueError):
        return False
    return abs(now - timestamp) <= WINDOW_SECONDS
