"""The tool that only an advisor has. It is bound to one repository, so it cannot show another's findings."""

from collections.abc import Iterator

from pydantic import Field
from sqlalchemy import Connection

from shiproom.llm.tools.base import Tool, ToolContext
from shiproom.llm.tools.worktree import ToolError
from shiproom.state import constraints, findings
from shiproom.state.database import Database
from shiproom.state.findings import Finding
from shiproom.workflow.progress import standing

MOST_USES = 200


def finding_reader(database: Database, repo: str) -> type[Tool]:
    class ReadFinding(Tool):
        """Read one finding of this repository: where it stands, its uses, and what people require of it."""

        called = "read_finding"
        id: str = Field(description="Such as F1")

        def run(self, context: ToolContext) -> str:
            with database.reading() as db:
                finding = findings.get(db, self.id.strip().upper())
                if finding is None or finding.repo != repo:
                    raise ToolError(f"{repo} has no such finding.")
                return context.trail.admit_text(finding.id, "\n".join(_describe(db, finding)))

    return ReadFinding


def headline(finding: Finding) -> str:
    return f"{finding.id} [{standing(finding)}] {finding.title}"


def _describe(db: Connection, finding: Finding) -> Iterator[str]:
    yield headline(finding)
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
