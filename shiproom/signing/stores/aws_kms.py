"""Keys in AWS KMS.

KMS signs at most 4,096 bytes. ML-DSA gets round that with external mu, and pure Ed25519 cannot. So an
identity is two KMS keys: its ML-DSA key, and an HMAC key from which the Ed25519 key is derived, in this
process's memory, for each signature.
"""

import time
from base64 import b64decode
from contextlib import ExitStack, suppress
from hashlib import sha256
from typing import Any
from urllib.parse import urlsplit

import boto3
import botocore.session
from botocore import exceptions
from botocore.config import Config
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA65PublicKey, MLDSA87PublicKey, MLDSAMuHasher
from cryptography.hazmat.primitives.serialization import load_der_public_key

from shiproom.errors import ShiproomError, Unavailable
from shiproom.signing.stores.uri import KmsUri
from shiproom.verify.public_keys import MLDSA_PUBLIC
from shiproom.verify.records import Algorithm, Identity

# Changing this would change every Ed25519 key.
SEED_MESSAGE = b"shiproom Ed25519 seed, version 1"
DELETION_DAYS = 7
# A new alias takes a moment to be known everywhere.
ALIAS_PAUSES = (0.2, 0.5, 1, 2, 4, 8)
# Jobs wait and try again by themselves. The `auto` defaults would ask the instance metadata service.
CLIENT = Config(
    connect_timeout=5,
    read_timeout=20,
    retries={"mode": "standard", "total_max_attempts": 2},
    defaults_mode="standard",
)
SIGN_IN = "Give the signer valid AWS credentials, and check its clock."
ADVICE = {
    "DisabledException": "The key is disabled. Enable it in KMS, or replace it with `shiproom keys rotate`.",
    "KMSInvalidStateException": "The key is pending deletion, or otherwise out of use. Cancel that and "
    "enable it in KMS, or replace it with `shiproom keys rotate`.",
    "AccessDeniedException": "Allow the signer that action, in IAM and in the key's policy.",
    "LimitExceededException": "Ask AWS for a higher quota, or delete keys that are not needed.",
    "ThrottlingException": "It is throttling requests.",
    "UnsupportedOperationException": "Choose a region that offers ML-DSA and HMAC keys.",
    **dict.fromkeys(
        ("UnrecognizedClientException", "InvalidClientTokenId", "ExpiredTokenException"), SIGN_IN
    ),
    **dict.fromkeys(("InvalidSignatureException", "IncompleteSignature", "NotAuthorized"), SIGN_IN),
}

# A client is slow to make. One that met a refusal is dropped, so that new credentials are read.
_clients: dict[KmsUri, Any] = {}


class KmsKeyAbsent(Unavailable):
    pass


