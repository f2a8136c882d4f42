"""The lead's orders, as far as they can be decided at once. The signer checks each again for itself."""

from functools import partial

from shiproom import guard
from shiproom.errors import Refused
from shiproom.roles.migrator.commands import resume as resume_work
from shiproom.roles.scout import decisions
from shiproom.roles.scout.reconcile import close_room
from shiproom.roles.shipper.batch import obey_each
from shiproom.state import campaigns, jobs, memos, rooms
from shiproom.state.findings import Finding
from shiproom.templates.messages import Markdown
from shiproom.templates.template import INTAKE
from shiproom.workflow import assign, batch_answer, work_limit
from shiproom.workflow.artifacts import Candidate, ReviewResult
from shiproom.workflow.cards import is_shown
from shiproom.workflow.request import Declined, Request


def ship(request: Request) -> None:
    if len(request.command.findings) > 1:
        obey_each(request, partial(_queue_ship, batch=request.post.id))
    else:
        _queue_ship(request)


def _queue_ship(request: Request, **payload: str) -> None:
    tx, finding = request.tx, _subject(request)
    if finding.state != "approved":
        raise Declined("shipper.not-approved", finding=finding)
    _require_unpaused(request)
    if jobs.pending(tx.db, finding=finding.id, kind="ship"):
        raise Declined("shipper.already-ordered", finding=finding)
    verdict = ReviewResult.required(tx.db, finding.id)
    if finding.campaign and not is_shown(tx.db, verdict.approval, request.post.room_id):
        room = rooms.by_subject(tx.db, campaigns.subject_of(finding.campaign))
        raise Declined(
            "campaign.card-not-shown", finding=finding, link=Markdown(room.link if room else INTAKE)
        )
    tx.enqueue("ship", finding.repo, request.origin, finding.id, approval=verdict.approval, **payload)


def revert(request: Request) -> None:
    finding = _subject(request)
    if finding.state != "shipped":
        raise Refused("not-shipped", f"{finding.id} is {finding.state}, so there is no ship to revert.")
    _require_unpaused(request)
    request.tx.enqueue("revert", finding.repo, request.origin, finding.id)


def accept_risk(request: Request) -> None:
    if len(request.command.findings) > 1:
        obey_each(request, partial(_queue_risk, batch=request.post.id))
    else:
        _queue_risk(request)


def _queue_risk(request: Request, **payload: str) -> None:
    finding = _subject(request)
    if guard.mask(request.command.text) != request.command.text:
        raise Refused("secret", "That reason seems to hold a secret, and it would stay in Git for good.")
    request.tx.enqueue("accept-risk", finding.repo, request.origin, finding.id, **payload)


def reject(request: Request) -> None:
    tx, finding = request.tx, _subject(request)
    reason = guard.mask(request.command.text)
    assign.withdraw_approval(tx, finding, request.origin, order=True)
    finding = tx.move(finding, "reject", request.actor(finding), rounds=0)
    request.tell(finding, "shipper.rejected", reason=reason, by=request.author.name)
    written_by = Candidate.required(tx.db, finding.id).written_by
    if written_by == "model":
        assign.assign(tx, finding, "fix", request.origin, feedback=f"The lead rejected it: {reason}")
    else:
        advice = "resubmit" if written_by == "person" else "by-hand"
        assign.stall(
            tx, finding, request.agent, f"Rejected by {request.author.name}: {reason}", advice=advice
        )


def dismiss(request: Request) -> None:
    tx = request.tx
    if len(request.command.findings) > 1:
        dismissed = obey_each(request, _dismiss, at_once=True)
        for finding in map(tx.finding, dismissed):
            for place in batch_answer.own_rooms(tx, finding, request.post.room_id):
                tx.post(request.agent, place, "shipper.dismissed", finding=finding)
            close_room(tx, finding)
    else:
        _dismiss(request)
        finding = tx.finding(request.command.finding)
        request.tell(finding, "shipper.dismissed")
        close_room(tx, finding)


def _dismiss(request: Request) -> None:
    tx, finding = request.tx, _subject(request)
    assign.withdraw_approval(tx, finding, request.origin)
    values = {"reason": guard.mask(request.command.text), "helper": f"@{request.author.name}"}
    finding = tx.move(finding, "dismiss", request.actor(finding), **values)
    assign.stop_work(tx, finding)
    decisions.forget(tx.db, finding, "dismissal")


def extend(request: Request) -> None:
    tx, finding = request.tx, _subject(request)
    finding = tx.change(finding, extensions=finding.extensions + 1)
    tokens = tx.context.config.budgets.finding_tokens * (1 + finding.extensions)
    tx.event("budget.extended", finding.id, tokens=tokens, by=request.author.name)
    resumed = finding.state == "stuck" and finding.resume == "extend"
    at_once = resumed and work_limit.in_the_way(tx, finding) is None
    request.tell(finding, "shipper.extended", tokens=tokens, resumed=at_once)
    if resumed:
        resume_work(tx, finding, request.actor(finding), request.origin)


def publish(request: Request) -> None:
    tx, finding = request.tx, _subject(request)
    memos.PUBLISHED_BY.put(tx.db, request.author.name, finding.id)
    tx.event("finding.published", finding.id, by=request.author.name)
    tx.look_at_forge(finding.repo)
    resumed = finding.state == "stuck" and finding.resume == "publish"
    request.tell(finding, "forge.published", resumed=resumed and work_limit.in_the_way(tx, finding) is None)
    if resumed:
        resume_work(tx, finding, request.actor(finding), request.origin)


def pause(request: Request) -> None:
    """Serves `resume` too. A pause holds from this moment; a resume only once the signer agrees."""
    _require_our_room(request)
    pausing = request.command.verb == "pause"
    if pausing:
        memos.PAUSED_BY.put(request.tx.db, request.author.name)
    request.tx.enqueue("pause", "pause", request.origin, pausing=pausing)


def delegate(request: Request) -> None:
    """Serves `withdraw delegation` too."""
    _require_our_room(request)
    if request.author.id != request.tx.context.config.lead_id:
        raise Refused(
            "not-lead", "Only the lead can delegate or withdraw a delegation. It cannot be passed on."
        )
    repos = [
        name for name, repo in request.tx.context.config.repos.items() if repo.pin and repo.gate != "none"
    ]
    if not repos:
        raise Refused("not-gated", "A delegation is a signed record. Run `shiproom gate install NAME` first.")
    if request.command.verb == "withdraw-delegation":
        # At once, since the deputy's `dismiss` needs no signer, and no repository may be in reach.
        memos.DEPUTY.put(request.tx.db, memos.Deputy("", "", 0, request.post.created_ms))
    request.tx.enqueue("delegate", "delegate", request.origin, repos=repos)


def _subject(request: Request) -> Finding:
    request.require_lead()
    return request.finding()


def _require_our_room(request: Request) -> None:
    request.require_lead()
    if request.subject != INTAKE and not (request.room_finding or request.room_campaign):
        room = rooms.by_subject(request.tx.db, INTAKE)
        raise Declined("shipper.intake-only", link=Markdown(room.link if room else INTAKE))


def _require_unpaused(request: Request) -> None:
    if paused_by := memos.PAUSED_BY.get(request.tx.db):
        raise Declined("shipper.is-paused", by=paused_by)
