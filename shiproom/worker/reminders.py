"""What falls due with time: risk reviews, sunsets, reminders, a deputy's last day and the digest."""

from datetime import timedelta
from typing import Any

from shiproom.roles.scout.campaigns.follow import follow_campaigns
from shiproom.roles.scout.start import engineers
from shiproom.state import artifacts, constraints, findings, jobs, memos, outbox, spending
from shiproom.state.findings import Finding
from shiproom.workflow.campaigns import CampaignSummary, under_way
from shiproom.workflow.context import Context
from shiproom.workflow.progress import waits
from shiproom.workflow.transaction import Origin, Place, Transaction, open_transaction

TRACE = "calendar"
REMIND_AFTER_MS = 24 * 3600 * 1000
DIGEST_HOUR_UTC = 7


def keep_dates(context: Context) -> None:
    """Each thing is said once, however often this runs and on however many workers."""
    with open_transaction(context, TRACE) as tx:
        for finding in findings.with_risk_due(tx.db, tx.now.date().isoformat()):
            if memos.SAID_RISK_DUE.changed(tx.db, finding.risk_review_on, finding.id):
                tx.event("risk.due", finding.id, review_on=finding.risk_review_on)
                tx.post("shipper", tx.intake, "calendar.risk-due", finding=finding)
        for finding in findings.ranked(tx.db, "asking"):
            _remind(tx, finding)
        follow_campaigns(tx)
        for summary in under_way(tx.db):
            _remind_campaign(tx, summary)
        _end_delegation(tx)
        _digest(tx)
        today = tx.now.date().isoformat()
        rescan(
            tx,
            [repo for repo, last in memos.LAST_SCAN.every(tx.db).items() if "" < last.sunset < today],
        )
        if (memos.ADMITTED_ENGINEERS.get(tx.db) or []) != engineers(context):
            memos.ADMITTED_ENGINEERS.put(tx.db, engineers(context))
            tx.enqueue("admit", "admit", Origin("scout"))


def watch_branches(context: Context) -> None:
    """Look whether main has moved, in the repositories that someone has had scanned."""
    with open_transaction(context, TRACE) as tx:
        rescan(tx, list(memos.LAST_SCAN.every(tx.db)))


def rescan(tx: Transaction, repos: list[str]) -> None:
    repos = [repo for repo in repos if repo in tx.context.config.repos]
    if repos and not jobs.pending(tx.db, lane="rescan"):
        tx.enqueue("scan", "rescan", Origin("scout"), repos=repos)


def _remind(tx: Transaction, finding: Finding) -> None:
    plan = artifacts.latest(tx.db, finding.id, "plan")
    if plan is None or tx.now_ms - plan.time_ms < REMIND_AFTER_MS or not finding.room_id:
        return
    if memos.SAID_REMINDER.changed(tx.db, plan.time_ms, finding.id):
        thread = outbox.latest_post(tx.db, f"question:{finding.id}")
        answered = bool(constraints.active(tx.db, finding.id))
        place = Place(finding.room_id, thread)
        tx.post("migrator", place, "calendar.reminder", finding=finding, answered=answered)


def _remind_campaign(tx: Transaction, summary: CampaignSummary) -> None:
    campaign = summary.campaign
    if tx.now_ms - campaign.started_ms < REMIND_AFTER_MS or not summary.by_standing["waiting for answers"]:
        return
    if memos.SAID_REMINDER.changed(tx.db, campaign.started_ms, campaign.subject):
        parts = {campaign.room_id: (summary, campaign.subject)}
        for user_id, room_id in campaign.direct_rooms.items():
            parts[room_id] = summary.of_engineer(user_id), f"{campaign.subject}:{user_id}"
        for room_id, (part, subject) in parts.items():
            if waiting := part.by_standing["waiting for answers"]:
                place = Place(room_id, outbox.latest_post(tx.db, f"question:{subject}"))
                tx.post("migrator", place, "campaign.reminder", campaign=campaign, waiting=waiting)


def _end_delegation(tx: Transaction) -> None:
    memo = memos.DEPUTY.get(tx.db)
    if memo is None or not memo.id:
        return
    if not memo.stands_in_for(tx.context.config.lead_id):
        # For good, even if that lead returns.
        memos.DEPUTY.put(tx.db, memos.Deputy("", "", 0, memo.ordered_ms))
    elif tx.now_ms < memo.until_ms:
        return
    if memos.SAID_DELEGATION_ENDED.changed(tx.db, memo.ordered_ms):
        tx.event("delegation.expired", deputy=memo.name)
        tx.post("shipper", tx.intake, "calendar.delegation-ended", name=memo.name)


def _digest(tx: Transaction) -> None:
    day = (tx.now - timedelta(hours=DIGEST_HOUR_UTC)).date()
    last = memos.SAID_DIGEST.get(tx.db)
    # A workspace's first day has no yesterday to report on.
    if not memos.SAID_DIGEST.changed(tx.db, day.isoformat()) or last is None:
        return
    listed = findings.ranked(tx.db, "asking", "fixing", "in-review", "approved", "stuck")
    found = waits((each for each in listed if not each.is_quiet), jobs.pending(tx.db), tx.context.config.lead)
    values: dict[str, Any] = {
        "waits": [wait for wait in found if wait.is_person or (wait.job and wait.job.note)],
        "running": under_way(tx.db),
        "risks": findings.with_risk_due(tx.db, tx.now.date().isoformat()),
        "spent": spending.by_agent(tx.db, day=(day - timedelta(days=1)).isoformat()),
    }
    if any(values.values()):
        tx.post("scout", tx.intake, "calendar.digest", day=day, **values)
