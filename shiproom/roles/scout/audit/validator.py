"""Stage 4: the opposite side. Only a validator gives a verdict, and code checks what it rests on."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal, get_args

from pydantic import Field

from shiproom.errors import Refused
from shiproom.llm.brief import BriefUse
from shiproom.llm.evidence import Citation, quote_problems
from shiproom.llm.tools.base import Function, Prose, Strict
from shiproom.llm.tools.reading import READING
from shiproom.roles.scout.audit.hunter import Suspicion
from shiproom.roles.scout.audit.rules import AuditRule, Severity
from shiproom.roles.scout.audit.scenarios import RunScenario, ScenarioRun, run_scenario
from shiproom.roles.scout.audit.workers import AuditWorkers

MOST_QUESTIONS = 2
# Two questions that share this much of their words are the same question.
SAME_QUESTION = 0.7
Family = Literal[
    "RSA",
    "DSA",
    "ECDSA",
    "EdDSA",
    "ECDH",
    "EC",
    "DH",
    "SHA-1",
    "MD5",
    "DES",
    "RC4",
    "AES-128",
    "TLS",
    "unknown",
]


@dataclass(frozen=True)
class Answered:
    candidate: str
    question: str
    text: str
    author: str


class SubmitVerdict(Function):
    """Hand in the verdict. Every quoted line is checked against the commit."""

    called = "submit_verdict"
    reasoning: Prose
    evidence: list[Citation] = Field(min_length=1, max_length=20, description="The deciding line comes first")
    status: Literal["confirmed", "requires_evidence", "hardening", "rejected"]
    severity: Severity | None = Field(default=None, description="Only to set it below the rule's")
    family: Family = Field(default="unknown", description="The algorithm at fault, if there is one")
    question: Annotated[Prose, Field(max_length=600)] | None = Field(
        default=None, description="With requires_evidence: what to ask the engineer"
    )


class Validation(Strict):
    verdict: SubmitVerdict
    scenarios: list[ScenarioRun]


def validate(
    crew: AuditWorkers,
    rule: AuditRule,
    candidate: Suspicion,
    uses: Sequence[BriefUse],
    answers: Sequence[Answered],
) -> Validation:
    source, runs = crew.brief.source, dict[str, ScenarioRun]()

    def scenario(name: str) -> str:
        run = runs[name] = runs.get(name) or run_scenario(source, rule, name, uses)
        return f"Result: {run.result}. The script {run.detail}\n{run.output}"

    scenarios = {name: partial(scenario, name) for name in rule.scenarios}
    job = crew.hire("validate", candidate.id_under(rule.id), [*READING, RunScenario], scenarios)

    def false_quotes(lines: Sequence[Citation]) -> list[str]:
        return list(quote_problems(job, [line.at(source.commit) for line in lines]))

    if stale := false_quotes(candidate.evidence):
        raise Refused("false-quote", f"The candidate does not match the commit: {stale[0]}")
    admitted = [
        replace(a, text=job.trail.admit_chat(f"the answer of {a.author}", a.text) or "") for a in answers
    ]

    def check(verdict: SubmitVerdict) -> list[str]:
        return [
            *false_quotes(verdict.evidence),
            *verdict_problems(verdict, rule, list(runs.values()), admitted),
        ]

    verdict = job.think(
        [SubmitVerdict],
        check,
        rule=rule.definition,
        scenarios=rule.scenarios,
        candidate=job.trail.admit_text("the candidate", candidate.model_dump_json(indent=1)),
        answers=admitted,
        questions_left=max(0, MOST_QUESTIONS - len(answers)),
    )
    return Validation(verdict=verdict, scenarios=list(runs.values()))


def verdict_problems(
    verdict: SubmitVerdict, rule: AuditRule, runs: Sequence[ScenarioRun], answers: Sequence[Answered]
) -> Iterator[str]:
    """No I/O.

    1. The severity is at most the rule's.
    2. A question comes with `requires_evidence`, and is a new one.
    3. Where source is no proof, the scenarios have been tried.
    4. There, `confirmed` rests on one that showed the weakness, or on an engineer's answer.
    5. There, a dismissal does not rest on scenarios that reached no result.
    """
    order = get_args(Severity)
    if verdict.severity and order.index(verdict.severity) > order.index(rule.definition.severity):
        yield f"the severity cannot be above the rule's, which is {rule.definition.severity}"
    if (verdict.status == "requires_evidence") != bool(verdict.question):
        yield "give a question with requires_evidence, and with no other status"
    elif verdict.question and any(_same(verdict.question, answer.question) for answer in answers):
        yield "that has been asked already. Ask for something new, or decide"
    if rule.definition.proof == "source":
        return
    results = {run.result for run in runs}
    if rule.scenarios and not runs:
        yield f"first run a scenario: {', '.join(rule.scenarios)}"
    elif verdict.status == "requires_evidence" or any(answer.text for answer in answers):
        return
    elif verdict.status == "confirmed" and "shown" not in results:
        yield "under this rule only a scenario or an engineer can confirm. Use requires_evidence"
    elif runs and not results & {"shown", "not-shown"}:
        yield "no scenario reached a result. Use requires_evidence"


def _same(first: str, second: str) -> bool:
    one, other = (set(re.findall(r"\w+", text.casefold())) for text in (first, second))
    return len(one & other) >= SAME_QUESTION * len(one | other)
