"""Public keys, and who among them signed an envelope."""

from base64 import b64decode
from collections.abc import Iterable, Sequence
from hashlib import sha256

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import ed25519, mldsa

from shiproom.errors import Refused
from shiproom.verify.envelope import Signature
from shiproom.verify.records import Identity, Policy

MLDSA_PUBLIC: dict[str, type[mldsa.MLDSA65PublicKey] | type[mldsa.MLDSA87PublicKey]] = {
    "ML-DSA-65": mldsa.MLDSA65PublicKey,
    "ML-DSA-87": mldsa.MLDSA87PublicKey,
}


def key_ids(identity: Identity) -> tuple[str, str]:
    return sha256(b64decode(identity.mldsa)).hexdigest(), sha256(b64decode(identity.ed25519)).hexdigest()


def fingerprint(identity: Identity) -> str:
    """What people call the pair."""
    return key_ids(identity)[0][:16]


def root_of(policy: Policy) -> Identity:
    return next(identity for identity in policy.identities if identity.role == "root")


class PublicKeys:
    def __init__(self, identities: Iterable[Identity]) -> None:
        """Raises ValueError for a key that cannot be loaded or is listed twice."""
        self._owners: dict[str, Identity] = {}
        self._pairs = {}
        for identity in identities:
            ids = key_ids(identity)
            if self._owners.keys() & ids:
                raise ValueError("a key is listed twice")
            self._owners.update(dict.fromkeys(ids, identity))
            self._pairs[ids] = (
                MLDSA_PUBLIC[identity.algorithm].from_public_bytes(b64decode(identity.mldsa, validate=True)),
                ed25519.Ed25519PublicKey.from_public_bytes(b64decode(identity.ed25519, validate=True)),
            )

    def signer(self, message: bytes, pair: Sequence[Signature]) -> Identity:
        """Whose two keys, ML-DSA and then Ed25519, both signed the message."""
        if len(pair) != 2:
            raise Refused("missing-signature", "The record needs an ML-DSA and an Ed25519 signature.")
        ids = (pair[0].key_id, pair[1].key_id)
        if not all(key_id in self._owners for key_id in ids):
            raise Refused("unknown-key", "The record is signed by a key that the policy does not list.")
        if ids not in self._pairs:
            raise Refused("mixed-signatures", "The signatures are not the two halves of one identity.")
        try:
            for key, signature in zip(self._pairs[ids], pair, strict=True):
                key.verify(signature.value, message)
        except InvalidSignature:
            raise Refused("bad-signature", "A signature does not match the record.") from None
        return self._owners[ids[0]]


def load_policy(policy: Policy) -> PublicKeys:
    """The policy's keys, if it is one that a repository can work under."""
    roles = [identity.role for identity in policy.identities]
    if roles.count("root") != 1 or "ship" not in roles or "reviewer" not in roles:
        raise Refused("bad-policy", "A policy needs one root key, a ship key and a reviewer key.")
    if not policy.lead.id or not policy.chat:
        raise Refused("bad-policy", "A policy needs a lead and a chat.")
    if policy.mode == "crypto" and not policy.scan:
        raise Refused("bad-policy", "A policy in crypto mode needs a profile to scan by.")
    try:
        return PublicKeys(policy.identities)
    except ValueError as error:
        raise Refused("bad-policy", f"The policy's keys cannot be used: {error}.") from None
