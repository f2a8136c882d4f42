"""The ranked list of findings: as a reply, and as the pinned document that only the scout changes."""

from dataclasses import dataclass

from sqlalchemy import Connection

from shiproom.chat.model import Attachment
from shiproom.roles.scout.campaigns.follow import follow_campaigns
from shiproom.state import rooms
from shiproom.state.findings import Finding
from shiproom.templates.template import INTAKE
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.campaigns import CampaignProposal, is_to_start, proposals, repos_with_a_model
from shiproom.workflow.context import Context
from shiproom.workflow.history_cache import last_reading
from shiproom.workflow.outcomes import CHANGE, FindingsSnapshot, Row, Tally, rows_of
from shiproom.workflow.work_limit import start_queued

ROWS_IN_A_POST = 20


@dataclass(frozen=True)
class InventoryTable:
    rows: list[Row]
    left_out: int
    tally: Tally
    several_repos: bool
    # Every finding, when the post cannot hold them all.
    file: Attachment | None
    most_urgent: Finding | None
    proposals: list[CampaignProposal]

    @classmethod
    def of(cls, context: Context, rows: list[Row], *, with_file: bool = True) -> "InventoryTable":
        listed = [row for row in rows if row.outcome != CHANGE]
        left_out = max(len(listed) - ROWS_IN_A_POST, 0)
        return cls(
            rows=listed[:ROWS_IN_A_POST],
            left_out=left_out,
            tally=Tally.of(rows),
            several_repos=len(context.config.repos) > 1,
            file=Attachment("inventory.txt", _as_text(listed)) if left_out and with_file else None,
            most_urgent=next((row.finding for row in listed if is_to_start(row)), None),
            proposals=proposals(listed, repos_with_a_model(context.config, context.template)),
        )


def last_known_rows(context: Context, db: Connection, *repos: str) -> list[Row]:
    """By what the repositories last answered, which every scan brings up to date. None named means all."""
    config = context.config
    readings = {name: last_reading(context.workspace, config, name) for name in repos or config.repos}
    rows = rows_of(FindingsSnapshot.read(db), readings, {}).values()
    return [row for row in rows if not repos or row.finding.repo in repos]


def _as_text(listed: list[Row]) -> str:
    lines = (f"{r.finding.id:<6} {r.standing:<12} {r.finding.repo}: {r.finding.title}" for r in listed)
    return "\n".join(" ".join(line.splitlines()) for line in lines) + "\n"


def refresh(attempt: JobAttempt) -> None:
    """Follows every change to a finding, so it also fills a freed place and moves the campaigns on."""
    context = attempt.context
    with attempt.transaction() as tx:
        start_queued(tx)
        follow_campaigns(tx)
    with context.database.reading() as db:
        table = InventoryTable.of(context, last_known_rows(context, db), with_file=False)
    document = context.template.inventory
    text = context.messages.render("scout.inventory", table=table, document=document)
    with attempt.final_transaction() as tx:
        if rooms.write_document(tx.db, INTAKE, document.name, attempt.agent, text):
            tx.send("pin", attempt.agent, tx.intake, text=text, slot=f"document:{INTAKE}:{document.name}")
