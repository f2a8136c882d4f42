"""Orders that list several findings. Each is decided as if it stood alone, and one post answers for all."""

from collections.abc import Callable
from dataclasses import replace

from shiproom import guard
from shiproom.chat.phrases import MOST_FINDINGS
from shiproom.errors import Refused
from shiproom.signing.drafts import DEFAULT_REVIEW
from shiproom.signing.orders import day_of
from shiproom.state import findings, jobs
from shiproom.state.memos import Batch, BatchItem
from shiproom.workflow import batch_answer
from shiproom.workflow.artifacts import ReviewResult
from shiproom.workflow.cards import is_shown
from shiproom.workflow.request import Declined, Request


def obey_each(request: Request, obey: Callable[[Request], None], *, at_once: bool = False) -> list[str]:
    """Returns the findings that were not refused. Unless `at_once`, a job answers for each of them."""
    request.require_lead()
    command, place = request.command, request.place
    items = tuple(_obey_one(request, finding, obey, at_once) for finding in command.findings)
    review_on = command.day or day_of(request.post.created_ms) + DEFAULT_REVIEW
    batch = Batch(
        command.verb,
        request.agent,
        request.author.name,
        place.room_id,
        place.thread_id,
        items,
        command.repeated,
        reason=guard.mask(command.text),
        review_on=str(review_on) if command.verb == "accept-risk" else "",
    )
    batch_answer.begin(request.tx, request.post.id, batch)
    return [item.finding for item in items if item.status != "failed"]


def name_them(request: Request) -> None:
    """Answers "ship all" with an order that would work. Its findings are those that it excepts."""
    tx = request.tx
    left_out = {*request.command.findings, *(job.finding for job in jobs.pending(tx.db, kind="ship"))}
    approved = [
        f"{finding.id} {finding.candidate[:10]}"
        for finding in sorted(findings.ranked(tx.db, "approved"), key=lambda finding: finding.number)
        if finding.id not in left_out
        and is_shown(tx.db, ReviewResult.required(tx.db, finding.id).approval, request.post.room_id)
    ]
    raise Declined("batch.name-them", agent=request.agent, approved=approved[:MOST_FINDINGS])


def _obey_one(request: Request, finding: str, obey: Callable[[Request], None], at_once: bool) -> BatchItem:
    tx = request.tx
    try:
        with tx.savepoint():
            obey(replace(request, command=request.command.about(finding)))
    except Declined as declined:
        reason, text = declined.message, batch_answer.say(tx, declined.message, **declined.values)
    except Refused as refusal:
        reason, text = refusal.code, batch_answer.say(tx, "batch.reason", reason=refusal)
    else:
        return BatchItem(finding, "done" if at_once else "waiting")
    told = {"sender": request.author.name, "reason": reason, "answer": text}
    tx.event("command.refused", finding, agent=request.agent, verb=request.command.verb, **told)
    return BatchItem(finding, "failed", text)
