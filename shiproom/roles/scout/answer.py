"""Free questions to an agent that has a model."""

from dataclasses import dataclass

from shiproom.chat.phrases import findings_in
from shiproom.guard import mask
from shiproom.llm.brief import Brief, SessionSummary
from shiproom.llm.providers import ModelHooks
from shiproom.llm.session import ModelSession
from shiproom.llm.tools.base import Function, Prose
from shiproom.llm.tools.reading import READING
from shiproom.llm.tools.running import Scan
from shiproom.roles.model_context import WorkspaceHooks, brief_for, provider_of
from shiproom.roles.scout.inventory import last_known_rows
from shiproom.roles.scout.scan import main_head
from shiproom.state import findings
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.request import Declined, Request

FACTS = 200


def ask(request: Request, kind: str = "answer") -> None:
    tx, text = request.tx, request.command.text
    if not tx.context.template.agents[request.agent].provider.uses_model:
        raise Declined("common.no-model", agent=request.agent)
    finding = findings.get(tx.db, next(iter(findings_in(text)), request.room_finding))
    repos = [finding.repo] if finding else request.repos()
    words = {word.strip(".,:;?!`").lower() for word in text.split()}
    named = [repo for repo in repos if repo.lower() in words] or repos
    if len(named) > 1:
        raise Declined("common.which-repo", agent=request.agent, form="REPO: QUESTION", known=repos)
    if not provider_of(tx.context, request.agent, named[0]).uses_model:
        raise Declined("common.kept-from-models", repo=named[0])
    lane, about = f"answer:{request.post.room_id}:{request.agent}", finding.id if finding else ""
    tx.enqueue(kind, lane, request.origin, about, agent=request.agent, repo=named[0], question=text)


def answer(attempt: JobAttempt) -> None:
    repo, host = attempt["repo"], WorkspaceHooks(attempt)
    finding = attempt.finding() if attempt.job.finding else None
    head = main_head(attempt, repo)
    reviewing = attempt.context.template.agents[attempt.agent].role == "reviewer"
    candidate = finding.candidate if finding and reviewing else ""
    commit = candidate if candidate and attempt.context.mirror(repo).has(candidate) else head
    with attempt.context.database.reading() as db:
        rows = last_known_rows(attempt.context, db, repo)[:FACTS]
    facts = [f"{row.finding.id} [{row.standing}] {row.finding.title}" for row in rows]
    answered = answer_with_model(
        brief_for(attempt, repo, commit, finding), host, attempt["question"], "\n".join(facts)
    )
    with attempt.final_transaction() as tx:
        host.forget(tx)
        tx.post(
            attempt.agent,
            attempt.place(tx),
            "common.answer",
            text=answered.text,
            denials=answered.run.denials,
        )


class SubmitAnswer(Function):
    """Hand in the answer, to be posted in the room."""

    called = "submit_answer"
    plain_text_is = "answer"
    answer: Prose


@dataclass(frozen=True)
class Answer:
    text: str
    run: SessionSummary


def answer_with_model(brief: Brief, host: ModelHooks, question: str, facts: str = "") -> Answer:
    job = ModelSession("answer", brief, host, [*READING, Scan])
    admitted = job.trail.admit_chat("the question", question)
    if admitted is None:
        denial = " ".join(job.run.denials)
        return Answer(f"{denial} No model saw it. Ask about the code or the findings instead.", job.run)
    result = job.think([SubmitAnswer], question=admitted, facts=job.trail.admit_text("the inventory", facts))
    return Answer(mask(result.answer), job.run)
