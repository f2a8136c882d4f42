"""What engineers told the migrator, numbered within each finding."""

from dataclasses import dataclass

from sqlalchemy import Connection, func, insert, select, update

from shiproom.chat.model import Person
from shiproom.state.schema import constraints


@dataclass(frozen=True, slots=True)
class StoredConstraint:
    number: int
    text: str
    author: str
    author_id: str
    post_id: str
    active: bool

    @property
    def id(self) -> str:
        return f"C{self.number}"


def add(db: Connection, finding: str, text: str, author: Person, post_id: str) -> StoredConstraint:
    highest = db.scalar(select(func.max(constraints.c.number)).where(constraints.c.finding == finding))
    constraint = StoredConstraint((highest or 0) + 1, text, author.name, author.id, post_id, True)
    row = {name: getattr(constraint, name) for name in StoredConstraint.__slots__}
    db.execute(insert(constraints), {**row, "finding": finding})
    return constraint


def every(db: Connection, finding: str) -> list[StoredConstraint]:
    query = select(*constraints.c[*StoredConstraint.__slots__]).where(constraints.c.finding == finding)
    return [StoredConstraint(*row) for row in db.execute(query.order_by(constraints.c.number))]


def active(db: Connection, finding: str) -> list[StoredConstraint]:
    return [constraint for constraint in every(db, finding) if constraint.active]


def retire(db: Connection, finding: str, number: int) -> None:
    which = (constraints.c.finding == finding) & (constraints.c.number == number)
    db.execute(update(constraints).where(which).values(active=False))
