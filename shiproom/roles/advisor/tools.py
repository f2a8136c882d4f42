"""The tool that only an advisor has. It is bound to one repository, so it cannot show another's findings."""

from collections.abc import Iterator

from pydantic import Field
from sqlalchemy import Connection

from shiproom.llm.tools.base import Tool, ToolContext
from shiproom.llm.tools.worktree import ToolError
from shiproom.roles.scout.inventory import last_known_rows
from shiproom.state import constraints, findings
from shiproom.workflow.context import Context
from shiproom.workflow.outcomes import Row

MOST_USES = 200


def finding_reader(workbench: Context, repo: str) -> type[Tool]:
    class ReadFinding(Tool):
        """Read one finding of this repository: where it stands, its uses, and what people require of it."""

        called = "read_finding"
        id: str = Field(description="Such as F1")

        def run(self, context: ToolContext) -> str:
            with workbench.database.reading() as db:
                rows = last_known_rows(workbench, db, repo)
                row = next((row for row in rows if row.key == self.id.strip().upper()), None)
                if row is None or findings.get(db, row.key) is None:
                    raise ToolError(f"{repo} has no such finding.")
                return context.trail.admit_text(row.key, "\n".join(_describe(db, row)))

    return ReadFinding


def headline(row: Row) -> str:
    return f"{row.finding.id} [{row.standing}] {row.finding.title}"


def _describe(db: Connection, row: Row) -> Iterator[str]:
    finding = row.finding
    yield headline(row)
    facts = {
        "Priority": finding.priority,
        "Data lifetime": finding.lifetime or "unknown",
        "Why it stands so": finding.reason,
        "Accepted risk": finding.risk,
    }
    yield from (f"{name}: {value}" for name, value in facts.items() if value)
    uses = findings.detail(db, finding).get("uses", [])
    yield f"Uses: {len(uses)}"
    yield from (f"- {use['path']}:{use['line']} {use['algorithm']}" for use in uses[:MOST_USES])
    yield from (f"Constraint {told.id}: {told.in_full}" for told in constraints.active(db, finding.id))
