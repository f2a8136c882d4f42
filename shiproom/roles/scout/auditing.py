"""`@scout audit`, and the answers that resume one."""

from sqlalchemy import Connection

from shiproom.errors import Interrupted, ShiproomError
from shiproom.roles import guard
from shiproom.roles.audit import Answered, Audit, Item, load_rules, run_audit
from shiproom.roles.audit.papers import WISH, Confirmation, Reply, Report, folder_of, lane_of, next_audit_id
from shiproom.roles.audit.report import not_run
from shiproom.roles.bench import Bench
from shiproom.roles.host import Host, brief_for, provider_of
from shiproom.roles.request import Declined, Request
from shiproom.roles.run import Run
from shiproom.roles.scout.scanning import claim_numbers, main_head
from shiproom.roles.scout.survey import raise_finding
from shiproom.roles.turn import Origin, Turn
from shiproom.state import jobs, memos
from shiproom.state.findings import Finding


def request_audit(request: Request) -> None:
    turn, (repo, *others) = request.turn, request.repos()
    if others:
        raise Declined("common.which-repo", agent=request.agent, form="audit REPO", known=[repo, *others])
    if not provider_of(turn.bench, request.agent, repo).uses_model:
        raise Declined("audit.needs-model", repo=repo)
    if running := [job for job in jobs.pending(turn.db, kind="audit") if job.payload["repo"] == repo]:
        raise Declined("audit.running", id=running[0].payload["audit"])
    audit_id = next_audit_id(turn.db, turn.bench.workspace)
    _enqueue(turn, audit_id, repo, request.origin)
    request.reply("audit.started", id=audit_id, repo=repo)


def take_wishes(bench: Bench) -> None:
    """Queue the audits that were asked for from a terminal."""
    with bench.database.reading() as db:
        if not memos.under(db, WISH):
            return
    with bench.turn("audit") as turn:
        for audit_id, wish in memos.under(turn.db, WISH).items():
            memos.put(turn.db, f"{WISH}{audit_id}", None)
            _enqueue(turn, audit_id, wish["repo"], Origin(wish["person"]))


def answer_question(request: Request) -> None:
    """Questions are put one at a time, so an answer cannot land on one that nobody has seen."""
    turn, audit_id = request.turn, request.command.argument
    if jobs.pending(turn.db, lane=lane_of(audit_id)):
        raise Declined("audit.running", id=audit_id)
    report = Report.latest(turn.db, audit_id)
    if report is None or not report.audit.questions:
        raise Declined("audit.no-question", id=audit_id)
    screening, question = guard.screen(request.command.text), report.audit.questions[0]
    if not screening.allowed:
        decision = {"decision": "deny", "reason": screening.reason, "policy_version": guard.GUARD_VERSION}
        turn.event("input.decision", person=request.author.name, input=f"an answer to {audit_id}", **decision)
        request.reply("audit.withheld", reason=screening.reason)
        return
    turn.keep(
        audit_id,
        Reply(answer=Answered(question.candidate, question.text, screening.text, request.author.name)),
    )
    _enqueue(turn, audit_id, report.audit.repo, request.origin, commit=report.audit.commit)
    request.reply("audit.resumed", id=audit_id)


def audit(run: Run) -> None:
    audit_id, repo, host = run["audit"], run["repo"], Host(run)
    try:
        result = _examine(run, host)
    except ShiproomError as error:
        if isinstance(error, Interrupted):
            raise
        result = not_run(repo, guard.mask(str(error)))
    with run.finishing() as turn:
        host.forget(turn)
        turn.keep(audit_id, Report(audit=result))
        memos.put(turn.db, f"last-audit:{repo}", audit_id)
        turn.event("audit", audit=audit_id, repo=repo, commit=result.commit, status=result.status)
        raised = [(item, _finding_for(turn, audit_id, repo, item)) for item in result.confirmed]
        settings = turn.bench.config.repos.get(repo)
        engineer = settings.engineer if settings else ""
        turn.post(
            run.agent,
            run.place(turn),
            "audit.report",
            id=audit_id,
            audit=result,
            raised=raised,
            engineer=engineer,
        )


def _enqueue(turn: Turn, audit_id: str, repo: str, origin: Origin, commit: str = "") -> None:
    turn.enqueue("audit", lane_of(audit_id), origin, audit=audit_id, repo=repo, commit=commit)


def _examine(run: Run, host: Host) -> Audit:
    bench, audit_id, repo = run.bench, run["audit"], run["repo"]
    rules = load_rules(bench.workspace.root / "audit-rules", repo, bench.config.repos)
    head = main_head(run, repo)
    commit = run["commit"] or head
    claim_numbers(run)
    with run.meanwhile() as turn:
        if not Reply.latest(turn.db, audit_id):
            for reply in _unused_answers(turn.db, repo, commit):
                turn.keep(audit_id, reply)
        answers = [reply.answer for reply in Reply.every(turn.db, audit_id)]
    folder = folder_of(bench.workspace, audit_id)
    return run_audit(
        brief_for(run, repo, commit), host, rules, folder, answers, bench.config.limits.audit_hunters
    )


def _unused_answers(db: Connection, repo: str, commit: str) -> list[Reply]:
    """An audit that ended partial hands its answers on, so that nobody is asked the same thing again."""
    earlier = memos.get(db, f"last-audit:{repo}") or ""
    report = Report.latest(db, earlier)
    return (
        Reply.every(db, earlier) if report and report.audit.partial and report.audit.commit == commit else []
    )


def _finding_for(turn: Turn, audit_id: str, repo: str, item: Item) -> Finding:
    """One finding however often it is confirmed, unless it has come back since its fix was shipped."""
    memo = f"confirmed:{repo}:{item.id}"
    if known := memos.get(turn.db, memo):
        finding = turn.finding(known)
        if finding.state != "shipped" or Confirmation.required(turn.db, known).audit == audit_id:
            return finding
    finding = raise_finding(turn, repo, "audit", item.title, path=item.path, family=item.family)
    turn.keep(finding.id, Confirmation(audit=audit_id, item=item))
    memos.put(turn.db, memo, finding.id)
    return finding
