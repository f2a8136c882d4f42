"""Signed events. Merchants fetch `public_keys` once and check each delivery as `verify` does.

Every event carries two signatures. The first is unchanged, for merchants who hold only the v1 key.
"""

import time
from base64 import b64decode, b64encode

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, mldsa

SCHEME = ec.ECDSA(hashes.SHA256())  # shiproom: dual-sign until SUNSET_DATE
CONTEXT = b"payments webhook v2"
REPLAY_WINDOW_SECONDS = 300


def new_key():
    key = ec.generate_private_key(ec.SECP256R1())  # shiproom: dual-sign until SUNSET_DATE
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def new_key_v2():
    return mldsa.MLDSA65PrivateKey.generate().private_bytes_raw()


def stamped(timestamp, body):
    return b"%d.%b" % (timestamp, body)


class Webhooks:
    def __init__(self, keys):
        self.key = serialization.load_pem_private_key(keys.get("webhooks", new_key), None)
        self.key_v2 = mldsa.MLDSA65PrivateKey.from_seed_bytes(keys.get("webhooks-v2", new_key_v2))

    def public_keys(self):
        return {
            version: key.public_key()
            .public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
            .decode()
            for version, key in (("v1", self.key), ("v2", self.key_v2))
        }

    def sign(self, body):
        """The headers to send with this body."""
        timestamp = int(time.time())
        return {
            "Payments-Signature": b64encode(self.key.sign(body, SCHEME)).decode(),
            "Payments-Timestamp": str(timestamp),
            "Payments-Signature-V2": b64encode(self.key_v2.sign(stamped(timestamp, body), CONTEXT)).decode(),
        }


def verify(body, headers, public_keys):
    """The merchant's keys decide what is required, so stripping a header downgrades nothing."""
    try:
        key = serialization.load_pem_public_key(public_keys["v1"].encode())
        key.verify(b64decode(headers["Payments-Signature"]), body, SCHEME)
        if "v2" in public_keys:
            check_v2(body, headers, serialization.load_pem_public_key(public_keys["v2"].encode()))
    except (InvalidSignature, KeyError, ValueError):
        return False
    return True


def check_v2(body, headers, key):
    timestamp = int(headers["Payments-Timestamp"])
    key.verify(b64decode(headers["Payments-Signature-V2"]), stamped(timestamp, body), CONTEXT)
    if abs(time.time() - timestamp) > REPLAY_WINDOW_SECONDS:
        raise ValueError("the event is outside the replay window")
