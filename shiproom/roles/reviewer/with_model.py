"""The reviewer's job. It sees the change, and nothing that its author said about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from pydantic import Field

from shiproom.contracts import Evidence, Quote
from shiproom.guard import mask
from shiproom.llm.brief import Brief, SessionSummary
from shiproom.llm.evidence import Citation, Covered, coverage_of, coverage_problems, quote_problems
from shiproom.llm.orientation import environment
from shiproom.llm.providers import ModelHooks
from shiproom.llm.session import ModelSession
from shiproom.llm.tools.base import Function, Prose
from shiproom.llm.tools.commands import RunCommand
from shiproom.llm.tools.diff import shown_diff
from shiproom.llm.tools.packages import PACKAGES
from shiproom.llm.tools.reading import READING
from shiproom.llm.tools.running import RunTests, Scan


class ReviewedLine(Citation):
    removed: bool = Field(default=False, description="True for a line that the change removes")


class SubmitReview(Function):
    """Hand in the verdict. Every quoted line is checked against the commit."""

    called = "submit_review"
    objections: list[Prose] = Field(default=[], max_length=20)
    evidence: list[ReviewedLine] = Field(min_length=1, max_length=30)
    coverage: list[Covered] = Field(default=[], max_length=200)
    summary: Prose
    verdict: Literal["approve", "request-changes"]


@dataclass(frozen=True)
class ModelReview:
    approved: bool
    summary: str
    objections: tuple[str, ...]
    evidence: tuple[Evidence, ...]
    coverage: Mapping[int, str]
    run: SessionSummary


def review_with_model(brief: Brief, host: ModelHooks, base: str, checks: Sequence[str] = ()) -> ModelReview:
    """The brief's commit is the candidate. `checks` has a line for each fixed check."""
    job = ModelSession("review", brief, host, [*READING, *PACKAGES, Scan, RunCommand, RunTests])
    changed = [change.path for change in job.worktree.mirror.changed(base, brief.source.commit)]

    def quote(line: ReviewedLine) -> Quote:
        return line.at(base if line.removed else brief.source.commit)

    def check(result: SubmitReview) -> list[str]:
        problems = [
            *quote_problems(job, map(quote, result.evidence)),
            *coverage_problems(job, result.coverage),
        ]
        if result.verdict == "request-changes":
            return problems if result.objections else [*problems, "say in `objections` what must change"]
        if result.objections:
            problems.append("an approval cannot carry objections. Withdraw them, or request changes")
        if not any(line.path in changed for line in result.evidence):
            problems.append("an approval must quote a file that the change touches")
        return problems

    result = job.think(
        [SubmitReview],
        check,
        diff=shown_diff(job.context, base),
        environment=environment(job),
        checks=job.trail.admit_text("the fixed checks", "\n".join(checks)),
    )
    now = datetime.now(UTC)
    return ModelReview(
        approved=result.verdict == "approve",
        summary=mask(result.summary),
        objections=tuple(map(mask, result.objections)),
        evidence=tuple(
            Evidence.of(f"{line.path}:{line.line}", line.note.strip() or line.snippet, now, quote(line))
            for line in result.evidence
        ),
        coverage=coverage_of(job, result.coverage),
        run=job.run,
    )
