"""Keys in a PKCS #11 3.2 token. Each call has a session of its own, so none can go stale."""

import secrets
from base64 import b64decode
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from threading import Lock
from typing import Any

import pkcs11
from pkcs11 import exceptions
from pkcs11.constants import Attribute, MechanismFlag, ObjectClass, TokenFlag
from pkcs11.mechanisms import KeyType, Mechanism, MLDSAParameterSet

from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.signing.stores.pin import Pin
from shiproom.signing.stores.uri import TokenUri
from shiproom.verify.records import Algorithm, Identity

PARAMETER_SETS = {"ML-DSA-65": MLDSAParameterSet.ML_DSA_65, "ML-DSA-87": MLDSAParameterSet.ML_DSA_87}
# 1.3.101.112 in DER.
ED25519_OID = bytes.fromhex("06032b6570")
SIGNING = (Mechanism.ML_DSA, Mechanism.EDDSA)
GENERATING = (Mechanism.ML_DSA_KEY_PAIR_GEN, Mechanism.EC_EDWARDS_KEY_PAIR_GEN)
NEVER_LEAVES = {Attribute.SENSITIVE: True, Attribute.EXTRACTABLE: False}
# The two halves have one random CKA_ID, but for its last byte.
HALVES = (b"\x01", b"\x02")
WRONG_PIN = (exceptions.PinIncorrect, exceptions.PinInvalid, exceptions.PinLenRange)
ADVICE: dict[type[Exception], str] = {
    exceptions.PinLocked: "Its PIN is locked. The token's security officer must set a new one.",
    exceptions.PinExpired: "Its PIN has expired. Change it with the token's own tool, and in the PIN file.",
    exceptions.UserPinNotInitialized: "It has no user PIN. Set one with the token's own tool.",
    exceptions.TokenWriteProtected: "It is write-protected. Ask its administrator.",
    exceptions.DeviceMemory: "It is full. Ask its administrator to make room.",
}
WAIT_SECONDS = 60

# A login holds for the whole process, and a module that is started without locking serves one thread.
_lock = Lock()


