"""The one answer to an order that lists several findings. It is edited as each finding's turn ends."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from shiproom.chat.phrases import MOST_CHARACTERS
from shiproom.state import findings, memos, rooms
from shiproom.state.findings import Finding
from shiproom.state.jobs import Job
from shiproom.state.memos import Batch, BatchItem
from shiproom.state.outbox import BATCH_SLOT
from shiproom.templates.messages import Markdown
from shiproom.workflow.transaction import Place, Transaction


def order_of(job: Job) -> str:
    """The post whose list this job serves. Empty for any other job."""
    return str(job.payload.get("batch", ""))


def begin(tx: Transaction, post: str, batch: Batch) -> None:
    memos.BATCH.put(tx.db, batch, post)
    _show(tx, post, batch)


def done(tx: Transaction, post: str, finding: Finding, commit: str, digest: str) -> None:
    """Git holds its record, which outweighs whatever the answer has said so far."""
    text = say(tx, "batch.landed", finding=finding, commit=commit, digest=digest)
    _update(tx, post, BatchItem(finding.id, "done", text, commit))


def waiting(tx: Transaction, job: Job, reason: str) -> None:
    _update(tx, order_of(job), BatchItem(job.finding, "waiting", say(tx, "batch.reason", reason=reason)))


def failed(tx: Transaction, job: Job, reason: str) -> None:
    """Nothing was signed, and the finding is as it was, so a new order may work."""
    finding = findings.get(tx.db, job.finding)
    again = job.finding
    if job.kind == "ship":
        again = f"{finding.id} {finding.candidate[:10]}" if finding and finding.state == "approved" else ""
    text = say(tx, "batch.reason", reason=reason)
    _update(tx, order_of(job), BatchItem(job.finding, "failed", text, again=again))


def dropped(tx: Transaction, job: Job, message: str, /, **values: Any) -> None:
    """The approval that the order covered is gone."""
    _update(tx, order_of(job), BatchItem(job.finding, "failed", say(tx, message, **values)))


def own_rooms(tx: Transaction, finding: Finding, order_room: str) -> list[Place]:
    """Where news of one finding of a list may go: its room, unless that is shared or has the answer."""
    room = rooms.by_subject(tx.db, finding.id)
    return [Place(room.room_id)] if room and room.room_id == finding.room_id != order_room else []


def say(tx: Transaction, message: str, /, **values: Any) -> str:
    """A message on one line, to stand in the answer's list."""
    return " ".join(tx.context.messages.render(message, lead=tx.context.config.lead, **values).split())


def _update(tx: Transaction, post: str, new: BatchItem) -> None:
    batch = memos.BATCH.get(tx.db, post) if post else None
    if batch is None:
        return
    items = tuple(
        new if item.finding == new.finding and (item.status == "waiting" or new.status == "done") else item
        for item in batch.items
    )
    if items != batch.items:
        begin(tx, post, replace(batch, items=items))


def _show(tx: Transaction, post: str, batch: Batch) -> None:
    statuses = {item.status for item in batch.items}
    place, is_over = Place(batch.room_id, batch.thread_id), "waiting" not in statuses
    for form in ("whole", "compact", "counts"):
        if len(text := _render(tx, batch, form)) <= MOST_CHARACTERS:
            break
    places = [place]
    # Intake hears of every ship.
    if is_over and batch.verb == "ship" and "done" in statuses and tx.intake.room_id != place.room_id:
        places.append(tx.intake)
    for each in places:
        tx.send("revise", batch.agent, each, text=text, slot=f"{BATCH_SLOT}{post}:{each.room_id}")
    if is_over and form == "counts":
        # An edit cannot attach a file. A new post can, and the chat's adapter does so with a long one.
        tx.send("post", batch.agent, place, text=_render(tx, batch, "whole"))


def _render(tx: Transaction, batch: Batch, form: str) -> str:
    alike: dict[str, dict[Markdown, list[str]]] = defaultdict(lambda: defaultdict(list))
    for item in batch.items:
        alike[item.status][Markdown(item.text)].append(item.finding)
    return tx.context.messages.render(
        "batch.answer",
        batch=batch,
        form=form,
        done=[item for item in batch.items if item.status == "done"],
        landed=alike["done"],
        failed=alike["failed"],
        waiting=alike["waiting"],
        again=", ".join(item.again for item in batch.items if item.again),
    )