class AwsKms:
    """Implements `KeyStore`."""

    def __init__(self, uri: KmsUri) -> None:
        self._uri = uri

    def check(self) -> None:
        self._describe("alias/shiproom/none")

    def create(self, algorithm: Algorithm, label: str) -> tuple[bytes, bytes]:
        with ExitStack() as undo:
            arns = []
            for spec, usage in (
                (algorithm.replace("-", "_"), "SIGN_VERIFY"),
                ("HMAC_256", "GENERATE_VERIFY_MAC"),
            ):
                made = self._call("CreateKey", KeySpec=spec, KeyUsage=usage, Description=label)
                arns.append(made["KeyMetadata"]["Arn"])
                undo.callback(self._discard, arns[-1])
            public = load_der_public_key(self._once_known("GetPublicKey", KeyId=arns[0])["PublicKey"])
            assert isinstance(public, MLDSA65PublicKey | MLDSA87PublicKey)
            aliases = _aliases(public.public_bytes_raw())
            for alias, arn in zip(aliases, arns, strict=True):
                self._once_known("CreateAlias", AliasName=alias, TargetKeyId=arn)
                self._once_known("DescribeKey", KeyId=alias)
            raw = public.public_bytes_raw(), self._ed25519(arns[1]).public_key().public_bytes_raw()
            undo.pop_all()
            return raw

    def holds(self, identity: Identity) -> bool:
        for alias in _aliases(b64decode(identity.mldsa)):
            if (key := self._describe(alias)) is None:
                return False
            if key["KeyState"] != "Enabled":
                code = "DisabledException" if key["KeyState"] == "Disabled" else "KMSInvalidStateException"
                raise Unavailable(f"Cannot sign with {alias} of {self._uri.name}. {ADVICE[code]}")
        return True

    def sign(self, identity: Identity, message: bytes) -> tuple[bytes, bytes] | None:
        public = b64decode(identity.mldsa)
        mldsa, hmac = _aliases(public)
        mu = MLDSAMuHasher(MLDSA_PUBLIC[identity.algorithm].from_public_bytes(public))
        mu.update(message)
        how = {"MessageType": "EXTERNAL_MU", "SigningAlgorithm": "ML_DSA_SHAKE_256"}
        try:
            signed = self._call("Sign", KeyId=mldsa, Message=mu.finalize(), **how)
            return signed["Signature"], self._ed25519(hmac).sign(message)
        except KmsKeyAbsent:
            return None

    def destroy(self, identity: Identity) -> bool:
        """The keys stop working at once. KMS deletes them, and their aliases, after its shortest wait."""
        found = [key for key in map(self._describe, _aliases(b64decode(identity.mldsa))) if key]
        for key in found:
            if key["KeyState"] != "PendingDeletion":
                self._call("ScheduleKeyDeletion", KeyId=key["Arn"], PendingWindowInDays=DELETION_DAYS)
        return bool(found)

    def _discard(self, arn: str) -> None:
        with suppress(Unavailable):
            self._call("ScheduleKeyDeletion", KeyId=arn, PendingWindowInDays=DELETION_DAYS)

    def _ed25519(self, key: str) -> Ed25519PrivateKey:
        seed = self._call("GenerateMac", KeyId=key, Message=SEED_MESSAGE, MacAlgorithm="HMAC_SHA_256")["Mac"]
        return Ed25519PrivateKey.from_private_bytes(seed)

    def _describe(self, alias: str) -> Any:
        try:
            return self._call("DescribeKey", KeyId=alias)["KeyMetadata"]
        except KmsKeyAbsent:
            return None

    def _once_known(self, action: str, **parameters: object) -> Any:
        for pause in ALIAS_PAUSES:
            with suppress(KmsKeyAbsent):
                return self._call(action, **parameters)
            time.sleep(pause)
        return self._call(action, **parameters)

    def _call(self, action: str, **parameters: object) -> Any:
        """Errors give a code or a class and never the SDK's text, which can quote a session token."""
        name = self._uri.name
        try:
            client = _clients.get(self._uri) or _clients.setdefault(self._uri, _connect(self._uri))
            return getattr(client, botocore.xform_name(action))(**parameters)
        except exceptions.ClientError as error:
            code = error.response["Error"].get("Code") or "an error"
            key = f" on {parameters['KeyId']}" if "KeyId" in parameters else ""
            said = f"{name} answered kms:{action}{key} with {code}. {ADVICE.get(code, '')}".strip()
            if ADVICE.get(code) == SIGN_IN or code == "AccessDeniedException":
                _clients.pop(self._uri, None)
            raise (KmsKeyAbsent if code == "NotFoundException" else Unavailable)(said) from None
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
            raise Unavailable(f"{name} does not answer ({type(error).__name__}).") from None
        except exceptions.BotoCoreError as error:
            _clients.pop(self._uri, None)
            role = "" if self._uri.instance_role else " For an EC2 role, add instance-role=true to the URI."
            raise Unavailable(
                f"Cannot sign in to {name} ({type(error).__name__}). Give the signer AWS credentials, or a "
                f"profile that has them.{role}"
            ) from None


def _connect(uri: KmsUri) -> Any:
    session = botocore.session.Session(profile=uri.profile or None)
    session.set_config_variable("region", uri.region)
    session.set_config_variable("defaults_mode", "standard")
    if not uri.instance_role:
        session.get_component("credential_provider").remove("iam-role")
    client = boto3.Session(botocore_session=session).client(
        "kms", endpoint_url=uri.endpoint or None, config=CLIENT
    )
    endpoint = urlsplit(client.meta.endpoint_url)
    if endpoint.scheme != "https" and endpoint.hostname not in ("127.0.0.1", "::1", "localhost"):
        raise ShiproomError(f"The endpoint of {uri.name} must use https, since a key's seed comes from it.")
    return client


def _aliases(mldsa: bytes) -> tuple[str, str]:
    """They begin with the fingerprint that `keys list` shows."""
    stem = f"alias/shiproom/{sha256(mldsa).hexdigest()}"
    return f"{stem}/ml-dsa", f"{stem}/ed25519"
