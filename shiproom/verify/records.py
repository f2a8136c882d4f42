"""What each kind of record says. docs/auditing/records.md gives the same fields for other verifiers."""

from dataclasses import dataclass, field
from typing import Literal

RISK_FILE = "ACCEPTED-RISKS.md"
LOCAL_CHAT = "local"
# A `Tested.command` where the forge's checks stood in. No shell can run it, so no rerun passes by mistake.
FORGE_CI = "(the forge's CI)"
PROBE_REF = "refs/shiproom/probe"
# Follows the answer to a probe. A hook that does not say this also takes a policy's patterns for plain names.
READS_VERSION_2 = "It reads records of version 2."
UPGRADE_HOOK = (
    "The server's hook is too old for a person's branch, an order with a list, and scoped and crypto mode. "
    "Install this release of shiproom into the Python that its pre-receive hook names, then run "
    "`shiproom gate install` again."
)

Algorithm = Literal["ML-DSA-65", "ML-DSA-87"]
Role = Literal["root", "ship", "reviewer"]
Mode = Literal["strict", "scoped", "crypto"]
Profile = Literal["nist", "cnsa2"]


@dataclass(frozen=True, slots=True)
class Account:
    """The id decides; the name is for readers."""

    id: str
    name: str


@dataclass(frozen=True, slots=True)
class Identity:
    """A pair of public keys in base64. A signature counts only if both halves made it."""

    role: Role
    name: str
    algorithm: Algorithm
    mldsa: str
    ed25519: str


@dataclass(frozen=True, slots=True)
class Policy:
    chat: str
    lead: Account
    identities: tuple[Identity, ...]
    mode: Mode = "strict"
    # Unless strict, the paths that only a ship may change. `patterns.py` reads them.
    protected: tuple[str, ...] = ()
    # A scan by this profile must show that commits without a record leave the cryptography alone.
    scan: Profile | None = field(default=None, metadata={"optional": True})


@dataclass(frozen=True, slots=True)
class Order:
    """A chat post that the signer read for itself."""

    chat: str
    room: str
    post: str
    by: Account
    posted_ms: int
    text_sha256: str
    # The lead, when a deputy gave the order.
    deputy_of: Account | None = None
    # All that the post names, if it names several. It then serves each of them once.
    findings: tuple[str, ...] | None = field(default=None, metadata={"optional": True})


@dataclass(frozen=True, slots=True)
class Tested:
    tree: str
    passed: bool
    command: str
    summary: str = ""


@dataclass(frozen=True, slots=True)
class Constraint:
    text: str
    author: str
    post: str
    tests: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Review:
    """What the reviewer attests about a candidate. A model's name is empty where none took part."""

    title: str
    author: str
    author_model: str = ""
    reviewer_model: str = ""
    # The checks that the candidate passed.
    checks: tuple[str, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    waivers: tuple[str, ...] = ()
    # The cryptography in use without the change, and with it.
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Takeover:
    displaced: str
    reason: str
    order: Order | None = None


@dataclass(frozen=True, slots=True)
class Reopening:
    ship: str
    reason: str


@dataclass(frozen=True, slots=True)
class Approval:
    repository: str
    ref: str
    signed_ms: int
    # Makes the digest unguessable, so a card that quotes it is later than the approval.
    nonce: str
    finding: str
    base: str
    candidate: str
    change: str
    reviewer: str
    review: Review
    takeover: Takeover | None = None
    reopens: Reopening | None = None
    # What a person's branch has and `base` lacks, parents first. Absent for one commit on `base`.
    commits: tuple[str, ...] | None = field(default=None, metadata={"optional": True})

    @property
    def tip(self) -> str:
        """The ship's second parent. For a branch that lacks `base`, the candidate is a merge of the two."""
        return self.commits[-1] if self.commits else self.candidate


@dataclass(frozen=True, slots=True)
class Genesis:
    ref: str
    signed_ms: int
    adopted: str
    content: str
    policy: Policy


@dataclass(frozen=True, slots=True)
class Link:
    """Where a record belongs: one repository, one ref, right after one record."""

    repository: str
    ref: str
    previous: str
    signed_ms: int


@dataclass(frozen=True, slots=True)
class PolicyChange:
    link: Link
    version: int
    replaces: str
    reason: str
    policy: Policy


@dataclass(frozen=True, slots=True)
class Recovery:
    """The commits after `last_good`, up to this one, broke the rules. The root key takes them in."""

    link: Link
    last_good: str
    content: str
    reason: str


@dataclass(frozen=True, slots=True)
class Ship:
    link: Link
    finding: str
    approval: str
    card: str
    tested: Tested
    order: Order


@dataclass(frozen=True, slots=True)
class Revert:
    link: Link
    finding: str
    ship: str
    tested: Tested
    order: Order


@dataclass(frozen=True, slots=True)
class Risk:
    link: Link
    finding: str
    title: str
    reason: str
    # An ISO date.
    review_on: str
    entry_sha256: str
    order: Order


@dataclass(frozen=True, slots=True)
class Delegation:
    """Names the one deputy, in place of any earlier one. With no deputy it is a withdrawal."""

    link: Link
    deputy: Account | None
    until_ms: int
    order: Order

    def covers(self, user_id: str, time_ms: int) -> bool:
        named = self.deputy is not None and self.deputy.id == user_id
        return named and self.order.posted_ms <= time_ms < self.until_ms


Chained = PolicyChange | Recovery | Ship | Revert | Risk | Delegation
Record = Genesis | Approval | Chained

KINDS: dict[type[Record], str] = {
    Genesis: "genesis",
    PolicyChange: "policy",
    Recovery: "recovery",
    Approval: "approval",
    Ship: "ship",
    Revert: "revert",
    Risk: "risk",
    Delegation: "delegation",
}


def version_of(record: Record) -> int:
    """A verifier that does not know an optional field must refuse such a record, and can read the rest."""
    if isinstance(record, Approval):
        return 1 if record.commits is None else 2
    if isinstance(record, Ship | Risk):
        return 1 if record.order.findings is None else 2
    return 2 if isinstance(record, Genesis | PolicyChange) and record.policy.scan else 1


def probe_answer(pin: str, protected: str) -> str:
    """What the hook says when it refuses a push to `PROBE_REF`."""
    return f"The gate guards {protected} under pin {pin}."


def one_line(text: str) -> str:
    """Text that cannot start a trailer or steer a terminal."""
    if not text.isprintable():
        text = "".join(character if character.isprintable() else " " for character in text)
    return " ".join(text.split())


def ordered_by(order: Order) -> str:
    return order.by.name + (f", deputy of {order.deputy_of.name}" if order.deputy_of else "")
