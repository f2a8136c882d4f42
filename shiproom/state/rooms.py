"""The rooms that this workspace opened, and their documents."""

import re
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, delete, insert, select

from shiproom.errors import Refused
from shiproom.state.campaigns import subject_of
from shiproom.state.findings import Finding
from shiproom.state.schema import documents, rooms


@dataclass(frozen=True, slots=True)
class OurRoom:
    # A finding's id, or the room's key in the template.
    subject: str
    room_id: str
    name: str
    link: str

    @property
    def url(self) -> str:
        """The link is Markdown, and a local room has no address."""
        found = re.search(r"https?://[^\s)]+", self.link)
        return found[0] if found else ""


_SELECT = select(*rooms.c[*OurRoom.__slots__])
_BY_ID = _SELECT.where(rooms.c.room_id == bindparam("id"))


def save(db: Connection, room: OurRoom) -> None:
    db.execute(delete(rooms).where(rooms.c.subject == room.subject))
    db.execute(insert(rooms), {name: getattr(room, name) for name in OurRoom.__slots__})


def by_id(db: Connection, room_id: str) -> OurRoom | None:
    row = db.execute(_BY_ID, {"id": room_id}).first()
    return OurRoom(*row) if row else None


def by_subject(db: Connection, subject: str) -> OurRoom | None:
    row = db.execute(_SELECT.where(rooms.c.subject == subject)).first()
    return OurRoom(*row) if row else None


def of_finding(db: Connection, finding: Finding) -> OurRoom | None:
    """Its own while that is open, or else its campaign's while it is unsettled."""
    if finding.is_quiet and finding.state not in ("shipped", "dismissed"):
        return by_subject(db, subject_of(finding.campaign))
    return by_subject(db, finding.id) if finding.room_id else None


def every(db: Connection) -> dict[str, OurRoom]:
    return {row.subject: OurRoom(*row) for row in db.execute(_SELECT)}


def forget_all(db: Connection) -> None:
    db.execute(delete(rooms))
    db.execute(delete(documents))


def write_document(db: Connection, room: str, name: str, agent: str, content: str) -> bool:
    """The first agent to write a document owns it. Returns whether it changed."""
    which = (documents.c.room == room) & (documents.c.name == name)
    before = db.execute(select(documents).where(which)).first()
    if before and before.owner != agent:
        raise Refused("not-document-owner", f"Only {before.owner} can change the document {name}.")
    if before and before.content == content:
        return False
    db.execute(delete(documents).where(which))
    db.execute(insert(documents).values(room=room, name=name, owner=agent, content=content))
    return True
