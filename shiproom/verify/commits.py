"""Commits, and the two headers that carry records."""

import re
from dataclasses import dataclass
from hashlib import sha256

from shiproom.errors import Refused
from shiproom.verify.envelope import Envelope, check_size
from shiproom.verify.objects import ObjectReader

APPROVAL_HEADER = b"shiproom-approval"
RECORD_HEADER = b"shiproom-record"
LINKS = re.compile(rb"tree ([0-9a-f]{40,64})\n((?:parent [0-9a-f]{40,64}\n)*)(?!parent )")


@dataclass(frozen=True, slots=True)
class RawCommit:
    id: str
    tree: str
    parents: tuple[str, ...]
    raw: bytes


@dataclass(frozen=True, slots=True)
class Carried:
    """A commit's envelopes, and the SHA-256 of everything else in it."""

    approval: bytes | None
    record: bytes | None
    sha256: str


def read_commit(objects: ObjectReader, oid: str) -> RawCommit:
    raw = objects.read(oid, "commit")
    links = LINKS.match(raw)
    if not links:
        raise Refused("corrupt-object", f"The commit {oid} is malformed.")
    return RawCommit(oid, links[1].decode(), tuple(links[2].decode().split()[1::2]), raw)


def carried_by(commit: RawCommit) -> Carried:
    lines = commit.raw.split(b"\n")
    end = lines.index(b"") if b"" in lines else len(lines)
    first = next((n for n in range(end) if lines[n].startswith(b"shiproom-")), end)
    headers = [line.partition(b" ") for line in lines[first:end]]
    names = [name for name, _, _ in headers]
    if names not in ([], [RECORD_HEADER], [APPROVAL_HEADER], [APPROVAL_HEADER, RECORD_HEADER]):
        raise Refused("malformed-record", "Record headers must stand last, in order, and once each.")
    values = {name: value for name, _, value in headers}
    digest = sha256(b"\n".join(lines[:first] + lines[end:])).hexdigest()
    return Carried(values.get(APPROVAL_HEADER), values.get(RECORD_HEADER), digest)


def compose(tree: str, parents: tuple[str, ...], message: str, time_ms: int) -> bytes:
    """A commit without its records."""
    stamp = f"shiproom <shiproom@localhost> {time_ms // 1000} +0000"
    lines = [f"tree {tree}", *(f"parent {p}" for p in parents), f"author {stamp}", f"committer {stamp}"]
    return "\n".join([*lines, "", message, ""]).encode()


def attach(bare: bytes, record: Envelope, approval: bytes | None = None) -> bytes:
    head, gap, message = bare.partition(b"\n\n")
    if approval:
        head += b"\n%s %s" % (APPROVAL_HEADER, approval)
    return head + b"\n%s %s" % (RECORD_HEADER, check_size(record.encode())) + gap + message
