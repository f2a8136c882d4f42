"""Stage 5: the result, and a template that prints it. No model is involved, so no verdict can change."""

from collections.abc import Sequence
from typing import Literal

from shiproom.llm.brief import render
from shiproom.llm.tools import SessionOutcome
from shiproom.llm.tools.base import Strict
from shiproom.roles.scout.audit.rules import Severity

Status = Literal["passed", "failed", "error"]


class Stage(Strict):
    """Whether a worker did its job. That says nothing about the repository."""

    stage: str
    worker: str
    status: Literal["passed", "skipped", "error"]
    detail: str = ""


class Item(Strict):
    id: str
    rule: str
    title: str
    path: str
    line: int
    family: str
    severity: Severity
    reasoning: str
    scenarios: tuple[str, ...]


class Question(Strict):
    candidate: str
    rule: str
    text: str


class Cost(Strict):
    worker: str
    model: str
    requests: int
    tokens: int


class Audit(Strict):
    format: Literal[1] = 1
    repo: str
    commit: str
    status: Status
    # Something was not examined, or not decided. `problems` says what.
    partial: bool
    problems: tuple[str, ...]
    stages: tuple[Stage, ...] = ()
    confirmed: tuple[Item, ...] = ()
    hardening: tuple[Item, ...] = ()
    rejected: tuple[Item, ...] = ()
    questions: tuple[Question, ...] = ()
    costs: tuple[Cost, ...] = ()
    outcome: SessionOutcome = SessionOutcome.OK
    denials: tuple[str, ...] = ()


def not_run(repo: str, problem: str) -> Audit:
    return Audit(repo=repo, commit="", status="error", partial=True, problems=(problem,))


def status_of(confirmed: Sequence[Item], gaps: Sequence[str]) -> Status:
    """A confirmed result stands whatever else is missing. Only a whole audit can pass."""
    if confirmed:
        return "failed"
    return "error" if gaps else "passed"


def render_report(audit: Audit) -> str:
    return render("report", "text", {"audit": audit})
