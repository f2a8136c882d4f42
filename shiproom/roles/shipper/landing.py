"""Ships, reverts and risks. Each repository's go through one serial queue."""

import logging
import time
from collections.abc import Callable
from typing import Any, TypeVar

from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.roles import flow, guard, lifecycle
from shiproom.roles.contracts import authorize
from shiproom.roles.papers import Handoff, Proposal
from shiproom.roles.reviewer.verdicts import card_slot
from shiproom.roles.run import Run
from shiproom.roles.scout.recovery import SHIPPER
from shiproom.roles.scout.survey import close_room
from shiproom.roles.shipper import setbacks
from shiproom.roles.turn import Origin, Turn
from shiproom.signing.history import Shipped
from shiproom.signing.protocol import Landing, OrderRef
from shiproom.signing.records import Tested
from shiproom.signing.trees import build_landing
from shiproom.state import memos, outbox
from shiproom.state.findings import Finding

log = logging.getLogger(__name__)
T = TypeVar("T")

RACES = 5


def ship(run: Run) -> None:
    finding, signing = run.finding(), run.bench.signing
    # A crash may have come between the push and our own record of it.
    ships = signing.history(finding.repo).ships
    shipped = next((ship for ship in ships if ship.record.order.post == run.origin.post_id), None)
    if shipped is None:
        try:
            shipped = _ship(run, finding)
        except Refused as refusal:
            if not setbacks.handle(run, refusal):
                raise
            return
    _delete_work_branch(run, finding)
    with run.finishing(regardless=True) as turn:
        _record_ship(turn, run, shipped)


def revert(run: Run) -> None:
    finding, signing = run.finding(), run.bench.signing
    order = OrderRef(finding.repo, finding.id, run.origin.post_id)
    reverts = signing.history(finding.repo).reverts
    landed = next((done for done in reverts if done.record.order.post == order.post), None) or _land(
        run, finding, lambda: signing.prepare_revert(order), lambda tested: signing.revert(order, tested)
    )
    with run.finishing() as turn:
        finding = turn.finding(finding.id)
        if finding.state == "shipped":
            finding = turn.move(
                finding, "revert", SHIPPER, candidate="", rounds=0, present=True, kept_until=""
            )
        finding = turn.change(finding, ship="")
        turn.event("reverted", finding.id, commit=landed.commit, digest=landed.digest, by=run.origin.person)
        turn.post(run.agent, run.place(turn), "shipper.reverted", finding=finding, landed=landed)
        _rescan(turn, finding.repo)


def accept_risk(run: Run) -> None:
    finding = run.finding()
    landed = run.bench.signing.accept_risk(
        OrderRef(finding.repo, finding.id, run.origin.post_id), finding.title
    )
    risk = landed.record
    with run.finishing() as turn:
        finding = turn.change(
            turn.finding(finding.id), risk=risk.reason, risk_review_on=risk.review_on, queued=0
        )
        turn.event(
            "risk.accepted", finding.id, commit=landed.commit, digest=landed.digest, by=run.origin.person
        )
        set_aside = lifecycle.allows("set aside", finding.state)
        if set_aside:
            flow.stop_work(turn, finding)
            finding = turn.move(finding, "set aside", SHIPPER)
        places = [turn.room_of(finding)] if set_aside and finding.room_id else []
        values: dict[str, Any] = {"finding": finding, "landed": landed, "set_aside": set_aside}
        for place in {place.room_id: place for place in (*places, run.place(turn))}.values():
            turn.post(run.agent, place, "shipper.risk-accepted", **values)


def _ship(run: Run, finding: Finding) -> Shipped:
    bench, signing = run.bench, run.bench.signing
    slot = card_slot(run["approval"], run.origin.room_id)
    with bench.database.reading() as db:
        if outbox.count_waiting(db, slot=slot):
            raise Unavailable("The approval card is still on its way to the room.", retry_after=0.5)
        order = OrderRef(finding.repo, finding.id, run.origin.post_id, outbox.latest_post(db, slot))
        proposal = Proposal.required(db, finding.id)
        handoffs = [handoff.envelope for handoff in Handoff.every(db, finding.id)]
    signing.check_ship(order)
    mirror = bench.mirror(finding.repo)
    mirror.fetch()
    setbacks.require_unmoved(mirror, finding, proposal)
    authorize(finding.id, proposal.commit, handoffs, mirror.read)
    return _land(
        run,
        finding,
        lambda: signing.prepare_ship(finding.repo, finding.id),
        lambda tested: signing.ship(order, tested),
    )


def _land(run: Run, finding: Finding, prepare: Callable[[], Landing], push: Callable[[Tested], T]) -> T:
    """Test the exact tree that would land. If main moves meanwhile, that is another tree: start again."""
    for _ in range(RACES):
        landing = prepare()
        run.bench.mirror(finding.repo).fetch()
        tested = _test(run, finding, build_landing(run.bench.workspace.mirror_dir(finding.repo), landing))
        with run.meanwhile() as turn:
            if paused_by := memos.get(turn.db, "paused"):
                raise Refused("paused", f"{paused_by} paused shipping. Give the order again after `resume`.")
        try:
            return push(tested)
        except Refused as refusal:
            if refusal.code != "main-moved":
                raise
    raise Unavailable(f"Main moved {RACES} times while I was testing.")


def _test(run: Run, finding: Finding, tree: str) -> Tested:
    run.stage("testing the tree that would land")
    runner = run.tests(finding.repo)
    result = runner.run(tree)
    if result.timed_out:
        result = runner.run(tree)
    if result.status == "error":
        raise ShiproomError(f"The tests could not finish: {result.detail}")
    if not result.passed:
        raise Refused("tests-failed", f"The tests fail on the tree that would land: {result.detail}")
    command = guard.mask(run.bench.repository(finding.repo).test)
    return Tested(result.tree, True, command, guard.mask(result.detail))


def _delete_work_branch(run: Run, finding: Finding) -> None:
    try:
        run.bench.mirror(finding.repo).delete_branch(finding.branch)
    except ShiproomError as error:
        log.warning("%s stays on the remote: %s", finding.branch, error)


def _record_ship(turn: Turn, run: Run, shipped: Shipped) -> None:
    finding = turn.finding(run.job.finding)
    if not memos.changed(turn.db, f"announced:{finding.id}", shipped.commit):
        return
    flow.stop_work(turn, finding)
    if finding.state != "shipped":
        finding = turn.move(
            finding, "ship", SHIPPER, ship=shipped.commit, candidate=shipped.approval.candidate
        )
    approval = [h.envelope for h in Handoff.every(turn.db, finding.id) if h.envelope.says == "approval"][-1]
    result = flow.envelopes(turn, finding, run.agent).result(
        turn.bench.key("scout"), approval, "passed", shipped.commit
    )
    flow.file_handoff(turn, result)
    turn.event("shipped", finding.id, commit=shipped.commit, digest=shipped.digest, by=run.origin.person)
    branch = turn.bench.repository(finding.repo).branch
    places = {place.room_id: place for place in (turn.intake, turn.room_of(finding), run.origin.place)}
    for place in places.values():
        turn.post(run.agent, place, "shipper.shipped", finding=finding, shipped=shipped, branch=branch)
    close_room(turn, finding)
    _rescan(turn, finding.repo)


def _rescan(turn: Turn, repo: str) -> None:
    memos.put(turn.db, f"landed:{repo}", time.time())
    turn.enqueue("scan", f"scan:{repo}", Origin("shipper"), repos=[repo])
