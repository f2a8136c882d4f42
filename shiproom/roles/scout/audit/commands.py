"""`@scout audit`, and the answers that resume one."""

from sqlalchemy import Connection

from shiproom import guard
from shiproom.errors import Interrupted, ShiproomError
from shiproom.roles.model_context import WorkspaceHooks, brief_for, provider_of
from shiproom.roles.scout.audit import Answered, Audit, Item, load_rules, run_audit
from shiproom.roles.scout.audit.report import not_run
from shiproom.roles.scout.audit.store import (
    StoredAnswer,
    StoredAudit,
    folder_of,
    lane_of,
    next_audit_id,
)
from shiproom.roles.scout.reconcile import raise_finding
from shiproom.roles.scout.scan import claim_numbers, main_head
from shiproom.state import jobs, memos
from shiproom.state.findings import Finding
from shiproom.workflow.artifacts import Confirmation, ConfirmedItem
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.context import Context
from shiproom.workflow.request import Declined, Request
from shiproom.workflow.transaction import Origin, Transaction, open_transaction


def start_audit(request: Request) -> None:
    tx, (repo, *others) = request.tx, request.repos()
    if others:
        raise Declined("common.which-repo", agent=request.agent, form="audit REPO", known=[repo, *others])
    if not provider_of(tx.context, request.agent, repo).uses_model:
        raise Declined("audit.needs-model", repo=repo)
    if running := [job for job in jobs.pending(tx.db, kind="audit") if job.payload["repo"] == repo]:
        raise Declined("audit.running", id=running[0].payload["audit"])
    audit_id = next_audit_id(tx.db, tx.context.workspace)
    _enqueue(tx, audit_id, repo, request.origin)
    request.reply("audit.started", id=audit_id, repo=repo)


def start_requested_audits(context: Context) -> None:
    """Queue the audits that were asked for from a terminal."""
    with context.database.reading() as db:
        if not memos.AUDIT_REQUEST.every(db):
            return
    with open_transaction(context, "audit") as tx:
        for audit_id, asked in memos.AUDIT_REQUEST.every(tx.db).items():
            memos.AUDIT_REQUEST.put(tx.db, None, audit_id)
            _enqueue(tx, audit_id, asked.repo, Origin(asked.person))


def answer_question(request: Request) -> None:
    """Questions are put one at a time, so an answer cannot land on one that nobody has seen."""
    tx, audit_id = request.tx, request.command.argument
    if jobs.pending(tx.db, lane=lane_of(audit_id)):
        raise Declined("audit.running", id=audit_id)
    report = StoredAudit.latest(tx.db, audit_id)
    if report is None or not report.audit.questions:
        raise Declined("audit.no-question", id=audit_id)
    screening, question = guard.screen(request.command.text), report.audit.questions[0]
    if not screening.allowed:
        decision = {"decision": "deny", "reason": screening.reason, "policy_version": guard.GUARD_VERSION}
        tx.event("input.decision", person=request.author.name, input=f"an answer to {audit_id}", **decision)
        request.reply("audit.withheld", reason=screening.reason)
        return
    tx.save(
        audit_id,
        StoredAnswer(answer=Answered(question.candidate, question.text, screening.text, request.author.name)),
    )
    _enqueue(tx, audit_id, report.audit.repo, request.origin, commit=report.audit.commit)
    request.reply("audit.resumed", id=audit_id)


def audit(attempt: JobAttempt) -> None:
    audit_id, repo, host = attempt["audit"], attempt["repo"], WorkspaceHooks(attempt)
    try:
        result = _examine(attempt, host)
    except ShiproomError as error:
        if isinstance(error, Interrupted):
            raise
        result = not_run(repo, guard.mask(str(error)))
    with attempt.final_transaction() as tx:
        host.forget(tx)
        tx.save(audit_id, StoredAudit(audit=result))
        memos.LAST_AUDIT.put(tx.db, audit_id, repo)
        tx.event("audit", audit=audit_id, repo=repo, commit=result.commit, status=result.status)
        raised = [(item, _finding_for(tx, audit_id, repo, item)) for item in result.confirmed]
        settings = tx.context.config.repos.get(repo)
        engineer = settings.engineer if settings else ""
        tx.post(
            attempt.agent,
            attempt.place(tx),
            "audit.report",
            id=audit_id,
            audit=result,
            raised=raised,
            engineer=engineer,
        )


def _enqueue(tx: Transaction, audit_id: str, repo: str, origin: Origin, commit: str = "") -> None:
    tx.enqueue("audit", lane_of(audit_id), origin, audit=audit_id, repo=repo, commit=commit)


def _examine(attempt: JobAttempt, host: WorkspaceHooks) -> Audit:
    context, audit_id, repo = attempt.context, attempt["audit"], attempt["repo"]
    rules = load_rules(context.workspace.root / "audit-rules", repo, context.config.repos)
    head = main_head(attempt, repo)
    commit = attempt["commit"] or head
    claim_numbers(attempt)
    with attempt.transaction() as tx:
        if not StoredAnswer.latest(tx.db, audit_id):
            for reply in _unused_answers(tx.db, repo, commit):
                tx.save(audit_id, reply)
        answers = [reply.answer for reply in StoredAnswer.every(tx.db, audit_id)]
    folder = folder_of(context.workspace, audit_id)
    return run_audit(
        brief_for(attempt, repo, commit), host, rules, folder, answers, context.config.limits.audit_hunters
    )


def _unused_answers(db: Connection, repo: str, commit: str) -> list[StoredAnswer]:
    """An audit that ended partial hands its answers on, so that nobody is asked the same thing again."""
    earlier = memos.LAST_AUDIT.get(db, repo) or ""
    report = StoredAudit.latest(db, earlier)
    return (
        StoredAnswer.every(db, earlier)
        if report and report.audit.partial and report.audit.commit == commit
        else []
    )


def _finding_for(tx: Transaction, audit_id: str, repo: str, item: Item) -> Finding:
    """One finding however often it is confirmed, unless it has come back since its fix was shipped."""
    if known := memos.CONFIRMED_FINDING.get(tx.db, f"{repo}:{item.id}"):
        finding = tx.finding(known)
        if finding.state != "shipped" or Confirmation.required(tx.db, known).audit == audit_id:
            return finding
    finding = raise_finding(tx, repo, "audit", item.title, path=item.path, family=item.family)
    tx.save(finding.id, Confirmation(audit=audit_id, item=ConfirmedItem(**item.model_dump())))
    memos.CONFIRMED_FINDING.put(tx.db, finding.id, f"{repo}:{item.id}")
    return finding
