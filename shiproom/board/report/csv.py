"""The findings as a CSV in which no cell can become a formula."""

import csv
import re
from collections.abc import Callable
from pathlib import Path

from shiproom.board.pages import moment, visible
from shiproom.board.programme import Programme
from shiproom.verify.records import ordered_by
from shiproom.workflow.outcomes import Row

# A spreadsheet that is set to split at semicolons starts a cell after each one.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@＝＋－＠])""")

COLUMNS: dict[str, Callable[[Row], str | float | None]] = {
    "id": lambda row: row.finding.id,
    "repository": lambda row: row.finding.repo,
    "title": lambda row: row.finding.title,
    "path": lambda row: row.finding.path,
    "family": lambda row: row.finding.family,
    "priority": lambda row: row.finding.priority,
    "years_late": lambda row: row.finding.years_late,
    "lifetime": lambda row: row.finding.lifetime or "unknown",
    "state": lambda row: row.finding.state,
    "outcome": lambda row: row.outcome,
    "found_utc": lambda row: moment(row.finding.created_ms),
    "kept_until": lambda row: row.finding.kept_until,
    "reason": lambda row: row.finding.reason,
    "dismissed_by": lambda row: row.finding.helper.lstrip("@") if row.finding.state == "dismissed" else "",
    "ship_commit": lambda row: row.ship.commit if row.ship else "",
    "shipped_utc": lambda row: moment(row.ship.record.link.signed_ms) if row.ship else "",
    "written_by": lambda row: row.ship.approval.review.author if row.ship else "",
    "approved_by": lambda row: row.ship.approval.reviewer if row.ship else "",
    "ordered_by": lambda row: ordered_by(row.ship.record.order) if row.ship else "",
    "risk_commit": lambda row: row.risk.commit if row.risk else "",
    "risk_reason": lambda row: row.risk.record.reason if row.risk else "",
    "risk_review_on": lambda row: row.risk.record.review_on if row.risk else "",
    "risk_accepted_by": lambda row: ordered_by(row.risk.record.order) if row.risk else "",
    "disagreement": lambda row: " ".join(row.disagreements),
}
# After `history`, so that the earlier columns keep their places.
LATER_COLUMNS: dict[str, Callable[[Row], str]] = {
    "protected_by": lambda row: ", ".join(row.notes.protected_by),
    "not_covered_by_risk": lambda row: ", ".join(row.notes.uncovered),
}


def cell(value: str | float | None) -> str | float | None:
    return _FORMULA.sub(r"\1'", visible(" ".join(value.split()))) if isinstance(value, str) else value


def write_sheet(programme: Programme, file: Path) -> None:
    # Without a byte-order mark, Excel reads UTF-8 as its local code page.
    with file.open("w", encoding="utf-8-sig", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow([*COLUMNS, "history", *LATER_COLUMNS])
        for row in sorted(programme.rows.values(), key=lambda row: row.finding.number):
            values = [value(row) for value in COLUMNS.values()]
            values += [programme.reading(row.finding.repo).trust, *(v(row) for v in LATER_COLUMNS.values())]
            writer.writerow(map(cell, values))
