"""The ranked list of findings: as a reply, and as the pinned document that only the scout changes."""

from dataclasses import dataclass

from shiproom.chat.model import Attachment
from shiproom.state import findings, rooms
from shiproom.state.findings import Finding
from shiproom.templates.template import INTAKE
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.context import Context
from shiproom.workflow.places import start_queued
from shiproom.workflow.progress import Tally, standing

ROWS_IN_A_POST = 20


@dataclass(frozen=True)
class InventoryTable:
    rows: list[Finding]
    left_out: int
    tally: Tally
    several_repos: bool
    # Every finding, when the post cannot hold them all.
    file: Attachment | None

    @classmethod
    def of(cls, context: Context, listed: list[Finding], *, with_file: bool = True) -> "InventoryTable":
        ordered = sorted(listed, key=lambda finding: finding.state in ("shipped", "dismissed"))
        left_out = max(len(ordered) - ROWS_IN_A_POST, 0)
        file = Attachment("inventory.txt", _as_text(ordered)) if left_out and with_file else None
        return cls(ordered[:ROWS_IN_A_POST], left_out, Tally.of(listed), len(context.config.repos) > 1, file)


def _as_text(listed: list[Finding]) -> str:
    lines = (f"{f.id:<6} {standing(f):<12} {f.repo}: {f.title}" for f in listed)
    return "\n".join(" ".join(line.splitlines()) for line in lines) + "\n"


def refresh(attempt: JobAttempt) -> None:
    """Follows every change to a finding, so it is also where a freed place is filled."""
    context = attempt.context
    with attempt.transaction() as tx:
        start_queued(tx)
    with context.database.reading() as db:
        table = InventoryTable.of(context, findings.ranked(db), with_file=False)
    document = context.template.inventory
    text = context.messages.render("scout.inventory", table=table, document=document)
    with attempt.final_transaction() as tx:
        if rooms.write_document(tx.db, INTAKE, document.name, attempt.agent, text):
            tx.send("pin", attempt.agent, tx.intake, text=text, slot=f"document:{INTAKE}:{document.name}")
