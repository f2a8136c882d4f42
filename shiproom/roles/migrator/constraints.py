"""What engineers say becomes numbered constraints."""

from dataclasses import replace

from shiproom import guard, scanner
from shiproom.chat.phrases import findings_in
from shiproom.roles.reviewer.commands import review_again
from shiproom.roles.scout import reconcile
from shiproom.state import constraints, findings
from shiproom.state.constraints import StoredConstraint
from shiproom.state.findings import Finding
from shiproom.workflow.request import Declined, Request

# Every constraint goes into the signed approval, whose size is limited.
LONGEST = 2000
MOST = 30


def constrain(request: Request) -> None:
    if not request.room_finding:
        named = findings_in(request.command.text)
        if len(named) != 1:
            raise Declined("migrator.which-finding")
        request = replace(request, command=replace(request.command, findings=named))
    _change(request, _unfinished(request), None, request.command.text)


def replace_one(request: Request) -> None:
    """Serves `drop` too, which has no text."""
    finding = _unfinished(request)
    standing = constraints.active(request.tx.db, finding.id)
    old = next((constraint for constraint in standing if constraint.id == request.command.argument), None)
    if old is None:
        raise Declined(
            "migrator.no-constraint", finding=finding, name=request.command.argument, standing=standing
        )
    _change(request, finding, old, request.command.text)


def _unfinished(request: Request) -> Finding:
    finding = request.finding()
    if finding.state in ("shipped", "dismissed"):
        raise Declined("migrator.finished", finding=finding)
    return finding


def _change(request: Request, finding: Finding, old: StoredConstraint | None, text: str) -> None:
    tx = request.tx
    if text and not _admitted(request, finding, text):
        return
    if old:
        constraints.retire(tx.db, finding.id, old.number)
    new = (
        constraints.add(tx.db, finding.id, guard.mask(text), request.author, request.post.id)
        if text
        else None
    )
    change = {"added": new.id if new else None, "retired": old.id if old else None}
    tx.event("constraint", finding.id, **change, by=request.author.name, post=request.post.id)
    reranked = _rerank(request, finding)
    again = finding.state in ("in-review", "approved")
    values = {"new": new, "old": old, "again": again, "reranked": reranked}
    request.tell(finding, "migrator.noted", **values)
    if again:
        review_again(tx, tx.finding(finding.id), request.actor(finding), request.origin)


def _admitted(request: Request, finding: Finding, text: str) -> bool:
    if len(text) > LONGEST or len(constraints.active(request.tx.db, finding.id)) >= MOST:
        raise Declined("migrator.too-much", longest=LONGEST, most=MOST)
    screening = guard.screen(text)
    request.tx.event(
        "input.decision",
        finding.id,
        agent=request.agent,
        decision="allow" if screening.allowed else "deny",
        reason=screening.reason,
        policy_version=guard.GUARD_VERSION,
        input=f"post {request.post.id}",
    )
    if not screening.allowed:
        request.reply("migrator.screened", reason=screening.reason)
    return screening.allowed


def _rerank(request: Request, finding: Finding) -> Finding | None:
    detail = findings.detail(request.tx.db, finding)
    if not detail:
        return None
    found = scanner.ScanFinding.from_json(detail)
    answered = reconcile.with_answers(request.tx, finding, found)
    return None if answered == found else request.tx.change(finding, **reconcile.columns(answered))
