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


def count_waiting(db: Connection) -> int:
    return db.scalar(select(func.count()).where(_IS_WAITING)) or 0


def settle(db: Connection, key: str, post_id: str | None) -> None:
    """`None` means that the server refused it for good."""
    status = "refused" if post_id is None else "sent"
    db.execute(
        _SETTLE, {"letter": key, "status": status, "post_id": post_id or "", "text": "", "file_text": ""}
    )


def posts_in_slot(db: Connection, slot: str) -> list[str]:
    """The ids of the posts made for a slot, newest first."""
    query = select(outbox.c.post_id).where(outbox.c.slot == slot, outbox.c.post_id != "")
    return list(db.scalars(query.order_by(outbox.c.seq.desc())))


def latest_post(db: Connection, slot: str) -> str:
    query = select(outbox.c.post_id).where(outbox.c.slot == slot, outbox.c.post_id != "")
    return db.scalar(query.order_by(outbox.c.seq.desc()).limit(1)) or ""


def hand_over(db: Connection, old_worker: str, new_worker: str) -> None:
    db.execute(update(outbox).where(_IS_WAITING, outbox.c.worker == old_worker).values(worker=new_worker))
