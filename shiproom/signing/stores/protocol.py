"""What a key store does.

A store finds a key by its public half and never by a name. So workspaces that share one cannot touch each
other's keys, and a policy alone is enough to find a root key.

Every call is thread-safe. Trouble with the store raises `Unavailable`, also when a person has to mend it:
the message says how, and whatever waits for a signature goes on once that is done.
"""

from typing import Protocol

from shiproom.verify.records import Algorithm, Identity


class KeyStore(Protocol):
    def check(self) -> None:
        """Log in, and raise if keys could not be made here."""

    def create(self, algorithm: Algorithm, label: str) -> tuple[bytes, bytes]:
        """The raw public ML-DSA and Ed25519 keys of a new pair. The label is for people."""

    def holds(self, identity: Identity) -> bool:
        """Raises if the key is there and switched off."""

    def sign(self, identity: Identity, message: bytes) -> tuple[bytes, bytes] | None:
        """As `SigningKey.sign`, but not yet verified. None if the key is not there."""

    def destroy(self, identity: Identity) -> bool:
        """Safe to repeat. False if no part of the key is there."""
