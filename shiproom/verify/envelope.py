"""A record as an in-toto Statement inside a DSSE envelope."""

from base64 import b64encode
from binascii import a2b_base64
from dataclasses import dataclass
from hashlib import sha256
from typing import Literal

from shiproom.errors import Refused
from shiproom.verify import codec
from shiproom.verify.records import KINDS, Record, version_of

PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
MAX_ENVELOPE_BYTES = 256 * 1024
ENVELOPE_FORM = b'{"payload":"%s","payloadType":"%s","signatures":[%s]}'
SIGNATURE_FORM = b'{"keyid":"%s","sig":"%s"}'
PREDICATE_TYPE = "urn:shiproom:{kind}:v{version}"
NEWEST_VERSIONS = {"genesis": 2, "policy": 2, "approval": 2, "ship": 2, "risk": 2}
SHAPES = {
    PREDICATE_TYPE.format(kind=kind, version=version): shape
    for shape, kind in KINDS.items()
    for version in range(1, NEWEST_VERSIONS.get(kind, 1) + 1)
}


@dataclass(frozen=True, slots=True)
class Signature:
    key_id: str
    value: bytes


@dataclass(frozen=True, slots=True)
class Envelope:
    payload: bytes
    signatures: tuple[Signature, ...] = ()
    payload_type: str = PAYLOAD_TYPE

    @property
    def digest(self) -> str:
        """ML-DSA signatures are randomised, so the payload alone names a record."""
        return sha256(self.payload).hexdigest()

    @property
    def signed_bytes(self) -> bytes:
        kind = self.payload_type.encode()
        return b"DSSEv1 %d %s %d %s" % (len(kind), kind, len(self.payload), self.payload)

    def encode(self) -> bytes:
        signatures = b",".join(
            SIGNATURE_FORM % (s.key_id.encode(), b64encode(s.value)) for s in self.signatures
        )
        return ENVELOPE_FORM % (b64encode(self.payload), self.payload_type.encode(), signatures)


def check_size(text: bytes) -> bytes:
    if len(text) > MAX_ENVELOPE_BYTES:
        limit = MAX_ENVELOPE_BYTES // 1024
        raise Refused("record-too-large", f"A record may take {limit} KiB; this one takes more.")
    return text


def decode_envelope(text: bytes) -> Envelope:
    # No value in an envelope can hold a quote, so each one stands at a fixed place between quotes.
    parts = check_size(text).split(b'"')
    try:
        pairs = zip(parts[13::8], parts[17::8], strict=True)
        signatures = tuple(Signature(key_id.decode(), a2b_base64(value)) for key_id, value in pairs)
        envelope = Envelope(a2b_base64(parts[3]), signatures, parts[7].decode())
    except (ValueError, IndexError):
        raise Refused("malformed-record", "The record is not a DSSE envelope.") from None
    # With one spelling only, no byte outside the signatures can be altered either.
    if envelope.encode() != text:
        raise Refused("malformed-record", "The record's envelope is not in canonical form.")
    if envelope.payload_type != PAYLOAD_TYPE:
        raise Refused("wrong-payload-type", f"The record's payload type is not {PAYLOAD_TYPE}.")
    return envelope


@dataclass(frozen=True, slots=True)
class _Digest:
    sha256: str


@dataclass(frozen=True, slots=True)
class _Subject:
    name: Literal["commit"]
    digest: _Digest


def predicate_type(record: Record) -> str:
    return PREDICATE_TYPE.format(kind=KINDS[type(record)], version=version_of(record))


def write_statement(record: Record, commit_sha256: str) -> bytes:
    return codec.dump(
        {
            "_type": STATEMENT_TYPE,
            "subject": [_Subject("commit", _Digest(commit_sha256))],
            "predicateType": predicate_type(record),
            "predicate": record,
        }
    )


def read_statement(payload: bytes) -> tuple[Record, str]:
    """The record, and the SHA-256 of the commit that it speaks of."""
    try:
        data = codec.build(dict, codec.parse(payload))
        if data.keys() != {"_type", "subject", "predicateType", "predicate"}:
            raise ValueError("expected the four fields of an in-toto Statement")
        shape = SHAPES.get(codec.build(str, data["predicateType"]))
        if data["_type"] != STATEMENT_TYPE or shape is None:
            raise Refused("unknown-version", "This shiproom does not know the record's kind or version.")
        (subject,) = codec.build(tuple[_Subject, ...], data["subject"])
        record = codec.build(shape, data["predicate"])
        if predicate_type(record) != data["predicateType"]:
            raise ValueError("its fields are those of another version")
        return record, subject.digest.sha256
    except ValueError as error:
        raise Refused("malformed-record", f"The record's payload is malformed: {error}.") from None
