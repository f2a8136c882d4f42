"""The whole programme: a snapshot of the workspace, corrected by the verified histories. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from shiproom.board.advice import AdviceLink
from shiproom.board.snapshot import Snapshot
from shiproom.board.waiting import Ask, Date, asks_by_who, dates_of
from shiproom.config import Repository
from shiproom.state.campaigns import Campaign, subject_of
from shiproom.templates.template import INTAKE
from shiproom.workflow.campaigns import CampaignProposal, CampaignSummary, proposals
from shiproom.workflow.history_status import CHECKING, REMOVED, HistoryStatus
from shiproom.workflow.outcomes import CHANGE, SETTLED, Claims, Row, Tally, rows_of
from shiproom.workflow.progress import coverage

PROTECTED = ("fixed", "migrated")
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

    @property
    def lacks_its_hook(self) -> bool:
        """Not where the gate was installed to be audited only: that server allows no hook."""
        if self.settings is None or self.settings.gate == "audited":
            return False
        return self.reading.trust == "ungated" or bool(self.reading.gate.caveat)


@dataclass(frozen=True)
class Headline:
    """Of the findings that are not dismissed."""

    total: int
    protected: int
    # By lateness: those that nothing has settled, and those that are lived with under a risk or a marker.
    unsettled: Counter[str]
    tolerated: Counter[str]

    @classmethod
    def of(cls, findings: Iterable[Row]) -> "Headline":
        rows = [row for row in findings if row.outcome != "dismissed"]
        return cls(
            total=len(rows),
            protected=sum(row.outcome in PROTECTED for row in rows),
            unsettled=Counter(row.lateness for row in rows if row.outcome not in SETTLED),
            tolerated=Counter(row.lateness for row in rows if row.outcome in SETTLED),
        )

    @property
    def percent(self) -> int:
        """Rounded down, so that 100 means all."""
        return 100 * self.protected // (self.total or 1)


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
        found = (date for row in self.rows.values() for date in dates_of(row))
        return sorted(found, key=lambda date: date.day)

    @cached_property
    def waiting(self) -> dict[str, list[Ask]]:
        due = (date for date in self.dates if date.day <= self.today)
        return asks_by_who(self.snapshot, self.rows.values(), due)

    @cached_property
    def asks(self) -> dict[str, list[tuple[str, Ask]]]:
        """By a row's key: who is awaited, and for what."""
        found = defaultdict(list)
        for who, asks in self.waiting.items():
            for ask in asks:
                found[ask.row.key].append((who, ask))
        return dict(found)

    @cached_property
    def headline(self) -> Headline:
        return Headline.of(self.findings)

    @cached_property
    def campaigns(self) -> list[CampaignSummary]:
        """Those under way first, then the newest. A ship counts only as Git has it."""
        known = {key: row.finding for key, row in self.rows.items()}
        ordered = sorted(self.snapshot.campaigns, key=lambda each: (each.has_ended, -each.number))
        return [CampaignSummary.of(campaign, known) for campaign in ordered]

    @cached_property
    def campaign_of(self) -> dict[str, Campaign]:
        """By a row's key: the latest campaign that took it."""
        return {member: each for each in self.snapshot.campaigns for member in each.members}

    @cached_property
    def standings(self) -> dict[str, dict[int, str]]:
        """By a row's key: how each campaign that took it counts it."""
        found: dict[str, dict[int, str]] = defaultdict(dict)
        for summary in self.campaigns:
            for standing, listed in summary.by_standing.items():
                for finding in listed:
                    found[finding.id][summary.campaign.number] = standing
        return dict(found)

    @cached_property
    def proposals(self) -> list[CampaignProposal]:
        return proposals(self.findings, self.snapshot.repos_with_a_model)

    def room(self, campaign: int = 0) -> list[AdviceLink]:
        """A campaign's room, or the first room."""
        room = self.snapshot.rooms.get(subject_of(campaign) if campaign else INTAKE)
        return [AdviceLink.to_room(room)] if room else []

    def places(self, row: Row, campaign: int = 0) -> list[AdviceLink]:
        """The room in which to write about it, and its pull request."""
        own = self.snapshot.rooms.get(row.key) if row.finding.room_id and not campaign else None
        pull = self.snapshot.pulls.get(row.key)
        return [*([AdviceLink.to_room(own)] if own else self.room(campaign)), *([pull] if pull else [])]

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
