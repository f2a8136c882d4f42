"""Asking an advisor: a person's question, or the template's about a candidate."""

import time
from dataclasses import asdict, dataclass
from typing import Annotated

from pydantic import Field

from shiproom.errors import Refused
from shiproom.guard import mask
from shiproom.llm.session import ModelSession
from shiproom.llm.tools.base import Prose
from shiproom.llm.tools.diff import shown_diff
from shiproom.llm.tools.reading import READING
from shiproom.llm.tools.running import Scan
from shiproom.roles.advisor.budget import AdvisorHooks
from shiproom.roles.advisor.tools import finding_reader, headline
from shiproom.roles.model_context import WorkspaceHooks, brief_for, provider_of
from shiproom.roles.scout.answer import FACTS, SubmitAnswer
from shiproom.roles.scout.fanout import FanOut, fan_out
from shiproom.roles.scout.inventory import last_known_rows
from shiproom.roles.scout.scan import main_head
from shiproom.state.findings import Finding
from shiproom.workflow.artifacts import Candidate
from shiproom.workflow.attempt import JobAttempt

# The card shows an answer whole, since a caveat tends to come last.
LONGEST_ON_A_CARD = 1000
WITH_CANDIDATE = ("in-review", "approved", "stuck")


class SubmitCardAnswer(SubmitAnswer):
    """Hand in the answer, which the lead reads on the approval card. At most 1,000 characters."""

    answer: Annotated[Prose, Field(max_length=LONGEST_ON_A_CARD)]


@dataclass(frozen=True)
class Advice:
    advisor: str
    answer: str = ""
    model: str = ""
    denials: tuple[str, ...] = ()
    # Why there is no answer.
    problem: str = ""


def answer_question(attempt: JobAttempt) -> None:
    """A question about a finding that has a candidate is answered from the candidate's code."""
    repo, hooks = attempt["repo"], AdvisorHooks(attempt, attempt.agent)
    finding = attempt.finding() if attempt.job.finding else None
    commit, base = main_head(attempt, repo), ""
    if finding and finding.candidate and finding.state in WITH_CANDIDATE:
        with attempt.context.database.reading() as db:
            candidate = Candidate.required(db, finding.id)
        if attempt.context.mirror(repo).has(candidate.commit):
            commit, base = candidate.commit, candidate.base
    advice = _ask(_session(hooks, repo, commit, finding), hooks, attempt["question"], base, SubmitAnswer)
    with attempt.final_transaction() as tx:
        hooks.forget(tx)
        text = advice.answer or advice.problem
        tx.post(attempt.agent, attempt.place(tx), "common.answer", text=text, denials=advice.denials)


def consult_advisors(attempt: JobAttempt, finding: Finding, candidate: Candidate) -> list[Advice]:
    """One entry for each advisor that the template asks about candidates, whether or not it answered."""
    context = attempt.context
    asked = {
        key: agent.card_question for key, agent in context.template.agents.items() if agent.card_question
    }
    deadline = time.monotonic() + context.config.limits.model_seconds

    def consult(advisor: str) -> Advice:
        hooks = AdvisorHooks(attempt, advisor, deadline)
        session = _session(hooks, finding.repo, candidate.commit, finding)
        return _ask(session, hooks, asked[advisor], candidate.base, SubmitCardAnswer)

    if not asked:
        return []
    log = WorkspaceHooks(attempt)
    gathered = fan_out(FanOut(asked, most=len(asked)), asked, consult, log)
    everyone = [
        gathered.results.get(key) or Advice(key, problem=mask(str(gathered.failures[key]))) for key in asked
    ]
    for advice in everyone:
        log.record("advisor.consulted", {**asdict(advice), "commit": candidate.commit})
    return everyone


def _session(hooks: AdvisorHooks, repo: str, commit: str, finding: Finding | None) -> ModelSession:
    context = hooks.attempt.context
    if not context.template.agents[hooks.advisor].provider.uses_model:
        raise Refused("no-model", "It runs on `rules`, with no model.")
    if not provider_of(context, hooks.advisor, repo).uses_model:
        raise Refused("no-model", f"{repo} is kept from models.")
    brief = brief_for(hooks.attempt, repo, commit, finding, hooks.advisor)
    return ModelSession("advise", brief, hooks, [*READING, Scan, finding_reader(context, repo)])


def _ask(
    session: ModelSession, hooks: AdvisorHooks, question: str, base: str, result: type[SubmitAnswer]
) -> Advice:
    """`base` is empty unless the session's commit is a candidate."""
    admitted = session.trail.admit_chat("the question", question)
    if admitted is None:
        problem = "No model saw the question. Ask about the code or the findings instead."
        return Advice(hooks.advisor, denials=session.run.denials, problem=problem)
    with hooks.attempt.context.database.reading() as db:
        listed = last_known_rows(hooks.attempt.context, db, session.brief.source.repo)
    more = [f"There are {len(listed)} findings in all."] if len(listed) > FACTS else []
    answered = session.think(
        [result],
        name=hooks.advisor,
        question=admitted,
        facts=session.trail.admit_text("the inventory", "\n".join([*map(headline, listed[:FACTS]), *more])),
        diff=shown_diff(session.context, base) if base else "",
    )
    return Advice(hooks.advisor, mask(answered.answer), session.run.model, session.run.denials)
