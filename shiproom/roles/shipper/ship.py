"""Ships, reverts and risks. Each repository's go through one serial queue."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from shiproom import guard
from shiproom.config import NO_TESTS
from shiproom.contracts import authorize
from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.repo import LeaseBroken, Mirror
from shiproom.roles.reviewer.commands import review_again
from shiproom.roles.scout.reconcile import SHIPPER, close_room, note_risk
from shiproom.roles.scout.scan import overtake_scans
from shiproom.signing.merged_tree import build_landing
from shiproom.signing.protocol import Landing, OrderRef
from shiproom.state import memos, outbox
from shiproom.state.findings import Finding
from shiproom.verify.history import Shipped
from shiproom.verify.records import FORGE_CI, Tested
from shiproom.workflow import assign, batch_answer, ci, lifecycle
from shiproom.workflow.artifacts import Candidate, HandoffRecord, ReviewResult
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.cards import card_in
from shiproom.workflow.lifecycle import Actor
from shiproom.workflow.transaction import Origin, Transaction

log = logging.getLogger(__name__)
T = TypeVar("T")

RACES = 5

REWRITE = ("conflict", "tests-failed")
REVIEW_AGAIN = ("approval-stale", "approval-withdrawn", "not-approved", "bad-card")


def ship(attempt: JobAttempt) -> None:
    finding, signing = attempt.finding(), attempt.context.signing
    # A crash may have come between the push and our own record of it.
    ships = (ship for ship in signing.history(finding.repo).ships if ship.record.finding == finding.id)
    shipped = next((ship for ship in ships if ship.record.order.post == attempt.origin.post_id), None)
    if shipped is None:
        try:
            shipped = _ship(attempt, finding)
        except Refused as refusal:
            if not handle_setback(attempt, refusal):
                raise
            return
    branch_stays = _delete_work_branch(attempt, finding, shipped)
    with attempt.final_transaction(regardless=True) as tx:
        _record_ship(tx, attempt, shipped, branch_stays)


def revert(attempt: JobAttempt) -> None:
    finding, signing = attempt.finding(), attempt.context.signing
    order = OrderRef(finding.repo, finding.id, attempt.origin.post_id)
    reverts = signing.history(finding.repo).reverts
    landed = next((done for done in reverts if done.record.order.post == order.post), None) or _land(
        attempt, finding, lambda: signing.prepare_revert(order), lambda tested: signing.revert(order, tested)
    )
    with attempt.final_transaction() as tx:
        finding = tx.finding(finding.id)
        if finding.state == "shipped":
            finding = tx.move(finding, "revert", SHIPPER, candidate="", rounds=0, present=True, kept_until="")
        finding = tx.change(finding, ship="")
        tx.event("reverted", finding.id, commit=landed.commit, digest=landed.digest, by=attempt.origin.person)
        tx.post(attempt.agent, attempt.place(tx), "shipper.reverted", finding=finding, landed=landed)
        memos.LAST_LANDING_MS.put(tx.db, tx.now_ms, finding.repo)
        _rescan(tx, attempt, finding.repo)


def accept_risk(attempt: JobAttempt) -> None:
    finding = attempt.finding()
    landed = attempt.context.signing.accept_risk(
        OrderRef(finding.repo, finding.id, attempt.origin.post_id), finding.title
    )
    risk = landed.record
    with attempt.final_transaction() as tx:
        finding = tx.change(note_risk(tx, tx.finding(finding.id), risk), queued=0)
        tx.event(
            "risk.accepted", finding.id, commit=landed.commit, digest=landed.digest, by=attempt.origin.person
        )
        set_aside = lifecycle.allows("set aside", finding.state)
        if set_aside:
            assign.stop_work(tx, finding)
            finding = tx.move(finding, "set aside", SHIPPER)
        places = [tx.room_of(finding)] if set_aside and finding.room_id else []
        values: dict[str, Any] = {"finding": finding, "landed": landed, "set_aside": set_aside}
        batch_answer.done(tx, attempt.batch, finding, landed.commit, landed.digest)
        if attempt.batch:
            places = batch_answer.own_rooms(tx, finding, attempt.origin.room_id) if set_aside else []
        else:
            places.append(attempt.place(tx))
        for place in {place.room_id: place for place in places}.values():
            tx.post(attempt.agent, place, "shipper.risk-accepted", **values)
        _rescan(tx, attempt, finding.repo)


def _ship(attempt: JobAttempt, finding: Finding) -> Shipped:
    context, signing = attempt.context, attempt.context.signing
    with context.database.reading() as db:
        slot = card_in(db, attempt["approval"], attempt.origin.room_id)
        if outbox.count_waiting(db, slot=slot):
            raise Unavailable("The approval card is still on its way to the room.", retry_after=0.5)
        order = OrderRef(finding.repo, finding.id, attempt.origin.post_id, outbox.latest_post(db, slot))
        proposal = Candidate.required(db, finding.id)
        handoffs = [handoff.envelope for handoff in HandoffRecord.every(db, finding.id)]
    signing.check_ship(order)
    mirror = context.mirror(finding.repo)
    mirror.fetch()
    require_unmoved(mirror, finding, proposal)
    authorize(finding.id, proposal.commit, handoffs, mirror.read)
    return _land(
        attempt,
        finding,
        lambda: signing.prepare_ship(finding.repo, finding.id),
        lambda tested: signing.ship(order, tested),
    )


def _land(
    attempt: JobAttempt, finding: Finding, prepare: Callable[[], Landing], push: Callable[[Tested], T]
) -> T:
    """Test the exact tree that would land. If main moves meanwhile, that is another tree: start again."""
    for _ in range(RACES):
        landing = prepare()
        attempt.context.mirror(finding.repo).fetch()
        tree = build_landing(attempt.context.workspace.mirror_dir(finding.repo), landing)
        if attempt.context.repository(finding.repo).ci:
            tested = _test_by_ci(attempt, finding, tree, landing.onto)
        else:
            tested = _test(attempt, finding, tree)
        with attempt.transaction() as tx:
            if paused_by := memos.PAUSED_BY.get(tx.db):
                raise Refused("paused", f"{paused_by} paused shipping. Give the order again after `resume`.")
        try:
            return push(tested)
        except Refused as refusal:
            if refusal.code != "main-moved":
                raise
    raise Unavailable(f"Main moved {RACES} times while I was testing.")


def _test(attempt: JobAttempt, finding: Finding, tree: str) -> Tested:
    attempt.stage("testing the tree that would land")
    runner = attempt.tests(finding.repo)
    result = runner.run(tree)
    if result.timed_out:
        result = runner.run(tree)
    if result.status == "error":
        raise ShiproomError(f"The tests could not finish: {result.detail}")
    if not result.passed:
        raise Refused("tests-failed", f"The tests fail on the tree that would land: {result.detail}")
    command = guard.mask(attempt.context.repository(finding.repo).test)
    return Tested(result.tree, True, command, guard.mask(result.detail))


def _test_by_ci(attempt: JobAttempt, finding: Finding, tree: str, onto: str) -> Tested:
    outcome = ci.of_tree(attempt, finding, tree, onto)
    if not outcome.passed:
        raise Refused("tests-failed", f"The tests fail on the tree that would land. {outcome.detail}")
    with attempt.context.database.reading() as db:
        verdict = ReviewResult.latest(db, finding.id) if attempt.job.kind == "ship" else None
    left_out = [check.name for check in (verdict.checks if verdict else ()) if check.status == "not-run"]
    not_run = f" Fixed checks that did not run: {', '.join(left_out)}." if left_out else ""
    return Tested(tree, True, FORGE_CI, outcome.detail + not_run)


def _delete_work_branch(attempt: JobAttempt, finding: Finding, shipped: Shipped) -> bool:
    """True if it stays because it holds more than what shipped."""
    mirror = attempt.context.mirror(finding.repo)
    if attempt.context.repository(finding.repo).forge:
        # The next look at the forge deletes it, once its pull request shows as merged.
        return mirror.head(finding.branch) not in (None, shipped.approval.candidate)
    try:
        mirror.delete_branch(finding.branch, shipped.approval.candidate)
    except LeaseBroken:
        return True
    except ShiproomError as error:
        log.warning("%s stays on the remote: %s", finding.branch, error)
    return False


def _record_ship(tx: Transaction, attempt: JobAttempt, shipped: Shipped, branch_stays: bool) -> None:
    finding = tx.finding(attempt.job.finding)
    batch_answer.done(tx, attempt.batch, finding, shipped.commit, shipped.digest)
    if not memos.SAID_SHIPPED.changed(tx.db, shipped.commit, finding.id):
        return
    assign.stop_work(tx, finding)
    if finding.state != "shipped":
        finding = tx.move(finding, "ship", SHIPPER, ship=shipped.commit, candidate=shipped.approval.candidate)
    approval = [h.envelope for h in HandoffRecord.every(tx.db, finding.id) if h.envelope.says == "approval"][
        -1
    ]
    result = assign.envelopes(tx, finding, attempt.agent).result(
        tx.context.key("scout"), approval, "passed", shipped.commit
    )
    assign.file_handoff(tx, result)
    tx.event("shipped", finding.id, commit=shipped.commit, digest=shipped.digest, by=attempt.origin.person)
    values: dict[str, Any] = {
        "branch": tx.context.repository(finding.repo).branch,
        "branch_stays": branch_stays,
        "tested": shipped.record.tested.command != NO_TESTS,
        "by_ci": shipped.record.tested.command == FORGE_CI,
    }
    places = [tx.intake, tx.room_of(finding), attempt.origin.place]
    if attempt.batch:
        places = batch_answer.own_rooms(tx, finding, attempt.origin.room_id)
    for place in {place.room_id: place for place in places}.values():
        tx.post(attempt.agent, place, "shipper.shipped", finding=finding, shipped=shipped, **values)
    close_room(tx, finding)
    memos.LAST_LANDING_MS.put(tx.db, tx.now_ms, finding.repo)
    _rescan(tx, attempt, finding.repo)


def _rescan(tx: Transaction, attempt: JobAttempt, repo: str) -> None:
    overtake_scans(tx, repo)
    tx.enqueue("scan", f"scan:{repo}", Origin("shipper"), repos=[repo], bulk=attempt.job.pool.is_bulk)


class BranchMoved(Refused):
    def __init__(self, branch: str, approved: str, now: str) -> None:
        message = (
            f"The branch {branch} moved after the approval: it was at {approved[:10]} and is at {now[:10]}."
        )
        super().__init__("branch-moved", message)
        self.branch = branch


def require_unmoved(mirror: Mirror, finding: Finding, proposal: Candidate) -> None:
    """The lead may mean what the branch holds now, which nobody has reviewed."""
    for branch, approved in ((finding.branch, proposal.commit), (proposal.branch, proposal.tip)):
        now = mirror.head(branch) if branch else None
        if now and now != approved:
            raise BranchMoved(branch, approved, now)


def handle_setback(attempt: JobAttempt, refusal: Refused) -> bool:
    if not isinstance(refusal, BranchMoved) and refusal.code not in (*REWRITE, *REVIEW_AGAIN):
        return False
    with attempt.final_transaction() as tx:
        finding = tx.finding(attempt.job.finding)
        proposal = Candidate.required(tx.db, finding.id)
        tx.event("ship.refused", finding.id, code=refusal.code, reason=str(refusal), by=attempt.origin.person)
        values: dict[str, Any] = {"finding": finding, "reason": refusal, "rewrite": refusal.code in REWRITE}
        batch_answer.dropped(tx, attempt.job, "batch.sent-back", **values)
        own_rooms = batch_answer.own_rooms(tx, finding, attempt.origin.room_id)
        for place in own_rooms if attempt.batch else [attempt.place(tx)]:
            tx.post(attempt.agent, place, "shipper.sent-back", **values)
        if refusal.code in REVIEW_AGAIN:
            review_again(tx, finding, Actor(attempt.origin.person, frozenset({"person"})), attempt.origin)
            return True
        assign.withdraw_approval(tx, finding, attempt.origin)
        finding = tx.move(finding, "send back", SHIPPER, rounds=0)
        branch = refusal.branch if isinstance(refusal, BranchMoved) else proposal.branch
        if branch or proposal.written_by == "person":
            # The lead's order does not make the lead the author.
            submitter = replace(attempt.origin, person_id=proposal.submitter_id)
            assign.hand_off(tx, finding, "submit", submitter, branch=branch or finding.branch)
        else:
            assign.hand_off(tx, finding, "fix", attempt.origin, feedback=str(refusal))
    return True
