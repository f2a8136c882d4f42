"""Jobs that change who may ship, or whether anything may."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.roles.scout.reconcile import note_delegation
from shiproom.signing.protocol import OrderRef
from shiproom.state import events, jobs, memos
from shiproom.verify.records import Order
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.transaction import Transaction


def withdraw(attempt: JobAttempt) -> None:
    signing, repo, finding = attempt.context.signing, attempt["repo"], attempt.job.finding
    if attempt["order"]:
        # Withdrawing is always safe, so it does not depend on the post surviving a second reading.
        with suppress(Refused):
            signing.reject(OrderRef(repo, finding, attempt.origin.post_id))
    signing.withdraw_approval(repo, finding)
    with attempt.final_transaction() as tx:
        tx.event("approval.withdrawn", finding, by=attempt.origin.person)


def pause(attempt: JobAttempt) -> None:
    signing, refusal = attempt.context.signing, ""
    try:
        (signing.pause if attempt["pausing"] else signing.resume)(attempt.origin.post_id)
    except Refused as error:
        refusal = str(error)
    order = signing.paused()
    with attempt.final_transaction() as tx:
        _note_pause(tx, order)
        tx.event("shipping", paused=order is not None, by=attempt.origin.person)
        tx.post(attempt.agent, attempt.place(tx), "shipper.paused", paused=order is not None, refusal=refusal)


def recover_pause(attempt: JobAttempt) -> None:
    """The database and the signer's ledger each know of a pause. One that was lost learns from the other."""
    signing, refused = attempt.context.signing, False
    with attempt.context.database.reading() as db:
        switches = list(events.read(db, name="shipping"))
    if switches and switches[-1].fields["paused"]:
        try:
            # The trace is the order's post. A signer that has carried it out before ignores it.
            signing.pause(switches[-1].trace)
        except Refused:
            refused = True
    order = signing.paused()
    with attempt.final_transaction() as tx:
        # A pause whose post no longer counts still holds on our side, until `resume`.
        if order or not refused:
            _note_pause(tx, order)


def _note_pause(tx: Transaction, order: Order | None) -> None:
    # A later `pause` is already in force here, though the signer has yet to hear of it.
    if not any(job.payload.get("pausing") for job in jobs.pending(tx.db, lane="pause")):
        memos.PAUSED_BY.put(tx.db, order.by.name if order else None)


def delegate(attempt: JobAttempt) -> None:
    """Every gated repository gets the record. One that is out of reach is tried again on its own."""
    landed, failed = {}, {}
    for repo in attempt["repos"]:
        attempt.stage(f"signing in {repo}")
        try:
            landed[repo] = attempt.context.signing.delegate(repo, attempt.origin.post_id)
        except ShiproomError as error:
            failed[repo] = error
    if not landed:
        raise next(iter(failed.values()))
    first = next(iter(landed.values()))
    # The delegation ends at midnight, so its last day is the one before.
    last_day = datetime.fromtimestamp(max(first.record.until_ms - 1, 0) / 1000, UTC).date()
    with attempt.final_transaction() as tx:
        note_delegation(tx, first)
        deputy = first.record.deputy
        tx.event(
            "delegation", deputy=deputy.name if deputy else None, until=str(last_day), repos=list(landed)
        )
        values: dict[str, Any] = {"deputy": deputy, "last_day": last_day, "landed": landed, "failed": failed}
        tx.post(attempt.agent, attempt.place(tx), "shipper.delegated", **values)
        tx.enqueue("admit", "admit", attempt.origin)
        if later := [repo for repo, error in failed.items() if isinstance(error, Unavailable)]:
            tx.enqueue("delegate", "delegate", attempt.origin, repos=later)
