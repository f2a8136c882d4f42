"""Stage 2: just the source that a rule's evidence calls for. The model points, and code copies."""

from collections.abc import Iterator, Sequence

from pydantic import Field

from shiproom.llm.brief import BriefUse
from shiproom.llm.session import ModelSession
from shiproom.llm.tools.base import Function, Prose, RepoPath, Strict
from shiproom.llm.tools.reading import READING, shown_lines
from shiproom.llm.tools.worktree import ToolError
from shiproom.roles.scout.audit.recon import Facts
from shiproom.roles.scout.audit.rules import RuleFile
from shiproom.roles.scout.audit.workers import AuditWorkers

CHARACTERS_PER_TOKEN = 4


class Passage(Strict):
    evidence: str = Field(description="The name of the required evidence that these lines supply")
    path: RepoPath
    first_line: int = Field(ge=1)
    last_line: int = Field(ge=1)

    def holds(self, path: str, line: int) -> bool:
        return path == self.path and self.first_line <= line <= self.last_line


class Lack(Strict):
    evidence: str
    why: Prose


class SubmitSelection(Function):
    """Hand in the passages. Each piece of required evidence is supplied, missing or conflicting."""

    called = "submit_selection"
    passages: list[Passage] = Field(default=[], max_length=100)
    missing: list[Lack] = Field(default=[], max_length=20)
    conflicting: list[Lack] = Field(default=[], max_length=20)


class NotApplicable(Function):
    """Say why the rule's condition does not hold for this repository at all."""

    called = "not_applicable"
    reason: Prose


class Excerpt(Passage):
    # Each line after its number.
    text: str


class Selection(Strict):
    excerpts: list[Excerpt] = Field(default=[])
    # Any of these stops the rule.
    lacks: list[str] = Field(default=[])
    not_applicable: str = ""


def select(crew: AuditWorkers, rule: RuleFile, facts: Facts, uses: Sequence[BriefUse]) -> Selection:
    if rule.from_review_uses and not uses:
        return Selection(not_applicable="The scanner found no algorithm that is chosen at run time.")
    job = crew.hire("context", rule.id, READING)
    results: list[type[SubmitSelection | NotApplicable]] = [SubmitSelection]
    if rule.applies_when and not rule.from_review_uses:
        results.append(NotApplicable)

    def check(result: SubmitSelection | NotApplicable) -> list[str]:
        return list(_problems(job, rule, result, uses)) if isinstance(result, SubmitSelection) else []

    result = job.think(
        results,
        check,
        rule=rule,
        facts=job.trail.admit_text("the survey", facts.model_dump_json(indent=1)),
        uses=job.trail.admit_text("the scan", "\n".join(f"{use.path}:{use.line}" for use in uses)),
    )
    if isinstance(result, NotApplicable):
        return Selection(not_applicable=result.reason)
    lacks = [f"The evidence {lack.evidence} is missing: {lack.why}" for lack in result.missing]
    lacks += [f"The evidence {lack.evidence} conflicts: {lack.why}" for lack in result.conflicting]
    return Selection(excerpts=[_excerpt(job, passage) for passage in result.passages], lacks=lacks)


def _excerpt(job: ModelSession, passage: Passage) -> Excerpt:
    if not job.context.may_read(passage.path):
        raise ToolError(f"{passage.path} is closed to you")
    lines = shown_lines(job.context, passage.path)
    first, last = passage.first_line, min(passage.last_line, len(lines))
    if first > last:
        raise ToolError(f"{passage.path} has no lines {first} to {passage.last_line}")
    text = "\n".join(f"{number}\t{lines[number - 1]}" for number in range(first, last + 1))
    return Excerpt(evidence=passage.evidence, path=passage.path, first_line=first, last_line=last, text=text)


def _problems(
    job: ModelSession, rule: RuleFile, result: SubmitSelection, uses: Sequence[BriefUse]
) -> Iterator[str]:
    lacks = [*result.missing, *result.conflicting]
    named = {passage.evidence for passage in result.passages} | {lack.evidence for lack in lacks}
    for name in sorted(named - rule.evidence.keys()):
        yield f"the rule requires no evidence called {name}"
    for name in sorted(rule.evidence.keys() - named):
        yield f"supply the evidence {name}, or report it as missing"
    left_out = [use for use in uses if not any(p.holds(use.path, use.line) for p in result.passages)]
    if left_out and not lacks:
        yield f"{left_out[0].path}:{left_out[0].line} is in no passage. Add it, or report what is missing"
    try:
        tokens = sum(len(_excerpt(job, passage).text) for passage in result.passages) // CHARACTERS_PER_TOKEN
    except ToolError as error:
        yield str(error)
    else:
        if tokens > rule.context_tokens:
            yield f"the passages hold about {tokens} tokens, and the budget is {rule.context_tokens}"
