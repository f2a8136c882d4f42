"""The client's half of each key exchange. A hybrid's halves are joined in the order given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from cryptography.hazmat.primitives.asymmetric import ec, mlkem, x448, x25519
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from shiproom.probe.result import Inconclusive
from shiproom.probe.wire import Fields


@dataclass(frozen=True)
class Half:
    public: bytes
    answer_size: int
    secret: Callable[[bytes], bytes]


def _x25519() -> Half:
    key, load = x25519.X25519PrivateKey.generate(), x25519.X25519PublicKey.from_public_bytes
    return Half(key.public_key().public_bytes_raw(), 32, lambda answer: key.exchange(load(answer)))


def _x448() -> Half:
    key, load = x448.X448PrivateKey.generate(), x448.X448PublicKey.from_public_bytes
    return Half(key.public_key().public_bytes_raw(), 56, lambda answer: key.exchange(load(answer)))


def _nist(curve: ec.EllipticCurve) -> Half:
    key, load = ec.generate_private_key(curve), ec.EllipticCurvePublicKey.from_encoded_point
    point = key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    return Half(point, len(point), lambda answer: key.exchange(ec.ECDH(), load(curve, answer)))


def _mlkem(kind: type[mlkem.MLKEM768PrivateKey | mlkem.MLKEM1024PrivateKey], answer_size: int) -> Half:
    key = kind.generate()
    return Half(key.public_key().public_bytes_raw(), answer_size, key.decapsulate)


HALVES: dict[str, Callable[[], Half]] = {
    "X25519": _x25519,
    "X448": _x448,
    "P-256": partial(_nist, ec.SECP256R1()),
    "P-384": partial(_nist, ec.SECP384R1()),
    "P-521": partial(_nist, ec.SECP521R1()),
    "ML-KEM-768": partial(_mlkem, mlkem.MLKEM768PrivateKey, 1088),
    "ML-KEM-1024": partial(_mlkem, mlkem.MLKEM1024PrivateKey, 1568),
}


class KeyShare:
    def __init__(self, *halves: str) -> None:
        self._halves = [HALVES[name]() for name in halves]
        self.public = b"".join(half.public for half in self._halves)

    def secret(self, answer: bytes) -> bytes:
        if len(answer) != sum(half.answer_size for half in self._halves):
            raise Inconclusive("The server's key share has the wrong size for its group.")
        fields = Fields(answer)
        try:
            return b"".join(half.secret(fields.take(half.answer_size)) for half in self._halves)
        except ValueError:
            raise Inconclusive("The server's key share is not valid.") from None
