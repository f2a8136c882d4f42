"""What a model run gets from the workspace: its brief, budget, journal and event log."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date

from shiproom import scanner
from shiproom.models import ProviderSpec, Usage, decide_budget
from shiproom.roles import thinking
from shiproom.roles.audit.papers import Confirmation
from shiproom.roles.bench import Bench
from shiproom.roles.contracts import Task
from shiproom.roles.papers import Handoff
from shiproom.roles.run import Run
from shiproom.roles.turn import Turn
from shiproom.state import constraints, findings, spending
from shiproom.state.findings import Finding
from shiproom.templates.playbooks import playbook_for


@dataclass(frozen=True)
class Host:
    run: Run

    @property
    def _journal(self) -> str:
        job = self.run.job
        return f"{job.finding or job.lane}:{job.kind}"

    def before_request(self, estimate: int) -> None:
        bench, subject = self.run.bench, self.run.job.finding
        self.run.stage("asking the model", seconds=bench.config.limits.model_seconds)
        now = bench.now()
        with bench.database.reading() as db:
            finding = findings.get(db, subject)
            decision = decide_budget(
                bench.config.budgets,
                estimate=estimate,
                day_spent=spending.tokens(db, day=now.date().isoformat()),
                now=now,
                finding=subject,
                finding_spent=spending.tokens(db, subject=subject),
                extensions=finding.extensions if finding else 0,
            )
        decision.enforce()

    def heartbeat(self) -> None:
        self.run.check()

    def record(self, event: str, fields: Mapping[str, object]) -> None:
        with self.run.bench.turn(self.run.job.trace) as turn:
            turn.event(event, self.run.job.finding, **fields)

    def spent(self, usage: Usage) -> None:
        price, day = usage.cost(), self.run.bench.now().date().isoformat()
        cost = None if price is None else float(price)
        with self.run.bench.database.writing() as db:
            spending.add(db, day, self.run.job.finding, self.run.agent, usage.model, usage.tokens, cost)

    def recall(self, key: str) -> str | None:
        with self.run.bench.database.reading() as db:
            return spending.recall(db, self._journal, key)

    def remember(self, key: str, response: str) -> None:
        with self.run.bench.database.writing() as db:
            spending.remember(db, self._journal, key, response)

    def forget(self, turn: Turn) -> None:
        """The job is done, so the next one must think afresh."""
        spending.forget(turn.db, self._journal)


def provider_of(bench: Bench, agent: str, repo: str) -> ProviderSpec:
    chosen = bench.workbench.agents[agent]
    own = bench.repository(repo).provider
    if not own:
        return chosen.provider
    # A repository set to `rules` keeps its source from every model, not only the migrator's.
    override = ProviderSpec.parse(own)
    return override if chosen.role == "migrator" or not override.uses_model else chosen.provider


def brief_for(run: Run, repo: str, commit: str, finding: Finding | None = None) -> thinking.Brief:
    """All that a model is told. A room's history is never part of it."""
    bench = run.bench
    agent = bench.workbench.agents[run.agent]
    provider = provider_of(bench, agent.key, repo)
    seconds = bench.config.limits.model_seconds
    thinker = thinking.Agent(agent.key, agent.role, provider, agent.instructions, seconds)
    source = thinking.Source(
        repo, bench.mirror(repo), commit, bench.repository(repo), run.tests(repo), run.scan
    )
    today = date.fromisoformat(run.job.payload.get("today") or bench.now().date().isoformat())
    if finding is None:
        return thinking.Brief(thinker, run.origin.person, source, today=today)
    with bench.database.reading() as db:
        told = tuple(
            thinking.Constraint(c.number, c.text, c.author) for c in constraints.active(db, finding.id)
        )
        detail = findings.detail(db, finding)
        audited = Confirmation.latest(db, finding.id)
        tasks = [
            h.envelope.payload for h in Handoff.every(db, finding.id) if isinstance(h.envelope.payload, Task)
        ]
    subject, playbook = _describe(finding, scanner.Finding.from_json(detail) if detail else None)
    if audited:
        item = audited.item
        subject = replace(subject, notes=f"An audit confirmed this at line {item.line}: {item.reasoning}")
    task = tasks[-1] if tasks and agent.role == "migrator" else None
    return thinking.Brief(thinker, run.origin.person, source, subject, told, playbook, task, today)


def _describe(finding: Finding, found: scanner.Finding | None) -> tuple[thinking.Subject, str]:
    uses = tuple(thinking.Use(u.path, u.line, u.algorithm, u.status) for u in found.uses) if found else ()
    purpose, language = (found.purpose, found.uses[0].language) if found else ("unknown", "")
    notes = f"Purpose: {purpose}. Data lifetime: {finding.lifetime or 'unknown'}."
    subject = thinking.Subject(finding.id, finding.title, finding.family, finding.path, uses, notes)
    return subject, playbook_for(purpose, finding.family, language)
