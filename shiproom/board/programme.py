"""The whole programme: a snapshot of the workspace, corrected by the verified histories. No I/O."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from shiproom.board.snapshot import Snapshot
from shiproom.config import Repository
from shiproom.workflow.history_status import CHECKING, REMOVED, HistoryStatus
from shiproom.workflow.outcomes import CHANGE, SETTLED, Claims, Row, Tally, rows_of
from shiproom.workflow.progress import coverage, waits

GRAVEST_FIRST = ("failed", "undecided", "unreachable", "removed", "checking", "ungated", "verified")


@dataclass(frozen=True)
class Repo:
    name: str
    settings: Repository | None
    reading: HistoryStatus
    coverage: str
    scan_problem: str
    counts: dict[str, int]
    disagreements: int

    @property
    def open(self) -> int:
        return sum(number for name, number in self.counts.items() if name not in SETTLED)


@dataclass(frozen=True, slots=True)
class Ask:
    """Something that a finding waits for."""

    row: Row
    what: str
    since_ms: int = 0


@dataclass(frozen=True, slots=True)
class Date:
    day: str
    what: str
    row: Row


@dataclass(frozen=True)
class Programme:
    snapshot: Snapshot
    readings: Mapping[str, HistoryStatus]
    # What the database claimed before each reading began.
    seen: Mapping[str, Claims]

    @property
    def today(self) -> str:
        return datetime.fromtimestamp(self.snapshot.now_ms / 1000, UTC).date().isoformat()

    def reading(self, repo: str) -> HistoryStatus:
        return self.readings.get(repo, CHECKING if repo in self.snapshot.config.repos else REMOVED)

    @cached_property
    def rows(self) -> dict[str, Row]:
        """Findings and ordinary changes alike, since each has a page."""
        return rows_of(self.snapshot, self.readings, self.seen)

    @cached_property
    def findings(self) -> list[Row]:
        return [row for row in self.rows.values() if row.outcome != CHANGE]

    @cached_property
    def changes(self) -> list[Row]:
        """Those that are open first, then the newest."""
        listed = (row for row in self.rows.values() if row.outcome == CHANGE)
        return sorted(
            listed, key=lambda row: (row.finding.state in ("shipped", "dismissed"), -row.finding.number)
        )

    @cached_property
    def tally(self) -> Tally:
        return Tally.of(self.rows.values())

    @property
    def counts(self) -> dict[str, int]:
        return self.tally.counts

    @property
    def other_risks(self) -> int:
        """Signed risks on findings that count under another outcome."""
        return sum(bool(row.risk) and row.outcome != "accepted" for row in self.findings)

    @cached_property
    def disputed(self) -> list[Row]:
        return [row for row in self.rows.values() if row.disagreements]

    @cached_property
    def repos(self) -> list[Repo]:
        """The least trustworthy first, then those with the most left to do."""
        grouped: dict[str, list[Row]] = {name: [] for name in self.snapshot.config.repos}
        for row in self.rows.values():
            grouped.setdefault(row.finding.repo, []).append(row)
        repos = (self._repo(name, rows) for name, rows in grouped.items())
        return sorted(
            repos, key=lambda r: (GRAVEST_FIRST.index(r.reading.trust), -r.disagreements, -r.open, r.name)
        )

    @cached_property
    def dates(self) -> list[Date]:
        return sorted((date for row in self.rows.values() for date in _dates(row)), key=lambda date: date.day)

    @cached_property
    def waiting(self) -> dict[str, list[Ask]]:
        """By who is awaited: nobody (which is a fault), the lead, other people, then the agents."""
        lead = self.snapshot.config.lead
        rows = {(row.finding.repo, row.finding.id): row for row in self.rows.values()}
        asks: dict[tuple[bool, bool, bool, str], list[Ask]] = defaultdict(list)
        for wait in waits((row.finding for row in rows.values()), self.snapshot.jobs, lead):
            ask = Ask(rows[wait.finding.repo, wait.finding.id], wait.what, wait.finding.changed_ms)
            who = wait.who if wait.is_person else f"the {wait.who} agent" if wait.who else "nobody"
            asks[bool(wait.who), who != lead, not wait.is_person, who].append(ask)
        for date in self.dates:
            if date.day <= self.today:
                asks[True, False, False, lead].append(Ask(date.row, f"{date.what}, due {date.day}"))
        return {order[-1]: asks[order] for order in sorted(asks)}

    def _repo(self, name: str, rows: list[Row]) -> Repo:
        snapshot = self.snapshot
        return Repo(
            name=name,
            settings=snapshot.config.repos.get(name),
            reading=self.reading(name),
            coverage=coverage(snapshot.scans.get(name)),
            scan_problem=snapshot.scan_problems.get(name, ""),
            counts=Tally.of(rows).counts,
            disagreements=sum(bool(row.disagreements) for row in rows),
        )


def _dates(row: Row) -> Iterator[Date]:
    if row.finding.risk_review_on and row.finding.state != "dismissed":
        yield Date(row.finding.risk_review_on, "review of its accepted risk", row)
    if row.finding.kept_until:
        yield Date(row.finding.kept_until, "sunset of the old form", row)
