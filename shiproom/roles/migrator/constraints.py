"""What engineers say becomes numbered constraints."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from shiproom import guard, scanner
from shiproom.chat.phrases import findings_in
from shiproom.roles.reviewer.commands import review_again
from shiproom.roles.scout import reconcile
from shiproom.state import constraints, findings
from shiproom.state.constraints import StoredConstraint
from shiproom.state.findings import Finding
from shiproom.verify import codec
from shiproom.workflow import answers, assign
from shiproom.workflow.answers import Statement
from shiproom.workflow.artifacts import Candidate, Plan
from shiproom.workflow.request import Declined, Request

# Every constraint goes into the signed approval, whose size is limited.
LONGEST = 2000
MOST = 30
# The rest of a record is for its signature, its encoding, and what else the reviewer attests.
MOST_SIGNED_BYTES = 120_000
ADDS = re.compile(r"(also|and|plus)\b", re.IGNORECASE)

# What is said, the constraint that it retires, and its number, which is 0 for the finding's next.
Amendment = tuple[Statement, StoredConstraint | None, int]


def constrain(request: Request) -> None:
    if not request.room_finding:
        named = findings_in(request.command.text)
        if len(named) != 1:
            raise Declined("migrator.which-finding")
        request = replace(request, command=replace(request.command, findings=named))
    finding = _unfinished(request)
    plan = Plan.latest(request.tx.db, finding.id)
    # The first release posted the question about the lifetime without storing it.
    questions = answers.with_lifetime_question(plan.questions, finding) if plan else ()
    answered = {c.question: c for c in constraints.active(request.tx.db, finding.id) if c.question}
    text = re.sub(rf"(?i)^\s*{finding.id}:?\s+(?=\d)", "", request.command.text)
    statements = statements_in(request, text, questions, answered, plan.text if plan else "")
    # A second answer to a question takes the place of the first, unless it adds to it.
    changes = [
        (each, None if ADDS.match(each.text) else answered.get(each.question), 0) for each in statements
    ]
    if admitted(request, finding.id, request.command.text):
        amend(request, finding, changes)


def statements_in(
    request: Request, text: str, questions: Sequence[str], answered: Collection[str], plan: str
) -> list[Statement]:
    today = request.tx.now.date()
    statements = answers.pair(text, questions, answered, today)
    account = request.tx.context.chat.accounts[request.agent].name
    is_addressed = bool(request.post.direct_to) or f"@{account}" in request.post.text.lower()
    said = " ".join([plan, *questions])
    if len(statements) == 1 and (doubt := answers.doubt(statements[0], said, is_addressed, today)):
        raise Declined(f"migrator.doubt-{doubt}")
    return statements


def replace_one(request: Request) -> None:
    """Serves `drop` too, which has no text."""
    finding = _unfinished(request)
    standing = constraints.active(request.tx.db, finding.id)
    old = next((constraint for constraint in standing if constraint.id == request.command.argument), None)
    if old is None:
        raise Declined(
            "migrator.no-constraint", finding=finding, name=request.command.argument, standing=standing
        )
    if not request.command.text or admitted(request, finding.id, request.command.text):
        amend(request, finding, [(Statement(request.command.text, old.question), old, 0)])


def _unfinished(request: Request) -> Finding:
    finding = request.finding()
    if finding.state in ("shipped", "dismissed"):
        raise Declined("migrator.finished", finding=finding)
    return finding


def amend(request: Request, finding: Finding, changes: Sequence[Amendment]) -> bool:
    """Returns whether that undoes a review."""
    tx, made = request.tx, []
    for statement, old, number in changes:
        new = None
        if old:
            constraints.retire(tx.db, finding.id, old.number)
        if statement.text:
            text = guard.mask(statement.text)
            new = constraints.add(
                tx.db, finding.id, text, request.author, request.post.id, statement.question, number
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
        _look_again(request, tx.finding(finding.id), any(statement.question for statement, _, _ in changes))
    return again


def _look_again(request: Request, finding: Finding, has_answers: bool) -> None:
    """No check reads an answer. The recipe does, and a no may mean that its fix must not ship."""
    tx, actor = request.tx, request.actor(finding)
    if has_answers and Candidate.required(tx.db, finding.id).written_by == "rules":
        assign.withdraw_approval(tx, finding, request.origin)
        assign.assign(
            tx, tx.move(finding, "answer anew", actor), "fix", request.origin, keep=finding.candidate
        )
    else:
        review_again(tx, finding, actor, request.origin)


def _require_room(new: Sequence[StoredConstraint], standing: Sequence[StoredConstraint]) -> None:
    """Declining undoes the whole post."""
    if len(standing) > MOST or any(len(constraint.text) > LONGEST for constraint in new):
        raise Declined("migrator.too-much", longest=LONGEST, most=MOST)
    needed = len(codec.dump([constraint.in_full for constraint in standing]))
    if needed > MOST_SIGNED_BYTES:
        raise Declined("migrator.too-large", room=MOST_SIGNED_BYTES // 1000, needed=math.ceil(needed / 1000))


def admitted(request: Request, finding_id: str, text: str) -> bool:
    screening = guard.screen(text)
    request.tx.event(
        "input.decision",
        finding_id,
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
