"""Leases, and the approvals that only a lease's holder can have signed."""

import secrets
from dataclasses import dataclass, replace
from hashlib import sha256

from shiproom.errors import Refused
from shiproom.signing import orders
from shiproom.signing.branch import Branch
from shiproom.signing.keys import SigningKey, seal
from shiproom.signing.ledger import Approvals, LeaseHolder, LedgerTransaction
from shiproom.signing.protocol import ApprovalRequest, Approved, SignerLease
from shiproom.verify.changes import Trees
from shiproom.verify.commits import RawCommit, read_commit
from shiproom.verify.envelope import Envelope, check_size, decode_envelope, read_statement, write_statement
from shiproom.verify.objects import OBJECT_ID
from shiproom.verify.records import Approval, Order, Reopening, Takeover
from shiproom.verify.rules import check_ancestry, check_change, check_independence


@dataclass(frozen=True)
class ActiveApproval:
    """An approval that a ship may use."""

    envelope: Envelope
    approval: Approval
    card: Approved
    ever_approved: tuple[str, ...]


def grant(ledger_tx: LedgerTransaction, lease: SignerLease, order: Order | None) -> None:
    held = ledger_tx.get(LeaseHolder, lease.finding)
    if held and (held.repo, held.reviewer, held.token) == (lease.repo, lease.reviewer, lease.token):
        return
    if held and lease.token <= held.token:
        raise Refused("stale-lease", f"{held.reviewer} holds a later lease on {lease.finding}.")
    if order:
        ledger_tx.use(order, f"reassign {lease.finding} {lease.reviewer}")
    # A new review is under way, so an approval from the last holder must not outlast its verdict.
    withdraw(ledger_tx, lease.repo, lease.finding)
    moved = lease.displaced not in ("", lease.reviewer)
    takeover = Takeover(lease.displaced, lease.reason or "reassigned", order) if moved else None
    ledger_tx.put(LeaseHolder(lease.repo, lease.reviewer, lease.token, takeover), lease.finding)


def holder(ledger_tx: LedgerTransaction, request: ApprovalRequest) -> LeaseHolder:
    held = ledger_tx.get(LeaseHolder, request.finding)
    if held is None or (held.repo, held.reviewer, held.token) != (
        request.repo,
        request.reviewer,
        request.token,
    ):
        raise Refused(
            "stale-lease", f"{request.reviewer} does not hold {request.finding}, so this verdict is void."
        )
    return held


def repeated(ledger_tx: LedgerTransaction, request: ApprovalRequest) -> Approved | None:
    """The answer already given to this request."""
    stored = ledger_tx.get(Approvals, request.finding)
    if stored and (stored.token, stored.candidates[-1]) == (request.token, request.candidate):
        return standing(ledger_tx, request.repo, request.finding).card
    return None


def sign(
    branch: Branch, request: ApprovalRequest, held: LeaseHolder, key: SigningKey, now_ms: int
) -> Envelope:
    check_independence(request.reviewer, request.review)
    if not OBJECT_ID.fullmatch(request.candidate) or not branch.mirror.has(request.candidate):
        raise Refused(
            "candidate-missing", f"The remote has no commit {request.candidate[:12]}. Push it first."
        )
    shipped = branch.history.standing_ship(request.finding)
    if shipped and not request.reopened:
        raise Refused("already-shipped", f"{request.finding} shipped in {shipped.commit[:12]}.")
    trees, candidate = Trees(branch.objects), read_commit(branch.objects, request.candidate)
    commits = _commits(branch, request, candidate)
    tip = read_commit(branch.objects, commits[-1]) if commits else candidate
    check_ancestry(trees, tip, request.base, commits, branch.tip, branch.replay.on_line)
    changes = trees.changes(read_commit(branch.objects, request.base).tree, candidate.tree)
    check_change(changes)
    approval = Approval(
        repository=branch.history.pin,
        ref=branch.history.ref,
        signed_ms=now_ms,
        nonce=secrets.token_hex(16),
        finding=request.finding,
        base=request.base,
        candidate=request.candidate,
        change=trees.digest(changes),
        reviewer=request.reviewer,
        review=request.review,
        takeover=held.takeover,
        reopens=Reopening(shipped.commit, request.reopened) if shipped else None,
        commits=commits,
    )
    # The work branch may be deleted before the order comes.
    branch.git.run("update-ref", f"refs/approved/{request.finding.encode().hex()}", request.candidate)
    return seal(write_statement(approval, sha256(tip.raw).hexdigest()), key)


def _commits(branch: Branch, request: ApprovalRequest, candidate: RawCommit) -> tuple[str, ...] | None:
    """None for one commit on its base. A ship must not credit a branch with a change that is not its own."""
    base, tip = request.base, request.tip
    if tip is None or (candidate.id, candidate.parents) == (tip, (base,)) or not branch.replay.on_line(base):
        return None
    holds_both = candidate.parents == (base, tip) or (
        candidate.id == tip and branch.mirror.is_ancestor(base, tip)
    )
    if not holds_both or candidate.tree != branch.mirror.merged_tree(base, tip):
        raise Refused("bad-candidate", "The candidate is not what merging the branch into its base gives.")
    return tuple(commit.id for commit in branch.mirror.commits(base, tip))


def store(ledger_tx: LedgerTransaction, request: ApprovalRequest, envelope: Envelope) -> Approved:
    holder(ledger_tx, request)
    stored = ledger_tx.get(Approvals, request.finding)
    earlier = (commit for commit in (stored.candidates if stored else ()) if commit != request.candidate)
    text = check_size(envelope.encode()).decode()
    ledger_tx.put(
        Approvals(request.repo, request.token, text, (*earlier, request.candidate)), request.finding
    )
    return standing(ledger_tx, request.repo, request.finding).card


def withdraw(ledger_tx: LedgerTransaction, repo: str, finding: str) -> None:
    stored = ledger_tx.get(Approvals, finding)
    if stored and stored.repo == repo:
        ledger_tx.put(replace(stored, withdrawn=True), finding)


def standing(ledger_tx: LedgerTransaction, repo: str, finding: str) -> ActiveApproval:
    stored = ledger_tx.get(Approvals, finding)
    if stored is None or stored.repo != repo:
        raise Refused(
            "not-approved", f"{finding} has no approval yet. Order it once the approval card is there."
        )
    if stored.withdrawn:
        raise Refused(
            "approval-withdrawn", f"The approval of {finding} was withdrawn. It needs a new review."
        )
    envelope = decode_envelope(stored.envelope.encode())
    approval, _ = read_statement(envelope.payload)
    assert isinstance(approval, Approval)
    card = orders.approved(repo, approval, envelope.digest)
    return ActiveApproval(envelope, approval, card, stored.candidates)
