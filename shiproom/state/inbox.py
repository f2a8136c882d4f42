"""Which posts have been taken in. A row commits together with all that its post caused."""

from sqlalchemy import Connection, bindparam, func, insert, select

from shiproom.chat.model import Post
from shiproom.state.schema import inbox

# Every post passes through here, so these two are built once.
_SEEN = select(inbox.c.post_id).where(inbox.c.post_id == bindparam("id"))
_ADD = insert(inbox)


def seen(db: Connection, post_id: str) -> bool:
    return db.scalar(_SEEN, {"id": post_id}) is not None


def add(db: Connection, post: Post, *, made_work: bool) -> None:
    row = {"post_id": post.id, "room_id": post.room_id, "author_id": post.author_id}
    db.execute(_ADD, {**row, "created_ms": post.created_ms, "made_work": made_work})


def cursor(db: Connection, room_id: str) -> int:
    return db.scalar(select(func.max(inbox.c.created_ms)).where(inbox.c.room_id == room_id)) or 0


def work_in_last_minute(db: Connection, post: Post) -> int:
    """Counted by the posts' own times, so that catching up after an outage is not a flood."""
    # Posts from a clock that ran ahead must not count until it catches up.
    near = inbox.c.created_ms.between(post.created_ms - 59_999, post.created_ms + 59_999)
    recent = (inbox.c.author_id == post.author_id) & near
    return db.scalar(select(func.count()).where(recent, inbox.c.made_work)) or 0
