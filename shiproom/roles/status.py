"""The workspace at a glance, as `shiproom status --json` gives it."""

import time
from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection

from shiproom.config import Config
from shiproom.repo import public_url
from shiproom.roles.overview import Tally, deputy, outcome, standing, waits
from shiproom.state import findings, jobs, memos, outbox, rooms, spending
from shiproom.state.findings import Finding

COVERAGE = {
    "not-assessed": "not assessed",
    "incomplete": "scanned in part",
    "clean": "scanned",
    "findings": "scanned",
}


def read_status(db: Connection, config: Config) -> dict[str, Any]:
    listed = findings.ranked(db)
    names = {subject: room.name for subject, room in rooms.every(db).items()}
    scans, problems = memos.under(db, "scan:"), memos.under(db, "repo-problem:")
    standing_in = deputy(db, int(time.time() * 1000))
    return {
        "format": 1,
        "lead": config.lead,
        "deputy": standing_in.name if standing_in else None,
        "chat": config.mattermost.url if config.mattermost else "local",
        "paused": memos.get(db, "paused"),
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


def coverage(scan: dict[str, Any] | None) -> str:
    if scan is None:
        return "not scanned"
    gaps = f" ({scan['gaps']} files not fully assessed)" if scan["gaps"] and scan["read"] else ""
    return COVERAGE[scan["verdict"]] + gaps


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
