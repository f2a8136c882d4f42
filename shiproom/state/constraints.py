"""What engineers told the migrator, numbered within each finding."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, func, insert, select, update

from shiproom.chat.model import Person
from shiproom.state.memos import ANSWERED_QUESTIONS
from shiproom.state.schema import constraints

_COLUMNS = ("number", "text", "author", "author_id", "post_id", "active")


@dataclass(frozen=True, slots=True)
class StoredConstraint:
    number: int
    text: str
    author: str
    author_id: str
    post_id: str
    active: bool
    # The migrator's question, where the text answers one.
    question: str = ""

    @property
    def id(self) -> str:
        return f"C{self.number}"

    @property
    def in_full(self) -> str:
        """As it is signed. An answer means nothing without its question."""
        return f"Q: {self.question} A: {self.text}" if self.question else self.text


def next_number(db: Connection, findings: Collection[str]) -> int:
    """One that none of these has used."""
    highest = db.scalar(select(func.max(constraints.c.number)).where(constraints.c.finding.in_(findings)))
    return (highest or 0) + 1


def add(
    db: Connection, finding: str, text: str, author: Person, post_id: str, question: str = "", number: int = 0
) -> StoredConstraint:
    number = number or next_number(db, [finding])
    constraint = StoredConstraint(number, text, author.name, author.id, post_id, True, question)
    row = {name: getattr(constraint, name) for name in _COLUMNS}
    db.execute(insert(constraints), {**row, "finding": finding})
    if question:
        answered = ANSWERED_QUESTIONS.get(db, finding) or {}
        ANSWERED_QUESTIONS.put(db, answered | {constraint.number: question}, finding)
    return constraint


def every(db: Connection, finding: str) -> list[StoredConstraint]:
    query = select(*constraints.c[*_COLUMNS]).where(constraints.c.finding == finding)
    answered = ANSWERED_QUESTIONS.get(db, finding) or {}
    rows = db.execute(query.order_by(constraints.c.number))
    return [StoredConstraint(**row._mapping, question=answered.get(row.number, "")) for row in rows]


def active(db: Connection, finding: str) -> list[StoredConstraint]:
    return [constraint for constraint in every(db, finding) if constraint.active]


def retire(db: Connection, finding: str, number: int) -> None:
    which = (constraints.c.finding == finding) & (constraints.c.number == number)
    db.execute(update(constraints).where(which).values(active=False))
