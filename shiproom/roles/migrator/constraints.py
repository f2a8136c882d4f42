"""What engineers say becomes numbered constraints."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from shiproom import guard, scanner
from shiproom.chat.phrases import findings_in
from shiproom.roles.reviewer.commands import review_again
from shiproom.roles.scout import reconcile
from shiproom.state import constraints, findings
from shiproom.state.constraints import StoredConstraint
from shiproom.state.findings import Finding
from shiproom.verify import codec
from shiproom.workflow import answers
from shiproom.workflow.answers import Statement
from shiproom.workflow.artifacts import Plan
from shiproom.workflow.request import Declined, Request

# Every constraint goes into the signed approval, whose size is limited.
LONGEST = 2000
MOST = 30
# The rest of a record is for its signature, its encoding, and what else the reviewer attests.
MOST_SIGNED_BYTES = 120_000
ADDS = re.compile(r"(also|and|plus)\b", re.IGNORECASE)

# What is said, and the constraint that it retires.
Amendment = tuple[Statement, StoredConstraint | None]


def constrain(request: Request) -> None:
    if not request.room_finding:
        named = findings_in(request.command.text)
        if len(named) != 1:
            raise Declined("migrator.which-finding")
        request = replace(request, command=replace(request.command, findings=named))
    finding, text, today = _unfinished(request), request.command.text, request.tx.now.date()
    plan = Plan.latest(request.tx.db, finding.id)
    # The first release posted the question about the lifetime without storing it.
    questions = answers.with_lifetime_question(plan.questions, finding) if plan else ()
    answered = {c.question: c for c in constraints.active(request.tx.db, finding.id) if c.question}
    statements = answers.pair(
        re.sub(rf"(?i)^\s*{finding.id}:?\s+(?=\d)", "", text), questions, answered, today
    )
    account = request.tx.context.chat.accounts[request.agent].name
    is_addressed = bool(request.post.direct_to) or f"@{account}" in request.post.text.lower()
    said = " ".join([plan.text if plan else "", *questions])
    if len(statements) == 1 and (doubt := answers.doubt(statements[0], said, is_addressed, today)):
        raise Declined(f"migrator.doubt-{doubt}")
    # A second answer to a question takes the place of the first, unless it adds to it.
    changes = [(item, None if ADDS.match(item.text) else answered.get(item.question)) for item in statements]
    _change(request, finding, changes)


def replace_one(request: Request) -> None:
    """Serves `drop` too, which has no text."""
    finding = _unfinished(request)
    standing = constraints.active(request.tx.db, finding.id)
    old = next((constraint for constraint in standing if constraint.id == request.command.argument), None)
    if old is None:
        raise Declined(
            "migrator.no-constraint", finding=finding, name=request.command.argument, standing=standing
        )
    _change(request, finding, [(Statement(request.command.text, old.question), old)])


def _unfinished(request: Request) -> Finding:
    finding = request.finding()
    if finding.state in ("shipped", "dismissed"):
        raise Declined("migrator.finished", finding=finding)
    return finding


def _change(request: Request, finding: Finding, changes: Sequence[Amendment]) -> None:
    tx = request.tx
    if request.command.text and not _admitted(request, finding, request.command.text):
        return
    made = []
    for statement, old in changes:
        new = None
        if old:
            constraints.retire(tx.db, finding.id, old.number)
        if statement.text:
            text = guard.mask(statement.text)
            new = constraints.add(
                tx.db, finding.id, text, request.author, request.post.id, statement.question
            )
        change = {"added": new.id if new else None, "retired": old.id if old else None}
        tx.event("constraint", finding.id, **change, by=request.author.name, post=request.post.id)
        made.append((new, old))
    if request.command.text:
        _require_room([new for new, _ in made if new], constraints.active(tx.db, finding.id))
    reranked = _rerank(request, finding)
    again = finding.state in ("in-review", "approved")
    request.tell(finding, "migrator.noted", changes=made, again=again, reranked=reranked)
    if again:
        review_again(tx, tx.finding(finding.id), request.actor(finding), request.origin)


def _require_room(new: Sequence[StoredConstraint], standing: Sequence[StoredConstraint]) -> None:
    """Declining undoes the whole post."""
    if len(standing) > MOST or any(len(constraint.text) > LONGEST for constraint in new):
        raise Declined("migrator.too-much", longest=LONGEST, most=MOST)
    needed = len(codec.dump([constraint.in_full for constraint in standing]))
    if needed > MOST_SIGNED_BYTES:
        raise Declined("migrator.too-large", room=MOST_SIGNED_BYTES // 1000, needed=math.ceil(needed / 1000))


def _admitted(request: Request, finding: Finding, text: str) -> bool:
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
