"""The migrator's two jobs. What it can hand in has no word for an approval."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from types import MappingProxyType
from typing import Annotated

from pydantic import Field

from shiproom.errors import Refused
from shiproom.guard import mask
from shiproom.llm.brief import Brief, SessionSummary
from shiproom.llm.evidence import Covered, coverage_of, coverage_problems
from shiproom.llm.orientation import code_of, environment
from shiproom.llm.providers import ModelHooks
from shiproom.llm.session import ModelSession
from shiproom.llm.tools.base import Function, Prose, Tool
from shiproom.llm.tools.commands import Regenerate, RunCommand
from shiproom.llm.tools.diff import ShowDiff
from shiproom.llm.tools.editing import EDITING
from shiproom.llm.tools.packages import PACKAGES, AddDependency
from shiproom.llm.tools.reading import READING
from shiproom.llm.tools.running import RunChecks, RunTests, Scan, both_ends
from shiproom.repo import Edits
from shiproom.roles.migrator import rehearsal
from shiproom.testrun.commands import SCRIPT_SUFFIXES

PLANNING: tuple[type[Tool], ...] = (*READING, *PACKAGES, Scan, RunCommand)
FIXING: tuple[type[Tool], ...] = (
    *PLANNING,
    *EDITING,
    Regenerate,
    AddDependency,
    ShowDiff,
    RunTests,
    RunChecks,
)


class SubmitPlan(Function):
    """Hand in the plan, and the questions that the code cannot answer."""

    called = "submit_plan"
    plan: Prose
    questions: list[Annotated[Prose, Field(max_length=600)]] = Field(
        default=[], max_length=6, description="At most six, without numbers"
    )
    notes: str = Field(
        default="",
        max_length=6000,
        description="For yourself, when you write the fix: the files, lines, APIs and commands found",
    )


class SubmitFix(Function):
    """Hand in the worktree as it is now. The summary becomes the commit's message.

    Its first line says what changed, in the imperative, in at most 72 characters.
    """

    called = "submit_fix"
    needs_clean_reply = True
    summary: Prose
    coverage: list[Covered] = Field(default=[], max_length=200)


class GiveUp(Function):
    """Say why no sound fix can be written here, and what a person could do about it. Your edits are kept."""

    called = "give_up"
    reason: Prose


@dataclass(frozen=True)
class ModelPlan:
    text: str
    questions: tuple[str, ...]
    notes: str
    run: SessionSummary


@dataclass(frozen=True)
class ModelFix:
    edits: Edits
    summary: str
    coverage: Mapping[int, str]
    # Why the edits are no fix. Empty when they are one.
    cannot: str
    run: SessionSummary


def plan_with_model(brief: Brief, host: ModelHooks) -> ModelPlan:
    _require_tests_that_run(brief)
    job = ModelSession("plan", brief, host, PLANNING)
    result = job.think([SubmitPlan], environment=environment(job), code=code_of(job, brief.finding))
    return ModelPlan(mask(result.plan), tuple(map(mask, result.questions)), mask(result.notes), job.run)


def fix_with_model(
    brief: Brief,
    host: ModelHooks,
    previous: Edits | None = None,
    feedback: str = "",
    earlier: str = "",
    checkpoint: Callable[[Edits], None] = lambda edits: None,
    example: str = "",
) -> ModelFix:
    """The edits are over the brief's commit, and include whatever is left of `previous`.

    `earlier` says how `previous` came about. `checkpoint` gets the edits whenever a reply has changed them.
    """
    _require_tests_that_run(brief)
    job = ModelSession("fix", brief, host, FIXING)
    # Before the earlier edits: the uses' lines then fit, and each round's prompt begins like the last one's.
    opening = {"environment": environment(job), "code": code_of(job, brief.finding)}
    edits = job.worktree.edits
    edits.update(previous or {})
    job.checkpoint = checkpoint
    if brief.source.tests and brief.source.scan:
        job.context.checks = partial(rehearsal.all_checks, brief, edits)
        job.context.rescan = partial(rehearsal.rescan, brief, edits)

    def check(result: SubmitFix | GiveUp) -> list[str]:
        if isinstance(result, GiveUp):
            return []
        if not edits:
            return ["no file has changed. Edit the worktree first, or call give_up"]
        return list(coverage_problems(job, result.coverage))

    results: list[type[SubmitFix | GiveUp]] = [SubmitFix, GiveUp]
    result = job.think(
        results,
        check,
        **opening,
        script_suffixes=[suffix.removeprefix(".") for suffix in sorted(SCRIPT_SUFFIXES)],
        diff=ShowDiff().run(job.context) if edits else "",
        example=job.trail.admit_text("the example", example),
        earlier=both_ends(job.trail.admit_text("the last attempt", earlier), 30_000),
        feedback=both_ends(job.trail.admit_text("the review", feedback), 30_000),
    )
    final = MappingProxyType(dict(edits))
    if isinstance(result, GiveUp):
        return ModelFix(final, "", coverage_of(job, []), mask(result.reason), job.run)
    return ModelFix(final, mask(result.summary), coverage_of(job, result.coverage), "", job.run)


def _require_tests_that_run(brief: Brief) -> None:
    """No fix could pass the review, so no request is paid for."""
    source = brief.source
    if source.tests and not source.config.ci and (problem := source.tests.base_problem(source.commit)):
        raise Refused("tests-do-not-run", mask(problem))
