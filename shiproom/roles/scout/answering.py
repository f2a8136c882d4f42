"""Free questions to an agent that has a model."""

from shiproom.chat.phrases import findings_in
from shiproom.roles import thinking
from shiproom.roles.host import Host, brief_for, provider_of
from shiproom.roles.overview import standing
from shiproom.roles.request import Declined, Request
from shiproom.roles.run import Run
from shiproom.roles.scout.scanning import main_head
from shiproom.state import findings

FACTS = 200


def ask(request: Request) -> None:
    turn, text = request.turn, request.command.text
    if not turn.bench.workbench.agents[request.agent].provider.uses_model:
        raise Declined("common.no-model", agent=request.agent)
    finding = findings.get(turn.db, next(iter(findings_in(text)), request.room_finding))
    repos = [finding.repo] if finding else request.repos()
    words = {word.strip(".,:;?!`").lower() for word in text.split()}
    named = [repo for repo in repos if repo.lower() in words] or repos
    if len(named) > 1:
        raise Declined("common.which-repo", agent=request.agent, form="REPO: QUESTION", known=repos)
    if not provider_of(turn.bench, request.agent, named[0]).uses_model:
        raise Declined("common.no-model", agent=request.agent)
    lane, about = f"answer:{request.post.room_id}", finding.id if finding else ""
    turn.enqueue("answer", lane, request.origin, about, agent=request.agent, repo=named[0], question=text)


def answer(run: Run) -> None:
    repo, host = run["repo"], Host(run)
    finding = run.finding() if run.job.finding else None
    head = main_head(run, repo)
    reviewing = run.bench.workbench.agents[run.agent].role == "reviewer"
    candidate = finding.candidate if finding and reviewing else ""
    commit = candidate if candidate and run.bench.mirror(repo).has(candidate) else head
    with run.bench.database.reading() as db:
        facts = [f"{f.id} [{standing(f)}] {f.title}" for f in findings.ranked(db, repo=repo)[:FACTS]]
    answered = thinking.answer(brief_for(run, repo, commit, finding), host, run["question"], "\n".join(facts))
    with run.finishing() as turn:
        host.forget(turn)
        turn.post(
            run.agent, run.place(turn), "common.answer", text=answered.text, denials=answered.run.denials
        )
