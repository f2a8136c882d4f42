"""Where the programme stands. Chat, `status`, the board and the report all count this way."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from sqlalchemy import Connection

from shiproom.chat.model import Person
from shiproom.config import Config
from shiproom.repo import public_url
from shiproom.state import findings, jobs, memos, outbox, rooms, spending
from shiproom.state.findings import Finding
from shiproom.state.jobs import Job
from shiproom.workflow.job_kinds import WORK

Outcome = Literal["to do", "in progress", "stuck", "fixed", "kept on purpose", "accepted", "dismissed"]

COVERAGE = {
    "not-assessed": "not assessed",
    "incomplete": "scanned in part",
    "clean": "scanned",
    "findings": "scanned",
}


def outcome(finding: Finding) -> Outcome:
    """Each finding has exactly one. Neither a risk nor old cryptography that was kept counts as a fix."""
    if finding.state in ("shipped", "dismissed") and finding.kept_until:
        return "kept on purpose"
    if finding.state == "shipped":
        return "fixed"
    if finding.state == "open":
        return "accepted" if finding.risk else "to do"
    if finding.state == "dismissed":
        return "dismissed"
    return "stuck" if finding.state == "stuck" else "in progress"


def standing(finding: Finding) -> str:
    notes = [
        "queued" if finding.queued else "",
        f"old form kept until {finding.kept_until}" if finding.kept_until else "",
        "risk accepted" if finding.risk else "",
    ]
    return ", ".join(filter(None, [finding.state, *notes]))


@dataclass(frozen=True)
class Tally:
    total: int
    counts: dict[Outcome, int]
    # Accepted risks, whatever their finding's state.
    risks: int

    @classmethod
    def of(cls, listed: Sequence[Finding]) -> "Tally":
        found = Counter(map(outcome, listed))
        order: tuple[Outcome, ...] = (
            "to do", "in progress", "stuck", "fixed", "kept on purpose", "accepted", "dismissed",
        )  # fmt: skip
        return cls(len(listed), {name: found[name] for name in order}, sum(bool(f.risk) for f in listed))


@dataclass(frozen=True, slots=True)
class Wait:
    finding: Finding
    # A person's name or an agent's role. Empty means nobody, which the watchdog reports.
    who: str
    is_person: bool
    what: str
    job: Job | None = None


def waits(listed: Iterable[Finding], pending: Iterable[Job], lead: str) -> list[Wait]:
    working = {job.finding: job for job in pending if job.kind in WORK}
    found = (_wait(finding, working.get(finding.id), lead) for finding in listed)
    return [wait for wait in found if wait]


def _wait(finding: Finding, job: Job | None, lead: str) -> Wait | None:
    if job:
        doing = f"{job.kind} is put off: {job.note}" if job.note else f"{job.kind} is under way"
        return Wait(finding, job.payload.get("agent") or WORK[job.kind], False, doing, job)
    match finding.state:
        case "asking" if finding.room_id:
            what = "a fix by hand, since no recipe fits" if finding.resume else "answers, then go"
            return Wait(finding, finding.engineer or lead, True, what)
        case "approved":
            return Wait(finding, lead, True, "the order to ship")
        case "stuck" if finding.queued:
            return Wait(finding, "scout", False, "a free place")
        case "stuck":
            return Wait(finding, finding.helper, True, finding.reason)
        case "asking" | "fixing" | "in-review":
            return Wait(finding, "", False, "no job is working on it")
    return None


def deputy(db: Connection, time_ms: int) -> Person | None:
    memo = memos.DEPUTY.get(db)
    return Person(memo.id, memo.name) if memo and time_ms < memo.until_ms else None


def read_status(db: Connection, config: Config) -> dict[str, Any]:
    listed = findings.ranked(db)
    names = {subject: room.name for subject, room in rooms.every(db).items()}
    scans, problems = memos.LAST_SCAN.every(db), memos.REPO_PROBLEM.every(db)
    standing_in = deputy(db, int(time.time() * 1000))
    return {
        "format": 1,
        "lead": config.lead,
        "deputy": standing_in.name if standing_in else None,
        "chat": config.chat.url,
        "paused": memos.PAUSED_BY.get(db),
        "posts_waiting": outbox.count_waiting(db),
        "repos": [
            {
                "name": name,
                "url": public_url(repo.url),
                "branch": repo.branch,
                "pin": repo.pin or None,
                "gate": repo.gate,
                "engineer": repo.engineer or None,
                "scan": coverage(scans.get(name)),
                "problem": problems.get(name),
            }
            for name, repo in config.repos.items()
        ],
        "counts": Tally.of(listed).counts,
        "findings": [_finding(finding, names.get(finding.id)) for finding in listed],
        "waits": [
            {"finding": wait.finding.id, "who": wait.who or None, "what": wait.what}
            for wait in waits(listed, jobs.pending(db), config.lead)
        ],
        "spent": [asdict(spent) for spent in spending.by_agent(db)],
    }


def coverage(scan: memos.ScanSummary | None) -> str:
    if scan is None:
        return "not scanned"
    gaps = f" ({scan.gaps} files not fully assessed)" if scan.gaps and scan.read else ""
    return COVERAGE[scan.verdict] + gaps


def _finding(finding: Finding, room: str | None) -> dict[str, Any]:
    risk = {"reason": finding.risk, "review_on": finding.risk_review_on} if finding.risk else None
    return {
        "id": finding.id,
        "repo": finding.repo,
        "title": finding.title,
        "path": finding.path,
        "family": finding.family,
        "priority": finding.priority or None,
        "years_late": finding.years_late,
        "lifetime": finding.lifetime or "unknown",
        "state": finding.state,
        "standing": standing(finding),
        "outcome": outcome(finding),
        "reason": finding.reason or None,
        "room": room,
        "candidate": finding.candidate or None,
        "ship": finding.ship or None,
        "kept_until": finding.kept_until or None,
        "risk": risk,
    }
