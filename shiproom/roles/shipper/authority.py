"""Jobs that change who may ship, or whether anything may."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.roles.run import Run
from shiproom.roles.scout.recovery import note_delegation
from shiproom.signing.protocol import OrderRef
from shiproom.state import jobs, memos


def withdraw(run: Run) -> None:
    signing, repo, finding = run.bench.signing, run["repo"], run.job.finding
    if run["order"]:
        # Withdrawing is always safe, so it does not depend on the post surviving a second reading.
        with suppress(Refused):
            signing.reject(OrderRef(repo, finding, run.origin.post_id))
    signing.withdraw_approval(repo, finding)
    with run.finishing() as turn:
        turn.event("approval.withdrawn", finding, by=run.origin.person)


def pause(run: Run) -> None:
    signing, refusal = run.bench.signing, ""
    try:
        (signing.pause if run["pausing"] else signing.resume)(run.origin.post_id)
    except Refused as error:
        refusal = str(error)
    order = signing.paused()
    with run.finishing() as turn:
        # A later `pause` is already in force here, though the signer has yet to hear of it.
        if not any(job.payload["pausing"] for job in jobs.pending(turn.db, lane="pause")):
            memos.put(turn.db, "paused", order.by.name if order else None)
        turn.event("shipping", paused=order is not None, by=run.origin.person)
        turn.post(run.agent, run.place(turn), "shipper.paused", paused=order is not None, refusal=refusal)


def delegate(run: Run) -> None:
    """Every gated repository gets the record. One that is out of reach is tried again on its own."""
    landed, failed = {}, {}
    for repo in run["repos"]:
        run.stage(f"signing in {repo}")
        try:
            landed[repo] = run.bench.signing.delegate(repo, run.origin.post_id)
        except ShiproomError as error:
            failed[repo] = error
    if not landed:
        raise next(iter(failed.values()))
    first = next(iter(landed.values()))
    # The delegation ends at midnight, so its last day is the one before.
    last_day = datetime.fromtimestamp(max(first.record.until_ms - 1, 0) / 1000, UTC).date()
    with run.finishing() as turn:
        note_delegation(turn, first)
        deputy = first.record.deputy
        turn.event(
            "delegation", deputy=deputy.name if deputy else None, until=str(last_day), repos=list(landed)
        )
        values: dict[str, Any] = {"deputy": deputy, "last_day": last_day, "landed": landed, "failed": failed}
        turn.post(run.agent, run.place(turn), "shipper.delegated", **values)
        turn.enqueue("admit", "admit", run.origin)
        if later := [repo for repo, error in failed.items() if isinstance(error, Unavailable)]:
            turn.enqueue("delegate", "delegate", run.origin, repos=later)
