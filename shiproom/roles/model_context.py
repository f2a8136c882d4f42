"""What a model run gets from the workspace: its brief, budget, journal and event log."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date

from shiproom import scanner
from shiproom.contracts import Task
from shiproom.llm.brief import Brief, BriefAgent, BriefConstraint, BriefFinding, BriefRepository, BriefUse
from shiproom.llm.providers import ProviderSpec, Usage, decide_budget
from shiproom.llm.tools import POLICY
from shiproom.scanner.model import Profile
from shiproom.state import constraints, findings, spending
from shiproom.state.findings import Finding
from shiproom.templates.playbooks import playbook_for
from shiproom.workflow.artifacts import Confirmation, HandoffRecord, Plan
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.context import Context
from shiproom.workflow.transaction import Transaction, open_transaction

FIRST_TOOLS = {
    "list_files",
    "read_file",
    "search",
    "scan",
    "run_tests",
    "write_file",
    "replace_text",
    "delete_file",
}


@dataclass(frozen=True)
class WorkspaceHooks:
    attempt: JobAttempt

    @property
    def _journal(self) -> str:
        job = self.attempt.job
        return f"{job.finding or job.lane}:{job.kind}"

    @property
    def account(self) -> tuple[str, str]:
        """The agent and the finding that pay."""
        return self.attempt.agent, self.attempt.job.finding

    def before_request(self, estimate: int) -> None:
        context, (_, subject) = self.attempt.context, self.account
        self.attempt.stage("asking the model", seconds=context.config.limits.model_seconds)
        now = context.now()
        with context.database.reading() as db:
            finding = findings.get(db, subject)
            decision = decide_budget(
                context.config.budgets,
                estimate=estimate,
                day_spent=spending.tokens(db, day=now.date().isoformat()),
                now=now,
                finding=subject,
                finding_spent=spending.tokens(db, subject=subject),
                extensions=finding.extensions if finding else 0,
            )
        decision.enforce()

    def heartbeat(self) -> None:
        self.attempt.check()

    def record(self, event: str, fields: Mapping[str, object]) -> None:
        with open_transaction(self.attempt.context, self.attempt.job.trace) as tx:
            tx.event(event, self.attempt.job.finding, **fields)

    def spent(self, usage: Usage) -> None:
        price, day = usage.cost(), self.attempt.context.now().date().isoformat()
        agent, subject = self.account
        cost = None if price is None else float(price)
        with self.attempt.context.database.writing() as db:
            spending.add(db, day, subject, agent, usage.model, usage.tokens, cost)

    def recall(self, key: str) -> str | None:
        with self.attempt.context.database.reading() as db:
            return spending.recall(db, self._journal, key)

    def remember(self, key: str, response: str) -> None:
        with self.attempt.context.database.writing() as db:
            spending.remember(db, self._journal, key, response)

    def forget(self, tx: Transaction) -> None:
        """The job is done, so the next one must think afresh."""
        spending.forget(tx.db, self._journal)


def provider_of(context: Context, agent: str, repo: str) -> ProviderSpec:
    chosen = context.template.agents[agent]
    own = context.repository(repo).provider
    if not own:
        return chosen.provider
    # A repository set to `rules` keeps its source from every model, not only the migrator's.
    override = ProviderSpec.parse(own)
    return override if chosen.role == "migrator" or not override.uses_model else chosen.provider


def brief_for(
    attempt: JobAttempt, repo: str, commit: str, finding: Finding | None = None, key: str = ""
) -> Brief:
    """All that the job's agent, or the one with `key`, is told. A room's history is never part of it."""
    context = attempt.context
    agent = context.template.agents[key or attempt.agent]
    provider = provider_of(context, agent.key, repo)
    seconds = context.config.limits.model_seconds
    thinker = BriefAgent(agent.key, agent.role, provider, agent.instructions, seconds)
    source = BriefRepository(
        repo, context.mirror(repo), commit, context.repository(repo), attempt.tests(repo), attempt.scan
    )
    today = date.fromisoformat(attempt.job.payload.get("today") or context.now().date().isoformat())
    if finding is None:
        return Brief(thinker, attempt.origin.person, source, today=today)
    with context.database.reading() as db:
        standing = constraints.active(db, finding.id)
        plan = Plan.latest(db, finding.id) if attempt.job.kind == "fix" else None
        detail = findings.detail(db, finding)
        audited = Confirmation.latest(db, finding.id)
        tasks = [
            h.envelope.payload
            for h in HandoffRecord.every(db, finding.id)
            if isinstance(h.envelope.payload, Task)
        ]
    found = scanner.ScanFinding.from_json(detail) if detail else None
    if found and agent.role == "migrator":
        found = _at_commit(attempt, source, found)
    subject = BriefFinding(finding.id, finding.title, finding.family, finding.path)
    code = (source.mirror.read(commit, found.path) if found else None) or b""
    subject, playbook = describe(subject, found, code, finding.lifetime, context.config.scanning.profile)
    if audited:
        item = audited.item
        subject = replace(subject, notes=f"An audit confirmed this at line {item.line}: {item.reasoning}")
    told = tuple(BriefConstraint(c.number, c.text, c.author, c.question) for c in standing)
    task = _with_todays_tools(tasks[-1]) if tasks and agent.role == "migrator" else None
    brief = Brief(thinker, attempt.origin.person, source, subject, told, playbook, task, today)
    if plan is None:
        return brief
    answered = {constraint.question for constraint in standing}
    unanswered = tuple(question for question in plan.questions if question not in answered)
    return replace(brief, plan=f"{plan.text}\n\n{plan.notes}".strip(), unanswered=unanswered)


def describe(
    subject: BriefFinding, found: scanner.ScanFinding | None, code: bytes, lifetime: str, profile: Profile
) -> tuple[BriefFinding, str]:
    """The finding with what the scan knows of it, and its playbook. `code` is its file."""
    purpose = found.purpose if found else "unknown"
    notes = f"Purpose: {purpose}. Data lifetime: {lifetime or 'unknown'}. Policy: {profile}."
    if found:
        uses = tuple(
            BriefUse(u.path, u.line, u.algorithm, u.status, f"({u.purpose}, {u.side}) {u.note}".strip())
            for u in found.uses
        )
        subject = replace(subject, uses=uses, fingerprint=found.fingerprint)
    return replace(subject, notes=notes), playbook_for(found, code, profile)


def _at_commit(
    attempt: JobAttempt, source: BriefRepository, found: scanner.ScanFinding
) -> scanner.ScanFinding:
    """The review holds the fix to the uses that this very commit has, so those are the ones to show."""
    with source.mirror.checkout(source.commit) as folder:
        attempt.stage("reading the code")
        return scanner.match_findings({0: found}, attempt.scan(folder).findings).get(0, found)


def _with_todays_tools(task: Task) -> Task:
    """A stored task that grants all the tools of its day narrows nothing, and that stays so."""
    if set(task.may_call) >= FIRST_TOOLS:
        return task.model_copy(update={"may_call": POLICY.tools_of("migrator")})
    return task
