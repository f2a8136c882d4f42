"""What the agents have decided to say, until the chat server has it."""

from dataclasses import dataclass, fields
from typing import Literal

from sqlalchemy import Connection, bindparam, func, insert, select, update

from shiproom.chat.model import Attachment, Message
from shiproom.state.schema import outbox

# `revise` edits the post made for its slot, or makes the first; `pin` does the same and pins it.
Action = Literal["post", "revise", "pin", "react", "archive"]


@dataclass(frozen=True, slots=True)
class Letter:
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


_NAMES = [field.name for field in fields(Letter)]
_ADD = insert(outbox)
_SETTLE = update(outbox).where(outbox.c.key == bindparam("letter"))
_IS_WAITING = outbox.c.status == "waiting"


def add(db: Connection, letter: Letter, worker: str) -> None:
    row = {name: getattr(letter, name) for name in _NAMES}
    db.execute(_ADD, {**row, "worker": worker, "status": "waiting"})


def waiting(db: Connection, worker: str) -> list[Letter]:
    query = select(*outbox.c[*_NAMES]).where(_IS_WAITING, outbox.c.worker == worker).order_by(outbox.c.seq)
    return [Letter(*row) for row in db.execute(query)]


def count_waiting(db: Connection, **equal: str) -> int:
    return db.scalar(select(func.count()).select_from(outbox).where(_IS_WAITING).filter_by(**equal)) or 0


def settle(db: Connection, key: str, post_id: str | None) -> None:
    """`None` means that the server refused it for good."""
    status = "refused" if post_id is None else "sent"
    db.execute(
        _SETTLE, {"letter": key, "status": status, "post_id": post_id or "", "text": "", "file_text": ""}
    )


def slot_of(db: Connection, post_id: str) -> str:
    return db.scalar(select(outbox.c.slot).where(outbox.c.post_id == post_id).limit(1)) or ""


def latest_post(db: Connection, slot: str) -> str:
    query = select(outbox.c.post_id).where(outbox.c.slot == slot, outbox.c.post_id != "")
    return db.scalar(query.order_by(outbox.c.seq.desc()).limit(1)) or ""


def forget_slots(db: Connection) -> None:
    db.execute(update(outbox).values(slot=""))


def hand_over(db: Connection, old_worker: str | None, new_worker: str) -> None:
    """`None` stands for every worker."""
    letters = update(outbox).where(_IS_WAITING).values(worker=new_worker)
    db.execute(letters if old_worker is None else letters.filter_by(worker=old_worker))
