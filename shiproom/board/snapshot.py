"""What the workspace's own files say, read in one go. Equal snapshots make equal pages."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection

from shiproom.board.advice import Accounts, AdviceLink, accounts_of
from shiproom.config import Config, Workspace
from shiproom.state import campaigns, jobs, memos, rooms, spending, workers
from shiproom.state.campaigns import Campaign
from shiproom.state.database import Database
from shiproom.templates.reader import template_of
from shiproom.templates.template import Template
from shiproom.workflow.campaigns import repos_with_a_model
from shiproom.workflow.endpoints import Endpoint, endpoints_of
from shiproom.workflow.outcomes import FindingsSnapshot
from shiproom.workflow.progress import deputy

MINUTE_MS = 60_000


@dataclass(frozen=True)
class Snapshot(FindingsSnapshot):
    config: Config
    # The start of the present minute.
    now_ms: int
    jobs: list[jobs.Job]
    rooms: dict[str, rooms.OurRoom]
    scan_problems: dict[str, str]
    endpoints: list[Endpoint]
    spent: list[spending.Spent]
    paused_by: str
    deputy: str
    served: bool
    accounts: Accounts
    campaigns: list[Campaign]
    repos_with_a_model: frozenset[str]
    # By finding: its pull request, while that is open.
    pulls: dict[str, AdviceLink]


def read_snapshot(workspace: Workspace, database: Database) -> Snapshot:
    config, now_ms = workspace.load(), int(time.time() * 1000)
    template = template_of(workspace, config)
    with database.reading() as db:
        standing_in = deputy(db, config.lead_id, now_ms)
        silences = workers.silences(db).values()
        return Snapshot(
            **vars(FindingsSnapshot.read(db)),
            config=config,
            now_ms=now_ms - now_ms % MINUTE_MS,
            jobs=jobs.pending(db),
            rooms=rooms.every(db),
            scan_problems=memos.REPO_PROBLEM.every(db),
            endpoints=endpoints_of(config, memos.ENDPOINT.every(db)),
            spent=spending.by_agent(db),
            paused_by=memos.PAUSED_BY.get(db) or "",
            deputy=standing_in.name if standing_in else "",
            served=any(seconds < config.limits.worker_silence_seconds for seconds in silences),
            accounts=_accounts(template, config),
            repos_with_a_model=repos_with_a_model(config, template),
            campaigns=campaigns.every(db),
            pulls=_pulls(db),
        )


def _accounts(template: Template, config: Config) -> Accounts:
    if not config.mattermost:
        return accounts_of(template, "")
    named = accounts_of(template, config.mattermost.prefix)
    return tuple((role, name.lower()) for role, name in named)


def _pulls(db: Connection) -> dict[str, AdviceLink]:
    return {
        record.finding: AdviceLink(f"pull request {number}", record.url)
        for records in memos.PULLS.every(db).values()
        for number, record in records.items()
    }
