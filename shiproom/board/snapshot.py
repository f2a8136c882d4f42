"""What the workspace's own files say, read in one go. Equal books make equal pages."""

import time
from collections import defaultdict
from dataclasses import dataclass

from shiproom.board.rows import Claims, claim
from shiproom.config import Config, Workspace
from shiproom.state import events, findings, jobs, memos, rooms, spending, workers
from shiproom.state.database import Database
from shiproom.state.findings import Finding
from shiproom.workflow.progress import deputy

MINUTE_MS = 60_000


@dataclass(frozen=True)
class Snapshot:
    config: Config
    # The start of the present minute.
    now_ms: int
    findings: list[Finding]
    # Findings that came back after their last ship.
    reopened: frozenset[str]
    jobs: list[jobs.Job]
    rooms: dict[str, rooms.OurRoom]
    scans: dict[str, memos.ScanSummary]
    scan_problems: dict[str, str]
    spent: list[spending.Spent]
    paused_by: str
    deputy: str
    served: bool

    def by_repo(self) -> dict[str, list[Finding]]:
        grouped = defaultdict(list)
        for finding in self.findings:
            grouped[finding.repo].append(finding)
        return grouped

    def claims(self) -> dict[str, Claims]:
        return {repo: frozenset(map(claim, listed)) for repo, listed in self.by_repo().items()}


def read_books(workspace: Workspace, database: Database) -> Snapshot:
    config, now_ms = workspace.load(), int(time.time() * 1000)
    with database.reading() as db:
        listed, causes = findings.ranked(db), events.last_cause(db, "ship", "reopen")
        standing_in = deputy(db, now_ms)
        silences = workers.silences(db).values()
        return Snapshot(
            config=config,
            now_ms=now_ms - now_ms % MINUTE_MS,
            findings=listed,
            reopened=frozenset(finding for finding, cause in causes.items() if cause == "reopen"),
            jobs=jobs.pending(db),
            rooms=rooms.every(db),
            scans=memos.LAST_SCAN.every(db),
            scan_problems=memos.REPO_PROBLEM.every(db),
            spent=spending.by_agent(db),
            paused_by=memos.PAUSED_BY.get(db) or "",
            deputy=standing_in.name if standing_in else "",
            served=any(seconds < config.limits.worker_silence_seconds for seconds in silences),
        )
