"""Free questions to an agent that has a model."""

from shiproom.chat.phrases import findings_in
from shiproom.roles import thinking
from shiproom.roles.host import WorkspaceHooks, brief_for, provider_of
from shiproom.roles.overview import standing
from shiproom.roles.request import Declined, Request
from shiproom.roles.run import JobAttempt
from shiproom.roles.scout.scanning import main_head
from shiproom.state import findings

FACTS = 200


def ask(request: Request) -> None:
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
        raise Declined("common.no-model", agent=request.agent)
    lane, about = f"answer:{request.post.room_id}", finding.id if finding else ""
    tx.enqueue("answer", lane, request.origin, about, agent=request.agent, repo=named[0], question=text)


def answer(attempt: JobAttempt) -> None:
    repo, host = attempt["repo"], WorkspaceHooks(attempt)
    finding = attempt.finding() if attempt.job.finding else None
    head = main_head(attempt, repo)
    reviewing = attempt.context.template.agents[attempt.agent].role == "reviewer"
    candidate = finding.candidate if finding and reviewing else ""
    commit = candidate if candidate and attempt.context.mirror(repo).has(candidate) else head
    with attempt.context.database.reading() as db:
        facts = [f"{f.id} [{standing(f)}] {f.title}" for f in findings.ranked(db, repo=repo)[:FACTS]]
    answered = thinking.answer_with_model(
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
