"""Each finding's outcome, from the database and the verified history. Git wins where they differ.

Chat, `status`, the board and the report all take it from `rows_of`, and count it with `Tally`.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection

from shiproom.state import events, findings, memos
from shiproom.state.findings import Finding
from shiproom.state.memos import ScanNotes, ScanSummary
from shiproom.verify.history import History, Landed, Shipped
from shiproom.verify.records import Risk
from shiproom.workflow.history_status import HistoryStatus

UNCONFIRMED = "unconfirmed"
SETTLED = ("fixed", "migrated", "kept on purpose", "accepted", "dismissed")
OUTCOMES = ("to do", "in progress", "stuck", *SETTLED, UNCONFIRMED)
# An ordinary change has this in place of an outcome.
CHANGE = "change"
NO_HISTORY = "there is no verified history to ask"

Claim = tuple[int, bool, str, str, str]
Claims = frozenset[Claim]


def claim(finding: Finding) -> Claim:
    """All that the database says about a finding and Git can contradict."""
    return finding.number, finding.state == "shipped", finding.ship, finding.risk, finding.risk_review_on


@dataclass(frozen=True)
class FindingsSnapshot:
    """What the database says."""

    findings: list[Finding]
    # Findings that came back after their last ship.
    reopened: frozenset[str]
    scans: dict[str, ScanSummary]
    notes: dict[str, ScanNotes]
    in_ssh_settings: frozenset[str]

    @staticmethod
    def read(db: Connection, only: list[Finding] | None = None) -> "FindingsSnapshot":
        causes = events.last_cause(db, "ship", "reopen")
        reopened = frozenset(finding for finding, cause in causes.items() if cause == "reopen")
        listed = findings.ranked(db) if only is None else only
        scans, notes = memos.LAST_SCAN.every(db), memos.SCAN_NOTES.every(db)
        return FindingsSnapshot(listed, reopened, scans, notes, findings.in_ssh_settings(db))

    def by_repo(self) -> dict[str, list[Finding]]:
        grouped = defaultdict(list)
        for finding in self.findings:
            grouped[finding.repo].append(finding)
        return grouped

    def claims(self) -> dict[str, Claims]:
        return {repo: frozenset(map(claim, listed)) for repo, listed in self.by_repo().items()}


@dataclass(frozen=True, slots=True)
class Row:
    # Its state, ship and risk are Git's, unless it is unconfirmed.
    finding: Finding
    # Names its page: the id, unless another repository's finding has that.
    key: str
    # Its latest ship, if that was not reverted, and its latest risk.
    ship: Shipped | None = None
    risk: Landed[Risk] | None = None
    disagreements: tuple[str, ...] = ()
    # Why its ship or its risk cannot be counted.
    doubt: str = ""
    # When it reached a settled outcome.
    settled_ms: int = 0
    notes: ScanNotes = field(default_factory=ScanNotes)
    in_ssh_settings: bool = False

    @property
    def outcome(self) -> str:
        """Exactly one. Neither a risk nor old cryptography that was kept counts as a fix."""
        finding = self.finding
        if finding.is_change:
            return CHANGE
        match finding.state:
            case "shipped" if self.doubt:
                return UNCONFIRMED
            case "shipped" if not finding.kept_until:
                return "fixed"
            case "shipped" if self.notes.protected_by:
                return "migrated"
            case "shipped" | "dismissed":
                return "kept on purpose" if finding.kept_until else "dismissed"
            case "open" if finding.risk and not self.notes.uncovered:
                return UNCONFIRMED if self.doubt else "accepted"
            case "open":
                return "to do"
        return "stuck" if finding.state == "stuck" else "in progress"

    @property
    def standing(self) -> str:
        """Its state, with all that qualifies it."""
        finding, notes = self.finding, self.notes
        risk = "its accepted risk misses a new use" if notes.uncovered else "risk accepted"
        parts = [
            finding.state,
            "queued" if finding.queued else "",
            UNCONFIRMED if self.outcome == UNCONFIRMED or (self.doubt and finding.is_change) else "",
            f"new data protected by {' and '.join(notes.protected_by)}" if self.outcome == "migrated" else "",
            f"old form kept until {finding.kept_until}" if finding.kept_until else "",
            risk if finding.risk else "",
        ]
        return ", ".join(filter(None, parts))

    @property
    def lateness(self) -> str:
        if self.outcome in ("fixed", "migrated", CHANGE):
            return ""
        if self.finding.priority == "broken-today":
            return "broken today"
        if self.finding.years_late is None:
            return "lifetime unknown"
        return "late" if self.finding.years_late > 0 else "in time"


@dataclass(frozen=True)
class Tally:
    total: int
    counts: dict[str, int]
    # Accepted risks, whatever their finding's state.
    risks: int
    # Ordinary changes, which are in none of the above.
    changes: dict[str, int]

    @classmethod
    def of(cls, rows: Collection[Row]) -> "Tally":
        listed = [row for row in rows if row.outcome != CHANGE]
        found = Counter(row.outcome for row in listed)
        ends = {"shipped": "shipped", "dismissed": "dropped"}
        changes = Counter(ends.get(row.finding.state, "open") for row in rows if row.outcome == CHANGE)
        return cls(
            total=len(listed),
            counts={name: found[name] for name in OUTCOMES},
            risks=sum(bool(row.risk) for row in listed),
            changes={name: changes[name] for name in ("open", "shipped", "dropped")},
        )


def rows_of(
    snapshot: FindingsSnapshot, readings: Mapping[str, HistoryStatus], seen: Mapping[str, Claims]
) -> dict[str, Row]:
    """By key. What is still open comes first, most urgent first, and ordinary changes come last.

    `seen` is what the database claimed before each reading began.
    """
    records = {name: Records(r.history) for name, r in readings.items() if r.trust == "verified"}
    rows: dict[str, Row] = {}
    for finding in snapshot.findings:
        signed = records.get(finding.repo)
        row = signed.row(finding, finding.id in snapshot.reopened) if signed else None
        # A reading that is older than the claim cannot contradict it.
        if row is None or (row.disagreements and claim(finding) not in seen.get(finding.repo, ())):
            doubt = NO_HISTORY if finding.state == "shipped" or finding.risk else ""
            row = Row(finding, finding.id, doubt=doubt, settled_ms=finding.changed_ms)
        elif row.finding.state == "shipped":
            row = replace(
                row,
                doubt=_unscanned(
                    row.finding, snapshot.scans.get(finding.repo), readings[finding.repo].history
                ),
            )
        if notes := snapshot.notes.get(finding.id):
            row = replace(row, notes=notes if row.finding.kept_until else replace(notes, protected_by=()))
        rows[finding.id] = (
            replace(row, in_ssh_settings=True) if finding.id in snapshot.in_ssh_settings else row
        )
    by_repo = snapshot.by_repo()
    for name, signed in records.items():
        rows |= {row.key: row for row in signed.strays(name, by_repo.get(name, []), rows)}
    return dict(
        sorted(rows.items(), key=lambda item: (item[1].outcome == CHANGE, item[1].outcome in SETTLED))
    )


def _unscanned(finding: Finding, scan: ScanSummary | None, history: History) -> str:
    """A signature shows that a fix shipped. Only a scan shows that it holds, and whether it kept anything."""
    if finding.is_change:
        return ""
    if scan is None or (finding.origin == "scan" and finding.present):
        return "its file has not been scanned since it shipped"
    if history.recoveries and scan.commit != history.head and scan.recovery != history.recoveries[-1].commit:
        return "commits bypassed the gate, and main has not been scanned since"
    return ""


class Records:
    """One verified history, by finding."""

    def __init__(self, history: History) -> None:
        self._ships = {ship.record.finding: ship for ship in history.ships}
        self._risks = {risk.record.finding: risk for risk in history.risks}
        self._accepted_ms = {r.record.finding: r.record.link.signed_ms for r in reversed(history.risks)}

    def row(self, finding: Finding, reopened: bool) -> Row:
        """`reopened` says that the scout has found it in main again since its last ship."""
        last, risk = self._ships.get(finding.id), self._risks.get(finding.id)
        ship = last if last and not last.reverted_by else None
        is_back = bool(ship and reopened and finding.ship == ship.commit and finding.state != "shipped")
        ship_dispute = "" if is_back else _ship_dispute(finding, last)
        disagreements = tuple(filter(None, [ship_dispute, _risk_dispute(finding, risk)]))
        true = _corrected(finding, ship, risk, is_back) if disagreements else finding
        return Row(true, finding.id, ship, risk, disagreements, settled_ms=self._settled_ms(true))

    def strays(self, repo: str, known: Sequence[Finding], taken: Collection[str]) -> Iterator[Row]:
        """Findings that Git has records of, and the database lacks or puts in another repository."""
        titles = {name: (r.record.title, r.record.link) for name, r in self._risks.items()}
        titles |= {name: (s.approval.review.title, s.record.link) for name, s in self._ships.items()}
        ours = {finding.id for finding in known}
        for name, (title, link) in titles.items():
            if name not in ours:
                finding = Finding(int(name[1:]), repo, "history", title, created_ms=link.signed_ms)
                lack = f"Git holds signed records of {name}, but the database has no such finding in {repo}."
                key = f"{finding.id}-{repo}" if finding.id in taken else finding.id
                yield replace(self.row(finding, reopened=False), key=key, disagreements=(lack,))

    def _settled_ms(self, finding: Finding) -> int:
        if finding.state == "shipped":
            return self._ships[finding.id].record.link.signed_ms
        return (
            self._accepted_ms[finding.id] if finding.state == "open" and finding.risk else finding.changed_ms
        )


def _ship_dispute(finding: Finding, last: Shipped | None) -> str:
    if finding.state != "shipped":
        if last is None or last.reverted_by:
            return ""
        return f"Git holds its ship {last.commit[:10]}, but the database says {finding.state}."
    if last is None:
        return "The database says shipped, but Git holds no ship of it."
    if last.reverted_by:
        return f"The database says shipped, but Git shows it reverted by {last.reverted_by[:10]}."
    if last.commit != finding.ship:
        return f"The database names another commit as its ship than Git, which holds {last.commit[:10]}."
    return ""


def _risk_dispute(finding: Finding, risk: Landed[Risk] | None) -> str:
    if risk is None:
        return "The database says that its risk was accepted, but Git has no record." if finding.risk else ""
    if not finding.risk:
        return f"Git holds its accepted risk {risk.commit[:10]}, but the database has none."
    if (finding.risk, finding.risk_review_on) != (risk.record.reason, risk.record.review_on):
        return f"The database's reason or review date differs from the signed risk {risk.commit[:10]}."
    return ""


def _corrected(finding: Finding, ship: Shipped | None, risk: Landed[Risk] | None, is_back: bool) -> Finding:
    # A sunset is a marker in the shipped code, so it goes with its ship. Only a scan can tell what is left.
    if finding.state == "shipped" and finding.kept_until and finding.ship != (ship and ship.commit):
        finding = replace(finding, kept_until="", present=True)
    if ship and not is_back:
        finding = replace(finding, state="shipped", ship=ship.commit, queued=0)
    elif finding.state == "shipped":
        finding = replace(finding, state="open", ship="")
    reason, review_on = (risk.record.reason, risk.record.review_on) if risk else ("", "")
    return replace(finding, risk=reason, risk_review_on=review_on)
