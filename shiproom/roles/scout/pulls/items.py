"""Links a pull request with the item that ships it, and raises one where its cryptography needs that."""

from dataclasses import replace
from typing import Any

from shiproom.forges.protocol import PullRequest
from shiproom.roles.scout.pulls.view import View
from shiproom.roles.scout.reconcile import SCOUT, close_room, raise_finding
from shiproom.state import findings, jobs, memos
from shiproom.state.findings import Finding
from shiproom.state.memos import PullRecord
from shiproom.templates.messages import Markdown
from shiproom.workflow import assign, pull_names, work_limit
from shiproom.workflow.artifacts import Candidate
from shiproom.workflow.lifecycle import UNFINISHED
from shiproom.workflow.transaction import Origin, Transaction


def follow(tx: Transaction, view: View, pull: PullRequest, record: PullRecord) -> PullRecord:
    item = findings.get(tx.db, record.finding)
    is_raised = record.is_raised and item is not None and item.state in UNFINISHED
    if other := _submitted_for(tx, view.repo, pull, record.finding if is_raised else ""):
        if is_raised:
            withdraw(tx, record, f"its pull request is now part of {other.id}")
        return replace(record, finding=other.id, is_raised=False, handled=pull.head)
    if record.handled == pull.head and (record.examined.total or not is_raised):
        return record
    if not record.examined.total:
        withdraw(tx, record, "its pull request no longer changes the cryptography")
        return replace(record, finding="", is_raised=False, handled=record.handled if pull.is_fork else "")
    if pull.is_fork:
        # A stranger's every push must not become a post.
        if not record.handled:
            name = pull_names.pinned(pull.number, pull.head)
            values: dict[str, Any] = {
                "repo": view.repo,
                "pull": pull,
                "examined": record.examined,
                "name": name,
            }
            tx.post("scout", tx.intake, "forge.fork", link=Markdown(pull.url), **values)
        return replace(record, finding="", handled=pull.head)
    if item and is_raised:
        return _resubmit(tx, item, pull, record)
    return record if pull.is_draft else _raise(tx, view, pull, record)


def introduce(tx: Transaction, pull: PullRequest, record: PullRecord) -> PullRecord:
    """Link the pull request in its item's room, once that is open."""
    item = findings.get(tx.db, record.finding)
    if item is None or item.room_id in ("", record.linked_in):
        return record
    tx.event("pull.linked", item.id, number=pull.number, url=pull.url)
    values: dict[str, Any] = {"finding": item, "pull": pull, "record": record, "link": Markdown(pull.url)}
    tx.post("scout", tx.room_of(item), "forge.linked", **values)
    return replace(record, linked_in=item.room_id)


def withdraw(tx: Transaction, record: PullRecord, reason: str) -> None:
    """Close the item that was raised for this pull request alone, if there is one."""
    item = findings.get(tx.db, record.finding) if record.is_raised else None
    if item and item.state in UNFINISHED:
        assign.withdraw_approval(tx, item, Origin("scout"))
        assign.stop_work(tx, item)
        item = tx.move(item, "withdraw", SCOUT, reason=reason, helper=SCOUT.name)
        tx.post("scout", tx.room_of(item), "scout.vanished", finding=item)
        close_room(tx, item)


def _submitted_for(tx: Transaction, repo: str, pull: PullRequest, excepted: str) -> Finding | None:
    """The finding whose work branch this is, or for which a member has submitted it."""
    for finding in findings.ranked(tx.db, *UNFINISHED, repo=repo):
        if finding.id == excepted or (finding.state == "open" and not finding.queued):
            continue
        if any(pull_names.names(pull, name) for name in (finding.branch, _submitted(tx, finding))):
            return finding
    return None


def _submitted(tx: Transaction, finding: Finding) -> str:
    queued = memos.QUEUED_WORK.get(tx.db, finding.id) if finding.queued else None
    asked = [queued.payload] if queued else [job.payload for job in jobs.pending(tx.db, finding=finding.id)]
    candidate = Candidate.latest(tx.db, finding.id)
    return next((each["branch"] for each in asked if "branch" in each), candidate.branch if candidate else "")


def _raise(tx: Transaction, view: View, pull: PullRequest, record: PullRecord) -> PullRecord:
    title = f"Branch {pull.branch}, from {''.join(pull.author.split()) or 'someone'}"
    engineer = view.settings.engineer or tx.context.config.lead
    item = raise_finding(tx, view.repo, "branch", title, engineer=engineer)
    record = replace(record, finding=item.id, is_raised=True, text="")
    tx.post(
        "scout", tx.intake, "forge.raised", finding=item, pull=pull, record=record, link=Markdown(pull.url)
    )
    return _submit(tx, item, pull, record)


def _resubmit(tx: Transaction, item: Finding, pull: PullRequest, record: PullRecord) -> PullRecord:
    """A ship that is under way notices the push by itself, and answers the lead's order."""
    if jobs.pending(tx.db, finding=item.id, kind="ship"):
        return record
    candidate = Candidate.latest(tx.db, item.id)
    if candidate and candidate.tip == pull.head and item.state in ("in-review", "approved"):
        return replace(record, handled=pull.head)
    if item.room_id:
        tx.post("scout", tx.room_of(item), "forge.pushed", finding=item, pull=pull)
    assign.withdraw_approval(tx, item, Origin("scout"))
    return _submit(tx, tx.change(item, rounds=0), pull, record)


def _submit(tx: Transaction, item: Finding, pull: PullRequest, record: PullRecord) -> PullRecord:
    # A name on a forge is nobody's in the chat, so the work is done in the scout's own.
    origin = Origin("scout", room_id=tx.room_of(item).room_id)
    job = "submit" if item.room_id else "open-room"
    work_limit.begin(tx, item, "submit", SCOUT, job, origin, branch=pull.branch)
    return replace(record, handled=pull.head)