class Pkcs11Token:
    """Implements `KeyStore`."""

    def __init__(self, uri: TokenUri, pin: Pin) -> None:
        self._uri = uri
        self._pin = pin

    def check(self) -> None:
        with self._session(writing=True) as session:
            offered = session.token.slot.get_mechanisms()
        if lacking := [f"CKM_{each.name}" for each in (*SIGNING, *GENERATING) if each not in offered]:
            raise ShiproomError(
                f"shiproom needs the ML-DSA and Ed25519 of PKCS #11 3.2, and {self._uri.name} lacks "
                f"{', '.join(lacking)}."
            )

    def create(self, algorithm: Algorithm, label: str) -> tuple[bytes, bytes]:
        kinds = (
            (KeyType.ML_DSA, {Attribute.PARAMETER_SET: PARAMETER_SETS[algorithm]}),
            (KeyType.EC_EDWARDS, {Attribute.EC_PARAMS: ED25519_OID}),
        )
        stem, publics, privates = secrets.token_bytes(15), [], []
        with self._session(writing=True) as session, ExitStack() as undo:
            for half, mechanism, (key_type, parameters) in zip(HALVES, GENERATING, kinds, strict=True):
                public, private = session.generate_keypair(
                    key_type,
                    id=stem + half,
                    label=label,
                    store=True,
                    capabilities=MechanismFlag.SIGN | MechanismFlag.VERIFY,
                    mechanism=mechanism,
                    public_template=parameters,
                    private_template=NEVER_LEAVES,
                )
                undo.callback(public.destroy)
                undo.callback(private.destroy)
                if any(private[name] != wanted for name, wanted in NEVER_LEAVES.items()):
                    raise ShiproomError(
                        f"A key in {self._uri.name} could be exported. Ask its administrator."
                    )
                publics.append(public)
                privates.append(private)
            # Some tokens wrap the point in a DER string.
            raw = publics[0][Attribute.VALUE], publics[1][Attribute.EC_POINT][-32:]
            # Whoever deletes an old root key must tell it from the new. Not every token lets a label change.
            with suppress(exceptions.PKCS11Error):
                for key in (*privates, *publics):
                    key[Attribute.LABEL] = f"{label} {sha256(raw[0]).hexdigest()[:16]}"
            undo.pop_all()
            return raw

    def holds(self, identity: Identity) -> bool:
        with self._session() as session:
            return len(self._usable_keys(session, identity)) == len(HALVES)

    def sign(self, identity: Identity, message: bytes) -> tuple[bytes, bytes] | None:
        with self._session() as session:
            keys = self._usable_keys(session, identity)
            if len(keys) != len(HALVES):
                return None
            try:
                # Without parameters, both mechanisms are pure and have an empty context.
                return keys[0].sign(message, mechanism=SIGNING[0]), keys[1].sign(
                    message, mechanism=SIGNING[1]
                )
            except exceptions.DataLenRange:
                raise Refused(
                    "too-large", f"{len(message):,} bytes are more than {self._uri.name} can sign."
                ) from None

    def destroy(self, identity: Identity) -> bool:
        with self._session(writing=True) as session:
            kinds = (ObjectClass.PRIVATE_KEY, ObjectClass.PUBLIC_KEY)
            # The public ML-DSA key goes last, because the others are found through it.
            found = [key for kind in kinds for key in reversed(_objects(session, identity, kind))]
            for key in found:
                key.destroy()
            return bool(found)

    def _usable_keys(self, session: Any, identity: Identity) -> list[Any]:
        keys = _objects(session, identity, ObjectClass.PRIVATE_KEY)
        if not all(key[Attribute.SIGN] for key in keys):
            raise Unavailable(
                f"The {identity.name} key is disabled in {self._uri.name}. Have its administrator set "
                f"CKA_SIGN again, or replace the key with `shiproom keys rotate {identity.name}`."
            )
        return keys

    @contextmanager
    def _session(self, writing: bool = False) -> Iterator[Any]:
        if not _lock.acquire(timeout=WAIT_SECONDS):
            raise Unavailable(f"An earlier call to {self._uri.name} has not returned. Restart the signer.")
        try:
            library = self._library()
            try:
                with self._log_in(self._token(library), writing) as session:
                    yield session
            except BaseException:
                # Starting afresh ends leftover sessions, and lets the module find a token that came back.
                with suppress(exceptions.PKCS11Error):
                    library.finalize()
                raise
        except exceptions.PKCS11Error as error:
            advice = ADVICE.get(type(error), "Check that it is connected and in working order.")
            cause = str(error) or type(error).__name__
            raise Unavailable(f"Cannot use {self._uri.name} ({cause}). {advice}") from None
        finally:
            _lock.release()

    def _library(self) -> Any:
        if not self._uri.module.is_file():
            raise Unavailable(
                f"The library of {self._uri.name} is not at {self._uri.module}. Install it there."
            )
        return pkcs11.lib(str(self._uri.module))

    def _token(self, library: Any) -> Any:
        wanted = {n: str(int(v)) if n == "slot-id" else v for n, v in self._uri.attributes}.items()
        present = list(_tokens(library))
        found = [token for token in present if wanted <= _attributes(library, token).items()]
        if len(found) > 1:
            raise Unavailable(f"Several tokens could be {self._uri.name}. Add token= or serial= to its URI.")
        if not found:
            labels = ", ".join(token.label for token in present) or "none"
            raise Unavailable(f"Cannot find {self._uri.name}. Connect it. The tokens present are: {labels}.")
        return found[0]

    def _log_in(self, token: Any, writing: bool) -> Any:
        if token.flags & TokenFlag.USER_PIN_LOCKED:
            raise exceptions.PinLocked
        if token.flags & TokenFlag.USER_PIN_FINAL_TRY and self._uri.pin_file:
            raise Unavailable(
                f"One more wrong PIN would lock {self._uri.name}. Log in once with the token's own tool, "
                f"and check the PIN in {self._uri.pin_file}."
            )
        try:
            return token.open(rw=writing, user_pin=self._pin.read())
        except WRONG_PIN:
            raise self._pin.refused() from None


def _tokens(library: Any) -> Iterator[Any]:
    """Unlike `get_tokens`, this does not fail over a blank or broken token in another slot."""
    for slot in library.get_slots(token_present=True):
        with suppress(exceptions.PKCS11Error):
            if (token := slot.get_token()).flags & TokenFlag.TOKEN_INITIALIZED:
                yield token


def _attributes(library: Any, token: Any) -> dict[str, str]:
    return {
        "token": token.label,
        "manufacturer": token.manufacturer_id,
        "model": token.model,
        "serial": token.serial.decode(errors="replace"),
        "slot-id": str(token.slot.slot_id),
        "slot-description": token.slot.slot_description,
        "slot-manufacturer": token.slot.manufacturer_id,
        "library-manufacturer": library.manufacturer_id,
        "library-description": library.library_description,
    }


def _objects(session: Any, identity: Identity, kind: ObjectClass) -> list[Any]:
    """The identity's public or private keys, ML-DSA first."""
    # Not every token can search by a key's value.
    search = {Attribute.CLASS: ObjectClass.PUBLIC_KEY, Attribute.KEY_TYPE: KeyType.ML_DSA}
    wanted = b64decode(identity.mldsa)
    ids = [key[Attribute.ID] for key in list(session.get_objects(search)) if key[Attribute.VALUE] == wanted]
    return [
        key
        for stem in dict.fromkeys(each[:-1] for each in ids)
        for half in HALVES
        for key in list(session.get_objects({Attribute.CLASS: kind, Attribute.ID: stem + half}))
    ]
