"""The migrator's two jobs. What it can hand in has no word for an approval."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Annotated

from pydantic import Field

from shiproom.guard import mask
from shiproom.llm.brief import Brief, SessionSummary
from shiproom.llm.evidence import Covered, coverage_of, coverage_problems
from shiproom.llm.providers import ModelHooks
from shiproom.llm.session import ModelSession
from shiproom.llm.tools.base import Function, Prose
from shiproom.llm.tools.editing import EDITING
from shiproom.llm.tools.reading import READING
from shiproom.llm.tools.running import RunTests, Scan, both_ends
from shiproom.repo import Edits


class SubmitPlan(Function):
    """Hand in the plan, and the questions that the code cannot answer."""

    called = "submit_plan"
    plan: Prose
    questions: list[Annotated[Prose, Field(max_length=600)]] = Field(
        default=[], max_length=6, description="At most six"
    )


class SubmitFix(Function):
    """Hand in the worktree as it is now. The summary's first line says what changed, in the imperative."""

    called = "submit_fix"
    summary: Prose
    coverage: list[Covered] = Field(default=[], max_length=200)


class GiveUp(Function):
    """Say why no sound fix can be written here, and what a person could do about it."""

    called = "give_up"
    reason: Prose


@dataclass(frozen=True)
class ModelPlan:
    text: str
    questions: tuple[str, ...]
    run: SessionSummary


@dataclass(frozen=True)
class ModelFix:
    edits: Edits
    summary: str
    coverage: Mapping[int, str]
    # Why there is no fix. Empty when there is one.
    cannot: str
    run: SessionSummary


def plan_with_model(brief: Brief, host: ModelHooks) -> ModelPlan:
    job = ModelSession("plan", brief, host, [*READING, Scan])
    result = job.think([SubmitPlan])
    return ModelPlan(mask(result.plan), tuple(map(mask, result.questions)), job.run)


def fix_with_model(
    brief: Brief, host: ModelHooks, previous: Edits | None = None, feedback: str = ""
) -> ModelFix:
    """The edits are over the brief's commit, and include whatever is left of `previous`."""
    job = ModelSession("fix", brief, host, [*READING, *EDITING, RunTests, Scan], previous)

    def check(result: SubmitFix | GiveUp) -> list[str]:
        if isinstance(result, GiveUp):
            return []
        if not job.worktree.edits:
            return ["no file has changed. Edit the worktree first, or call give_up"]
        return list(coverage_problems(job, result.coverage))

    results: list[type[SubmitFix | GiveUp]] = [SubmitFix, GiveUp]
    result = job.think(
        results,
        check,
        edited=sorted(previous or ()),
        feedback=both_ends(job.trail.admit_text("the review", feedback)),
        test_command=mask(brief.source.config.test),
    )
    if isinstance(result, GiveUp):
        return ModelFix({}, "", coverage_of(job, []), mask(result.reason), job.run)
    edits = MappingProxyType(dict(job.worktree.edits))
    return ModelFix(edits, mask(result.summary), coverage_of(job, result.coverage), "", job.run)
