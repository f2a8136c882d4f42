"""Findings, as the workspace knows them. Numbers are never reused."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from sqlalchemy import Connection, func, insert, select, update

from shiproom.state.schema import findings

FINDING_ID = r"F[0-9]{1,9}"
State = Literal["open", "asking", "fixing", "in-review", "approved", "shipped", "stuck", "dismissed"]
Origin = Literal["scan", "hand", "audit", "branch", "history"]


@dataclass(frozen=True, slots=True)
class Finding:
    number: int
    repo: str
    origin: Origin
    title: str
    path: str = ""
    family: str = ""
    priority: str = ""
    # The scanner's sort key: the lowest is the most urgent. Findings without one come last.
    rank: list[Any] = field(default_factory=list)
    years_late: float | None = None
    lifetime: str = ""
    # Whether the last scan of main still saw it as open.
    present: bool = True
    # Set while the old algorithm is kept on purpose.
    kept_until: str = ""
    state: State = "open"
    # Why it is stuck or was dismissed.
    reason: str = ""
    # Who can get it unstuck, or who dismissed it.
    helper: str = ""
    # The kind of job that `retry` runs.
    resume: str = ""
    # Its place in line, while it waits to be started.
    queued: int = 0
    engineer: str = ""
    engineer_id: str = ""
    room_id: str = ""
    base: str = ""
    candidate: str = ""
    rounds: int = 0
    extensions: int = 0
    ship: str = ""
    risk: str = ""
    risk_review_on: str = ""
    created_ms: int = 0
    changed_ms: int = 0
    # The number of the campaign that started it, until it is open again.
    campaign: int = 0

    @property
    def id(self) -> str:
        return f"F{self.number}"

    @property
    def is_change(self) -> bool:
        """A branch that was submitted for no finding. Once the database is lost, only its title says so."""
        return self.origin == "branch" or (self.origin == "history" and is_change_title(self.title))

    @property
    def dismissed_by_lead(self) -> bool:
        return self.state == "dismissed" and self.helper != "scout"

    @property
    def is_quiet(self) -> bool:
        """Its campaign speaks for it, since it has no room of its own."""
        return bool(self.campaign) and not self.room_id

    @property
    def branch(self) -> str:
        return f"shiproom/{self.id}"


def is_change_title(title: str) -> bool:
    return re.fullmatch(r"Branch \S+, from \S+", title) is not None


_SELECT = select(*findings.c[*Finding.__slots__])


def get(db: Connection, finding_id: str) -> Finding | None:
    if not re.fullmatch(FINDING_ID, finding_id):
        return None
    row = db.execute(_SELECT.where(findings.c.number == int(finding_id[1:]))).first()
    return Finding(*row) if row else None


def several(db: Connection, finding_ids: Iterable[str]) -> list[Finding]:
    numbers = [int(finding_id[1:]) for finding_id in finding_ids]
    return [Finding(*row) for row in db.execute(_SELECT.where(findings.c.number.in_(numbers)))]


def ranked(db: Connection, *states: State, repo: str = "") -> list[Finding]:
    query = _SELECT.where(findings.c.state.in_(states)) if states else _SELECT
    if repo:
        query = query.where(findings.c.repo == repo)
    found = (Finding(*row) for row in db.execute(query))
    return sorted(found, key=lambda finding: (not finding.rank, finding.rank, finding.number))


def room_ids(db: Connection) -> list[str]:
    """The rooms that findings have now."""
    return list(db.scalars(select(findings.c.room_id).where(findings.c.room_id != "")))


def queued(db: Connection) -> list[Finding]:
    query = _SELECT.where(findings.c.queued > 0).order_by(findings.c.queued)
    return [Finding(*row) for row in db.execute(query)]


def with_risk_due(db: Connection, today: str) -> list[Finding]:
    """A risk stays due until it is accepted again, or the finding is dismissed."""
    due = findings.c.risk_review_on.between("0", today) & (findings.c.state != "dismissed")
    return [Finding(*row) for row in db.execute(_SELECT.where(due).order_by(findings.c.number))]


def counts(db: Connection) -> dict[str, int]:
    return dict(db.execute(select(findings.c.state, func.count()).group_by("state")).all())


def highest_number(db: Connection) -> int:
    return db.scalar(select(func.max(findings.c.number))) or 0


def add(db: Connection, finding: Finding, detail: dict[str, Any]) -> Finding:
    row = {name: getattr(finding, name) for name in Finding.__slots__}
    db.execute(insert(findings), {**row, "detail": detail})
    return finding


def change(db: Connection, finding: Finding, **values: Any) -> Finding:
    db.execute(update(findings).where(findings.c.number == finding.number).values(**values))
    values.pop("detail", None)
    return replace(finding, **values)


def detail(db: Connection, finding: Finding) -> dict[str, Any]:
    """The scanner's own account of it. Empty when a person or an audit raised it."""
    return dict(db.execute(select(findings.c.detail).where(findings.c.number == finding.number)).scalar_one())


def in_ssh_settings(db: Connection) -> frozenset[str]:
    """The ids of the open key exchanges that stand in OpenSSH's settings."""
    query = select(findings.c.number, findings.c.detail).where(
        findings.c.state == "open", findings.c.family.in_(("ECDH", "DH"))
    )
    return frozenset(
        f"F{number}"
        for number, found in db.execute(query)
        if any(use["language"] == "openssh" for use in found.get("uses", ()))
    )


def details(db: Connection, repo: str) -> dict[int, dict[str, Any]]:
    query = select(findings.c.number, findings.c.detail).where(findings.c.repo == repo)
    return {number: found for number, found in db.execute(query) if found}
