"""What the verifier carries from one commit to the next."""

from dataclasses import dataclass, field
from typing import Protocol

from shiproom.errors import Refused
from shiproom.verify.changes import Trees
from shiproom.verify.commits import RawCommit
from shiproom.verify.envelope import Envelope
from shiproom.verify.public_keys import PublicKeys
from shiproom.verify.records import Delegation, Identity, Policy


@dataclass(frozen=True, slots=True)
class ChainState:
    """The part that stays small however long the history grows."""

    pin: str
    ref: str
    head: str
    tree: str
    head_digest: str
    policy: Policy
    policy_version: int
    policy_digest: str
    delegation: Delegation | None = None


class ChainIndex(Protocol):
    """The part that grows: used orders, shipped findings and the like, looked up by key."""

    def get(self, key: str, /) -> str | None: ...

    def update(self, entries: dict[str, str], /) -> None: ...


@dataclass(slots=True)
class Overlay:
    """Entries added on trial, leaving those beneath untouched."""

    beneath: ChainIndex
    added: dict[str, str] = field(default_factory=dict)

    def get(self, key: str, /) -> str | None:
        return self.added[key] if key in self.added else self.beneath.get(key)

    def update(self, entries: dict[str, str], /) -> None:
        self.added.update(entries)


@dataclass(frozen=True, slots=True)
class Step:
    """One commit under examination, with the state before it."""

    commit: RawCommit
    state: ChainState
    keys: PublicKeys
    index: Overlay
    trees: Trees

    def signer(self, envelope: Envelope) -> Identity:
        pair = envelope.signatures[:2]
        try:
            return self.keys.signer(envelope.signed_bytes, pair)
        except Refused as refusal:
            if refusal.code == "unknown-key" and all(self.index.get(f"key {s.key_id}") for s in pair):
                raise Refused("revoked-key", "The record's key is no longer in the policy.") from None
            raise


def require(condition: object, code: str, message: str) -> None:
    if not condition:
        raise Refused(code, message)
