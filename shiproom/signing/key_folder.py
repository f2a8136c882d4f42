"""The signer's `keys/` folder. For each identity it holds the private keys, or the store that has them."""

import os
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from shiproom.config import read_text, write_private
from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.signing.keys import KeyPair, SigningKey
from shiproom.signing.stores.connect import open_store
from shiproom.signing.stores.protocol import KeyStore
from shiproom.signing.stores.uri import KeyPlace, StoreUri, TokenUri, parse_store
from shiproom.verify import codec
from shiproom.verify.envelope import Signature
from shiproom.verify.public_keys import PublicKeys, fingerprint, key_ids
from shiproom.verify.records import Algorithm, Identity, Role

# No record begins like this. It is about as long as a policy, since some tokens limit what they sign.
TRIAL_MESSAGE = b"shiproom is trying this key.".ljust(16_000)
AWS_CREDENTIAL_FILES = (
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_CONFIG_FILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
)

MakeKey = Callable[[Role, str, KeyPlace | None], Identity]


@dataclass(frozen=True)
class KeyReference:
    store: str
    format: Literal[1] = 1


@dataclass(frozen=True)
class StoredKey:
    """Implements `SigningKey`, and believes no signature that it has not verified."""

    identity: Identity
    uri: StoreUri
    store: KeyStore

    def sign(self, message: bytes) -> tuple[bytes, bytes]:
        values = self.store.sign(self.identity, message)
        if values is None:
            raise self.absent()
        try:
            PublicKeys([self.identity]).signer(message, list(map(Signature, key_ids(self.identity), values)))
        except Refused:
            raise Unavailable(
                f"A signature from {self.uri.name} does not match the {self.identity.name} key, and was not "
                "used. If this lasts, have the store checked, and run "
                f"`shiproom keys rotate {self.identity.name}`."
            ) from None
        return values

    def absent(self) -> Unavailable:
        return Unavailable(
            f"The {self.identity.name} key {fingerprint(self.identity)} is not in {self.uri.name}. "
            f"Restore it there, or replace it with `shiproom keys rotate {self.identity.name}`."
        )


@dataclass(frozen=True)
class KeyFolder:
    path: Path

    def find(self, identity: Identity) -> SigningKey | None:
        """Asks no store."""
        if uri := self.store_of(identity):
            return self.in_store(identity, uri)
        file = self._key_file(identity)
        return KeyPair.read(identity.role, identity.name, file) if file.exists() else None

    def store_of(self, identity: Identity) -> StoreUri | None:
        file = self.reference_file(identity)
        return _read_reference(file) if file.exists() else None

    def in_store(self, identity: Identity, uri: StoreUri) -> StoredKey:
        return StoredKey(identity, uri, self.open(uri))

    def open(self, uri: StoreUri) -> KeyStore:
        return open_store(uri, self.path.with_name("refused-pins"))

    def require_ready(self, identity: Identity) -> None:
        """Raise now what signing would raise about the key's store, without signing."""
        if (uri := self.store_of(identity)) and not self.open(uri).holds(identity):
            raise self.in_store(identity, uri).absent()

    @contextmanager
    def making(self, algorithm: Algorithm, workspace_id: str) -> Iterator[MakeKey]:
        """Make keys: in a store, in a file that is named, or here. If the block fails, none is left."""

        def make(role: Role, name: str, place: KeyPlace | None) -> Identity:
            if place is None or isinstance(place, Path):
                if place and place.exists():
                    raise ShiproomError(f"{place} exists, and may be another root key. Choose another path.")
                pair = KeyPair.generate(role, name, algorithm)
                file = place or self._key_file(pair.identity)
                pair.write(file)
                undo.callback(file.unlink)
                return pair.identity
            halves = self.open(place).create(algorithm, f"shiproom {workspace_id} {name}")
            identity = Identity(role, name, algorithm, *(b64encode(half).decode() for half in halves))
            self.refer(identity, place)
            undo.callback(self._discard, identity)
            # Before any policy comes to depend on it.
            self.in_store(identity, place).sign(TRIAL_MESSAGE)
            return identity

        with ExitStack() as undo:
            yield make
            undo.pop_all()

    def refer(self, identity: Identity, uri: StoreUri) -> None:
        write_private(self.reference_file(identity), codec.dump(KeyReference(str(uri))))

    def destroy(self, identity: Identity) -> None:
        self._key_file(identity).unlink(missing_ok=True)
        if uri := self.store_of(identity):
            # Another account's credentials, or a spare token with the same label, find nothing either.
            if not self.open(uri).destroy(identity):
                raise Unavailable(
                    f"The old {identity.name} key {fingerprint(identity)} is not in {uri.name}. "
                    "Check that the signer reaches the same account or token as when it made that key."
                )
            self.reference_file(identity).unlink(missing_ok=True)

    def credential_files(self) -> set[Path]:
        """What lets a process use the stores, for the sandbox to cover."""
        files: set[Path] = set()
        for uri in map(_read_reference, self.path.glob("*.json")):
            if not isinstance(uri, TokenUri):
                named = filter(None, map(os.environ.get, AWS_CREDENTIAL_FILES))
                files |= {Path.home() / ".aws", *(Path(name).expanduser() for name in named)}
            elif uri.pin_file:
                files.add(uri.pin_file)
        return {file for file in files if os.access(file, os.F_OK)}

    def reference_file(self, identity: Identity) -> Path:
        return self.path / f"{fingerprint(identity)}.json"

    def _key_file(self, identity: Identity) -> Path:
        return self.path / f"{fingerprint(identity)}.pem"

    def _discard(self, identity: Identity) -> None:
        with suppress(ShiproomError):
            self.destroy(identity)
        self.reference_file(identity).unlink(missing_ok=True)


def _read_reference(file: Path) -> StoreUri:
    try:
        return parse_store(codec.load(KeyReference, read_text(file).encode()).store)
    except ValueError as error:
        raise ShiproomError(f"{file} is damaged ({error}). Restore it from a backup.") from None
