"""Stage 3: suspicions. A hunter sees one selection, has no tools, and cannot say more than `candidate`."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from shiproom.contracts.messages import digest
from shiproom.llm.evidence import Citation, quote_problems
from shiproom.llm.session import ModelSession
from shiproom.llm.tools.base import Function, Prose, Strict
from shiproom.roles.scout.audit.rules import RuleFile
from shiproom.roles.scout.audit.selection import Selection
from shiproom.roles.scout.audit.workers import AuditWorkers


class Suspicion(Strict):
    status: Literal["candidate"]
    title: Annotated[Prose, Field(max_length=120, description="At most 120 characters")]
    claim: Prose = Field(description="Who can do what, by which path through the code")
    evidence: list[Citation] = Field(min_length=1, max_length=10, description="The line at fault comes first")
    checks: list[Prose] = Field(min_length=1, max_length=10, description="What would prove or disprove it")

    def id_under(self, rule: str) -> str:
        """From the code and not the wording, so that a later audit finds the same candidate again."""
        first = self.evidence[0]
        return f"{rule}.{digest(ascii([first.path, first.snippet.split()]))[:10]}"


class Suspicions(Function):
    """Hand in your suspicions. An empty list says that the selection gives no ground for any."""

    called = "submit_candidates"
    candidates: list[Suspicion] = Field(max_length=10)


def hunt(crew: AuditWorkers, rule: RuleFile, selection: Selection) -> Suspicions:
    job = crew.hire("hunt", rule.id, ())
    return job.think(
        [Suspicions],
        lambda result: list(_problems(job, rule, selection, result)),
        rule=rule,
        excerpts=selection.excerpts,
    )


def _problems(job: ModelSession, rule: RuleFile, selection: Selection, result: Suspicions) -> Iterator[str]:
    if len({candidate.id_under(rule.id) for candidate in result.candidates}) < len(result.candidates):
        yield "two candidates start from the same line. Merge them"
    for line in (line for candidate in result.candidates for line in candidate.evidence):
        last = line.line + line.snippet.strip().count("\n")
        if any(e.holds(line.path, line.line) and e.holds(line.path, last) for e in selection.excerpts):
            yield from quote_problems(job, [line.at(job.worktree.commit)])
        else:
            yield f"{line.path}:{line.line} is not in your selection"
