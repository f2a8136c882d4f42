"""The record of every decision, in order."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, func, insert, select

from shiproom.guard import mask_values
from shiproom.state.schema import events

_ADD = insert(events)


@dataclass(frozen=True, slots=True)
class Event:
    time_ms: int
    event: str
    trace: str
    finding: str
    fields: Mapping[str, Any]

    @property
    def time(self) -> datetime:
        return datetime.fromtimestamp(self.time_ms / 1000, UTC)

    def to_json(self) -> dict[str, Any]:
        head = {
            "time": self.time.isoformat(timespec="milliseconds"),
            "event": self.event,
            "trace": self.trace,
        }
        return {**self.fields, **head, "finding": self.finding or None}


def add(db: Connection, event: Event) -> None:
    row = {name: getattr(event, name) for name in Event.__slots__}
    db.execute(_ADD, {**row, "fields": mask_values(dict(event.fields))})


def read(db: Connection, *, finding: str = "", name: str = "") -> Iterator[Event]:
    query = select(*events.c[*Event.__slots__]).order_by(events.c.seq)
    if finding:
        query = query.where(events.c.finding == finding)
    if name:
        query = query.where(events.c.event == name)
    return (Event(*row) for row in db.execute(query, execution_options={"yield_per": 1000}))


def last_cause(db: Connection, *causes: str) -> dict[str, str]:
    """For each finding that one of these causes ever moved, the one that did so last."""
    cause = events.c.fields["cause"].as_string()
    query = select(events.c.finding, cause).where(events.c.event == "finding.moved", cause.in_(causes))
    return dict(db.execute(query.order_by(events.c.seq)).all())


def scan_before(
    db: Connection, repo: str, finding: str, name: str = "finding.moved", /, **fields: str
) -> tuple[str, int] | None:
    """The commit that was last scanned before the finding's latest such event, and that scan's time."""
    alike = (events.c.fields[key].as_string() == value for key, value in fields.items())
    seq = select(func.max(events.c.seq)).where(events.c.event == name, events.c.finding == finding, *alike)
    query = select(events.c.fields["commit"].as_string(), events.c.time_ms).where(
        events.c.event == "scan",
        events.c.fields["repo"].as_string() == repo,
        events.c.seq < (db.scalar(seq) or 0),
    )
    row = db.execute(query.order_by(events.c.seq.desc()).limit(1)).first()
    return (row[0], row[1]) if row else None


def counts(db: Connection) -> dict[str, int]:
    return dict(db.execute(select(events.c.event, func.count()).group_by("event")).all())
