"""A dismissal or an accepted risk covers the uses that the lead saw, and no later ones.

What the lead saw is the commit that had last been scanned. That commit is scanned again when it matters,
so the decision outlives a change of the scanner, and a lost database.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from hashlib import sha256
from typing import Literal

from sqlalchemy import Connection

from shiproom import scanner
from shiproom.state import events, findings, memos
from shiproom.state.findings import Finding
from shiproom.verify.history import History

DecisionKind = Literal["dismissal", "risk"]


@dataclass(frozen=True)
class Decision:
    finding: Finding
    kind: DecisionKind
    # The finding as it was last scanned, unless only Git knows of it.
    stored: scanner.ScanFinding | None
    commit: str
    day: date


def forget(db: Connection, finding: Finding, kind: DecisionKind) -> None:
    """A new decision replaces the last one of its kind."""
    memos.SEEN_USES.put(db, None, f"{finding.id}:{kind}")


def remember(db: Connection, decision: Decision, seen: Sequence[scanner.Use]) -> None:
    memos.SEEN_USES.put(db, [_key(use) for use in seen], f"{decision.finding.id}:{decision.kind}")


def uncovered(
    db: Connection,
    finding: Finding,
    kind: DecisionKind,
    before: scanner.ScanFinding,
    now: scanner.ScanFinding,
    report: scanner.ScanReport,
) -> tuple[str, ...]:
    """Where the uses stand that the lead did not see."""
    seen, uses = memos.SEEN_USES.get(db, f"{finding.id}:{kind}"), open_uses(now, report)
    if seen is None:
        # The lead decided during this scan, and so saw `before`. The next scan compares the callers too.
        seen, uses = [_key(use) for use in open_uses(before)], open_uses(now)
    left, places = Counter(seen), []
    for use in uses:
        left[_key(use)] -= 1
        if left[_key(use)] < 0:
            places.append(f"{use.path}:{use.line}".encode(errors="replace").decode())
    return tuple(dict.fromkeys(places))


def open_uses(found: scanner.ScanFinding, report: scanner.ScanReport | None = None) -> list[scanner.Use]:
    """With a report, the calls of its wrappers count too: a new caller may pass a password."""
    calls = [use for use in report.uses if use.via and use.finding == found.fingerprint] if report else []
    uses = dict.fromkeys((*found.uses, *calls))
    return [use for use in uses if use.status in scanner.OPEN and use.api != scanner.CHOSEN]


def unsettled(db: Connection, repo: str, history: History) -> Iterator[Decision]:
    """The decisions whose uses have not been looked up yet."""
    settled, risks = memos.SEEN_USES.every(db), {risk.record.finding: risk for risk in history.risks}
    for finding in findings.ranked(db, repo=repo):
        if finding.origin not in ("scan", "history") or finding.is_change:
            continue
        if finding.dismissed_by_lead and f"{finding.id}:dismissal" not in settled:
            yield _decision(
                db, finding, "dismissal", events.scan_before(db, repo, finding.id, cause="dismiss")
            )
        if finding.risk and f"{finding.id}:risk" not in settled:
            signed = risks.get(finding.id)
            which = {"commit": signed.commit} if signed else {}
            seen = events.scan_before(db, repo, finding.id, "risk.accepted", **which)
            if signed and not seen:
                # Only Git remembers it. A risk's own commit changes no code.
                seen = signed.commit, signed.record.link.signed_ms
            yield _decision(db, finding, "risk", seen)


def look_up(
    decisions: Sequence[Decision], scan: Callable[[str, date], scanner.ScanReport | None]
) -> Iterator[tuple[Decision, scanner.ScanFinding | None, list[scanner.Use]]]:
    """Each decision, with the finding and uses that the lead saw. `scan` gives `None` for a lost commit."""
    by_commit = defaultdict(list)
    for decision in decisions:
        by_commit[decision.commit, decision.day].append(decision)
    for (commit, day), group in by_commit.items():
        report = scan(commit, day) if commit else None
        then = (*report.findings, *report.kept) if report else ()
        for decision in group:
            if report is None:
                seen = decision.stored
            elif decision.stored:
                seen = scanner.match_findings({0: decision.stored}, then).get(0)
            else:
                seen = named_by(decision.finding.title, then)
            yield decision, seen, open_uses(seen, report) if seen else []


def title_of(found: scanner.ScanFinding) -> str:
    return f"{found.title} in {found.path}".encode(errors="replace").decode()


def named_by(title: str, listed: Sequence[scanner.ScanFinding]) -> scanner.ScanFinding | None:
    """Signed records know a finding by its title alone. Its wording can change once every use is marked."""
    what, _, path = title.partition(" in ")
    same = (found for found in listed if title_of(found) == title)
    kept = (f for f in listed if f.status in scanner.KEPT and f.path == path and f.family in what.split())
    return next(same, None) or next(kept, None)


def _decision(db: Connection, finding: Finding, kind: DecisionKind, seen: tuple[str, int] | None) -> Decision:
    detail, (commit, time_ms) = findings.detail(db, finding), seen or ("", 0)
    stored = scanner.ScanFinding.from_json(detail) if detail else None
    return Decision(finding, kind, stored, commit, datetime.fromtimestamp(time_ms / 1000, UTC).date())


def _key(use: scanner.Use) -> str:
    """The same call in the same function, wherever its file or its line has moved."""
    return sha256(ascii((use.scope, use.algorithm, "".join(use.snippet.split()))).encode()).hexdigest()[:16]
