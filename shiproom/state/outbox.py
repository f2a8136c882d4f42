"""What the agents have decided to say, until the chat server has it."""

from dataclasses import dataclass, fields
from typing import Literal

from sqlalchemy import Connection, bindparam, func, insert, select, update

from shiproom.chat.model import Attachment, Message
from shiproom.state.schema import outbox

# `revise` edits the post made for its slot, or makes the first; `pin` does the same and pins it.
Action = Literal["post", "revise", "pin", "react", "archive"]
# Begins the slot of the answer to an order with a list.
BATCH_SLOT = "batch:"


@dataclass(frozen=True, slots=True)
class OutboxItem:
    key: str
    action: Action
    agent: str
    room_id: str
    # For a reaction: the emoji, and the post it goes on.
    text: str = ""
    thread_id: str = ""
    file_name: str = ""
    file_text: str = ""
    slot: str = ""
    created_ms: int = 0

    @property
    def message(self) -> Message:
        attachment = Attachment(self.file_name, self.file_text) if self.file_name else None
        return Message(self.key, self.agent, self.room_id, self.text, self.thread_id, attachment)


@dataclass(frozen=True, slots=True)
class Head:
    """A room's first waiting item."""

    item: OutboxItem
    worker: str
    # It may have reached the server already.
    doubtful: bool
    has_next: bool


_NAMES = [field.name for field in fields(OutboxItem)]
_ADD = insert(outbox)
_SETTLE = update(outbox).where(outbox.c.key == bindparam("item"))
_IS_WAITING = outbox.c.status == "waiting"
_COUNT_WAITING = select(func.count()).select_from(outbox).where(_IS_WAITING)
_FIRST_TWO = (
    select(outbox.c.worker, outbox.c.doubtful, *outbox.c[*_NAMES])
    .where(_IS_WAITING, outbox.c.room_id == bindparam("room"))
    .order_by(outbox.c.seq)
    .limit(2)
)


def add(db: Connection, item: OutboxItem, worker: str) -> None:
    row = {name: getattr(item, name) for name in _NAMES}
    db.execute(_ADD, {**row, "worker": worker, "status": "waiting"})


def first_waiting(db: Connection, room_id: str) -> Head | None:
    rows = db.execute(_FIRST_TWO, {"room": room_id}).all()
    return Head(OutboxItem(*rows[0][2:]), rows[0].worker, rows[0].doubtful, len(rows) > 1) if rows else None


def rooms_waiting(db: Connection, worker: str) -> list[str]:
    return list(db.scalars(select(outbox.c.room_id).where(_IS_WAITING, outbox.c.worker == worker).distinct()))


def workers_waiting(db: Connection) -> set[str]:
    return set(db.scalars(select(outbox.c.worker).where(_IS_WAITING).distinct()))


def awaits_id(db: Connection, room_id: str) -> bool:
    """Whether a post that is looked up later by its slot is still on its way."""
    query = select(outbox.c.seq).where(_IS_WAITING, outbox.c.room_id == room_id, outbox.c.slot != "")
    return db.scalar(query.limit(1)) is not None


def count_waiting(db: Connection, **equal: str) -> int:
    return db.scalar(_COUNT_WAITING.filter_by(**equal) if equal else _COUNT_WAITING) or 0


def settle(db: Connection, key: str, post_id: str | None) -> None:
    """`None` means that the server refused it for good."""
    status = "refused" if post_id is None else "sent"
    db.execute(
        _SETTLE, {"item": key, "status": status, "post_id": post_id or "", "text": "", "file_text": ""}
    )


def slot_of(db: Connection, post_id: str) -> str:
    return db.scalar(select(outbox.c.slot).where(outbox.c.post_id == post_id).limit(1)) or ""


def latest_post(db: Connection, slot: str) -> str:
    query = select(outbox.c.post_id).where(outbox.c.slot == slot, outbox.c.post_id != "")
    return db.scalar(query.order_by(outbox.c.seq.desc()).limit(1)) or ""


def has_slot(db: Connection, slot: str) -> bool:
    return db.scalar(select(outbox.c.seq).where(outbox.c.slot == slot).limit(1)) is not None


def forget_slots(db: Connection) -> None:
    db.execute(update(outbox).values(slot=""))


def hand_over(db: Connection, old_worker: str, new_worker: str) -> None:
    """A room's items go one at a time, so the old worker can have sent only the first of each."""
    theirs = update(outbox).where(_IS_WAITING, outbox.c.worker == old_worker)
    heads = select(func.min(outbox.c.seq)).where(_IS_WAITING).group_by(outbox.c.room_id).correlate(None)
    db.execute(theirs.where(outbox.c.seq.in_(heads)).values(doubtful=True))
    db.execute(theirs.values(worker=new_worker))


def doubt_all(db: Connection, worker: str) -> None:
    """After a restore, any of them may have been sent since."""
    db.execute(update(outbox).where(_IS_WAITING).values(worker=worker, doubtful=True))
