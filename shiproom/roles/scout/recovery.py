"""Git is the truth about ships and risks. This copies what the database lacks."""

from shiproom.roles import flow
from shiproom.roles.lifecycle import Actor
from shiproom.roles.scout.survey import raise_finding
from shiproom.roles.turn import Transaction
from shiproom.signing.history import History, Landed
from shiproom.signing.records import Delegation
from shiproom.state import findings, jobs, memos
from shiproom.state.findings import Finding

SHIPPER = Actor.agent("shipper")


def catch_up(tx: Transaction, repo: str, history: History) -> None:
    ships = {ship.record.finding: ship for ship in history.ships}
    for finding_id, ship in ships.items():
        # A job that was cut off after its push comes back to answer the order and close the room.
        if jobs.pending(tx.db, finding=finding_id, kind="ship"):
            continue
        finding = _known(tx, repo, finding_id, ship.approval.review.title)
        if finding and finding.ship != ship.commit and not ship.reverted_by and finding.state != "shipped":
            flow.stop_work(tx, finding)
            tx.move(finding, "ship", SHIPPER, ship=ship.commit, candidate=ship.approval.candidate)
        elif finding and finding.state == "shipped" and ship.reverted_by and finding.ship == ship.commit:
            tx.move(finding, "revert", SHIPPER, candidate="", rounds=0, present=True)
    for risk in {risk.record.finding: risk.record for risk in history.risks}.values():
        finding = _known(tx, repo, risk.finding, risk.title)
        if finding and not finding.risk:
            tx.change(finding, risk=risk.reason, risk_review_on=risk.review_on)
    if history.delegations:
        note_delegation(tx, history.delegations[-1])


def note_delegation(tx: Transaction, landed: Landed[Delegation]) -> None:
    record, memo = landed.record, memos.get(tx.db, "deputy")
    if memo is None or memo["ordered_ms"] < record.order.posted_ms:
        who = (
            {"id": record.deputy.id, "name": record.deputy.name} if record.deputy else {"id": "", "name": ""}
        )
        until_ms = record.until_ms if record.deputy else 0
        memos.put(tx.db, "deputy", {**who, "until_ms": until_ms, "ordered_ms": record.order.posted_ms})


def _known(tx: Transaction, repo: str, finding_id: str, title: str) -> Finding | None:
    finding = findings.get(tx.db, finding_id)
    if finding is None:
        return raise_finding(tx, repo, "history", title, number=int(finding_id[1:]), present=False)
    return finding if finding.repo == repo else None
