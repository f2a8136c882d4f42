"""Where the programme stands: who is awaited, and all that `status` prints."""

import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection

from shiproom.chat.model import Person
from shiproom.config import Workspace
from shiproom.repo import public_url
from shiproom.state import jobs, memos, outbox, rooms, spending
from shiproom.state.database import Database
from shiproom.state.findings import Finding
from shiproom.state.jobs import Job
from shiproom.workflow.campaigns import by_git, under_way
from shiproom.workflow.endpoints import endpoints_of
from shiproom.workflow.history_cache import present_readings
from shiproom.workflow.job_kinds import WORK
from shiproom.workflow.outcomes import FindingsSnapshot, Row, Tally, rows_of

COVERAGE = {
    "not-assessed": "not assessed",
    "incomplete": "scanned in part",
    "clean": "scanned",
    "findings": "scanned",
}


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
        case "asking" if finding.room_id or finding.campaign:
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


def deputy(db: Connection, lead_id: str, time_ms: int) -> Person | None:
    memo = memos.DEPUTY.get(db)
    if memo and memo.stands_in_for(lead_id) and time_ms < memo.until_ms:
        return Person(memo.id, memo.name)
    return None


def read_status(workspace: Workspace, database: Database) -> dict[str, Any]:
    config = workspace.load()
    with database.reading() as db:
        claims = FindingsSnapshot.read(db).claims()
    readings = present_readings(workspace, config, claims, config.repos)
    with database.reading() as db:
        snapshot, opened, pending = FindingsSnapshot.read(db), rooms.every(db), jobs.pending(db)
        problems, paused_by = memos.REPO_PROBLEM.every(db), memos.PAUSED_BY.get(db)
        posts_waiting, spent = outbox.count_waiting(db), spending.by_agent(db)
        endpoints = endpoints_of(config, memos.ENDPOINT.every(db))
        standing_in, running = deputy(db, config.lead_id, int(time.time() * 1000)), under_way(db)
    rows, stored = rows_of(snapshot, readings, claims), {finding.id: finding for finding in snapshot.findings}
    tally = Tally.of(rows.values())
    # Programs rely on the database's order, which is by urgency alone.
    ordered = [rows[key] for key in (*stored, *(key for key in rows if key not in stored))]
    return {
        "format": 1,
        "lead": config.lead,
        "deputy": standing_in.name if standing_in else None,
        "chat": config.chat.url,
        "paused": paused_by,
        "posts_waiting": posts_waiting,
        "repos": [
            {
                "name": name,
                "url": public_url(repo.url),
                "branch": repo.branch,
                "pin": repo.pin or None,
                "gate": readings[name].gate.state,
                "history": readings[name].trust,
                "caveat": readings[name].caveat or None,
                "engineer": repo.engineer or None,
                "scan": coverage(snapshot.scans.get(name)),
                "problem": problems.get(name),
                "endpoints": [each.to_json() for each in endpoints if each.repo == name],
            }
            for name, repo in config.repos.items()
        ],
        "counts": tally.counts,
        "changes": tally.changes,
        "findings": [_finding(row, stored.get(row.key, row.finding), opened.get(row.key)) for row in ordered],
        "waits": [
            {"finding": wait.finding.id, "who": wait.who or None, "what": wait.what}
            for wait in waits((row.finding for row in ordered), pending, config.lead)
        ],
        "campaigns": [
            {
                "number": each.campaign.number,
                "title": each.campaign.title,
                "room": room.name if (room := opened.get(each.campaign.subject)) else None,
                "counts": each.counts,
            }
            for each in by_git(running, rows)
        ],
        "spent": [asdict(each) for each in spent],
    }


def coverage(scan: memos.ScanSummary | None) -> str:
    if scan is None:
        return "not scanned"
    gaps = f" ({scan.gaps} file{'s' * (scan.gaps > 1)} not fully assessed)" if scan.gaps and scan.read else ""
    return COVERAGE[scan.verdict] + gaps


def _finding(row: Row, stored: Finding, room: rooms.OurRoom | None) -> dict[str, Any]:
    """`state` stays the database's, since that decides which commands apply."""
    finding = row.finding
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
        "state": stored.state,
        "standing": row.standing,
        "outcome": row.outcome,
        "protected_by": list(row.notes.protected_by),
        "uncovered": list(row.notes.uncovered),
        "disagreements": list(row.disagreements),
        "reason": finding.reason or None,
        "room": room.name if room else None,
        "campaign": finding.campaign or None,
        "candidate": finding.candidate or None,
        "ship": finding.ship or None,
        "kept_until": finding.kept_until or None,
        "risk": risk,
    }
