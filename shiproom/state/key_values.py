"""Small named values that outlive a restart."""

from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select

from shiproom.state.schema import memos

_GET = select(memos.c.value).where(memos.c.name == bindparam("memo"))


def get(db: Connection, name: str) -> Any:
    return db.scalar(_GET, {"memo": name})


def put(db: Connection, name: str, value: Any) -> None:
    """`None` removes it."""
    db.execute(delete(memos).where(memos.c.name == name))
    if value is not None:
        db.execute(insert(memos).values(name=name, value=value))


def changed(db: Connection, name: str, value: Any) -> bool:
    """Store the value, and say whether it is news."""
    if get(db, name) == value:
        return False
    put(db, name, value)
    return True


def under(db: Connection, prefix: str) -> dict[str, Any]:
    query = select(memos.c.name, memos.c.value).where(memos.c.name.startswith(prefix, autoescape=True))
    return {name.removeprefix(prefix): value for name, value in db.execute(query)}
