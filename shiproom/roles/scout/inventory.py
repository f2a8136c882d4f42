"""The ranked list of findings: as a reply, and as the pinned document that only the scout changes."""

from dataclasses import dataclass

from shiproom.chat.model import Attachment
from shiproom.roles.bench import Bench
from shiproom.roles.overview import Tally, standing
from shiproom.roles.run import Run
from shiproom.roles.scout.starting import start_queued
from shiproom.state import findings, rooms
from shiproom.state.findings import Finding
from shiproom.templates.workbench import INTAKE

ROWS_IN_A_POST = 20


@dataclass(frozen=True)
class Table:
    rows: list[Finding]
    left_out: int
    tally: Tally
    several_repos: bool
    # Every finding, when the post cannot hold them all.
    file: Attachment | None

    @classmethod
    def of(cls, bench: Bench, listed: list[Finding], *, with_file: bool = True) -> "Table":
        ordered = sorted(listed, key=lambda finding: finding.state in ("shipped", "dismissed"))
        left_out = max(len(ordered) - ROWS_IN_A_POST, 0)
        file = Attachment("inventory.txt", _as_text(ordered)) if left_out and with_file else None
        return cls(ordered[:ROWS_IN_A_POST], left_out, Tally.of(listed), len(bench.config.repos) > 1, file)


def _as_text(listed: list[Finding]) -> str:
    lines = (f"{f.id:<6} {standing(f):<12} {f.repo}: {f.title}" for f in listed)
    return "\n".join(" ".join(line.splitlines()) for line in lines) + "\n"


def refresh(run: Run) -> None:
    """Follows every change to a finding, so it is also where a freed place is filled."""
    bench = run.bench
    with run.meanwhile() as turn:
        start_queued(turn)
    with bench.database.reading() as db:
        table = Table.of(bench, findings.ranked(db), with_file=False)
    document = bench.workbench.inventory
    text = bench.messages.render("scout.inventory", table=table, document=document)
    with run.finishing() as turn:
        if rooms.write_document(turn.db, INTAKE, document.name, run.agent, text):
            turn.send("pin", run.agent, turn.intake, text=text, slot=f"document:{INTAKE}:{document.name}")
