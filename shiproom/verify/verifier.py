"""Decides whether one commit may follow another. The hook, the judge and the signer all ask here."""

from dataclasses import dataclass, replace

from shiproom.errors import Refused
from shiproom.verify import rules
from shiproom.verify.changes import Trees
from shiproom.verify.commits import Carried, RawCommit, carried_by
from shiproom.verify.envelope import Envelope, decode_envelope, read_statement
from shiproom.verify.public_keys import PublicKeys, load_policy, root_of
from shiproom.verify.records import (
    Approval,
    Chained,
    Delegation,
    Genesis,
    PolicyChange,
    Profile,
    Recovery,
    Revert,
    Risk,
    Role,
    Ship,
)
from shiproom.verify.state import ChainIndex, ChainState, Overlay, Step, require

# Kind of record: the role that signs it, and its number of parents.
FORMS: dict[type[Chained], tuple[Role, int]] = {
    PolicyChange: ("root", 1),
    Recovery: ("root", 1),
    Ship: ("ship", 2),
    Revert: ("ship", 1),
    Risk: ("ship", 1),
    Delegation: ("ship", 1),
}


@dataclass(frozen=True, slots=True)
class Accepted:
    """`record` is None for a commit that the mode let through."""

    commit: str
    digest: str = ""
    record: Chained | None = None
    approval: Approval | None = None
    # For such a commit: the one before it, and the policy's `scan`.
    parent: str = ""
    scan: Profile | None = None


def genesis_in(commit: RawCommit, pin: str) -> tuple[Genesis, Envelope] | None:
    """The genesis with this pin (with none, any genesis), if it was made for this very commit."""
    # Of the commits with records, a ship has two parents. Skipping those makes the search cheap.
    if len(commit.parents) != 1:
        return None
    try:
        carried = carried_by(commit)
        envelope = decode_envelope(carried.record or b"")
        if carried.approval is not None or pin not in ("", envelope.digest):
            return None
        record, subject = read_statement(envelope.payload)
    except Refused:
        return None
    return (record, envelope) if isinstance(record, Genesis) and subject == carried.sha256 else None


class Verifier:
    def __init__(self, state: ChainState, index: ChainIndex) -> None:
        self.state = state
        self.index = index
        self._keys = load_policy(state.policy)

    @classmethod
    def from_genesis(cls, trees: Trees, commit: RawCommit, pin: str, index: ChainIndex) -> "Verifier":
        found = genesis_in(commit, pin)
        if found is None:
            raise Refused("wrong-pin", "The commit is not the pinned genesis.")
        genesis, envelope = found
        load_policy(genesis.policy)
        PublicKeys([root_of(genesis.policy)]).signer(envelope.signed_bytes, envelope.signatures)
        require(commit.parents == (genesis.adopted,), "bad-parents", "The genesis adopts another commit.")
        rules.check_adoption(trees, genesis.adopted, commit.tree, genesis.content)
        index.update(rules.policy_entries(genesis.policy) | _on_line(commit))
        pin = envelope.digest
        return cls(ChainState(pin, genesis.ref, commit.id, commit.tree, pin, genesis.policy, 1, pin), index)

    def fork(self) -> "Verifier":
        """A verifier that starts here and leaves this one as it is."""
        return Verifier(self.state, Overlay(self.index))

    def accept(self, trees: Trees, commit: RawCommit) -> Accepted:
        """Move on to the commit, or raise `Refused` and stay."""
        step = Step(commit, self.state, self._keys, Overlay(self.index), trees)
        carried = carried_by(commit)
        if carried.record is None:
            require(carried.approval is None, "missing-record", "The approval comes with no ship record.")
            _check_first_parent(step)
            rules.check_unsigned(step)
            state, accepted = (
                self.state,
                Accepted(commit.id, parent=self.state.head, scan=self.state.policy.scan),
            )
        else:
            state, accepted = _check_signed(step, carried, decode_envelope(carried.record))
        if state.policy is not self.state.policy:
            self._keys = load_policy(state.policy)
        self.index.update(step.index.added | _on_line(commit))
        digest = accepted.digest or state.head_digest
        self.state = replace(state, head=commit.id, tree=commit.tree, head_digest=digest)
        return accepted


def _check_signed(step: Step, carried: Carried, envelope: Envelope) -> tuple[ChainState, Accepted]:
    # 1. Both keys of one identity in the current policy signed these bytes. Only then are they parsed.
    signer = step.signer(envelope)
    record, subject = read_statement(envelope.payload)
    if isinstance(record, Genesis | Approval):
        raise Refused("wrong-kind", "This kind of record cannot stand here.")
    stray = carried.approval is not None and not isinstance(record, Ship)
    require(not stray, "wrong-kind", "Only a ship carries an approval.")
    one_signer = len(envelope.signatures) == 2 or isinstance(record, PolicyChange)
    require(one_signer, "malformed-record", "The record has too many signatures.")

    # 2. That identity has the role for this kind of record.
    role, parents = FORMS[type(record)]
    require(signer.role == role, "wrong-role", f"This record needs the {role} key.")

    # 3. The record was made for this repository, this commit and this place in the chain.
    rules.check_repository(step, record.link.repository, record.link.ref)
    require(subject == carried.sha256, "commit-altered", "The commit is not the one that was signed.")
    require(record.link.previous == step.state.head_digest, "stale-record", "It follows another record.")
    require(len(step.commit.parents) == parents, "bad-parents", f"This record needs {parents} parent(s).")
    if not isinstance(record, Recovery):
        _check_first_parent(step)

    # 4. The rules of its kind hold.
    state, approval = step.state, None
    match record:
        case Ship():
            approval = rules.check_ship(step, record, carried.approval)
        case Revert():
            rules.check_revert(step, record)
        case Risk():
            rules.check_risk(step, record)
        case Delegation():
            state = rules.check_delegation(step, record)
        case PolicyChange():
            state = rules.check_policy_change(step, record, envelope)
        case Recovery():
            rules.check_recovery(step, record)
    return state, Accepted(step.commit.id, envelope.digest, record, approval)


def _check_first_parent(step: Step) -> None:
    require(step.commit.parents[:1] == (step.state.head,), "bad-parents", "It follows another commit.")


def _on_line(commit: RawCommit) -> dict[str, str]:
    """The parent is news only for a genesis or a recovery, which adopt it."""
    return {f"line {oid}": "yes" for oid in (commit.parents[0], commit.id)}
