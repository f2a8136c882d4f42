"""What the work on a finding or an audit produced: plans, candidates, checks, verdicts, hand-offs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, insert, select

from shiproom.state.schema import artifacts


@dataclass(frozen=True, slots=True)
class ArtifactRow:
    subject: str
    kind: str
    time_ms: int
    body: Mapping[str, Any]


_SELECT = select(*artifacts.c[*ArtifactRow.__slots__])


def add(db: Connection, artifact: ArtifactRow) -> None:
    db.execute(insert(artifacts), {name: getattr(artifact, name) for name in ArtifactRow.__slots__})


def read(db: Connection, **equal: str) -> Iterator[ArtifactRow]:
    return (ArtifactRow(*row) for row in db.execute(_SELECT.filter_by(**equal).order_by(artifacts.c.seq)))


def latest(db: Connection, subject: str, kind: str) -> ArtifactRow | None:
    query = _SELECT.filter_by(subject=subject, kind=kind).order_by(artifacts.c.seq.desc()).limit(1)
    row = db.execute(query).first()
    return ArtifactRow(*row) if row else None
