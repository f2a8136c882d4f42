"""Follows each campaign: keeps its pinned count moving, and speaks when there is something to decide."""

from collections.abc import Sequence
from dataclasses import replace

from shiproom.roles.scout.campaigns import card, questions
from shiproom.state import campaigns, jobs, rooms
from shiproom.state.jobs import Job
from shiproom.workflow.campaigns import SETTLED, CampaignSummary
from shiproom.workflow.job_kinds import WORK
from shiproom.workflow.transaction import Place, Transaction

# One slow fix holds the card up for this long, and findings that trickle in get no more cards than this.
CARD_PATIENCE_MS = 3600 * 1000
# The answer to the last order stands in the room, so people get time to read it.
ARCHIVE_AFTER_MS = 24 * 3600 * 1000


def follow_campaigns(tx: Transaction) -> None:
    live = [campaign for campaign in campaigns.every(tx.db) if campaign.room_id]
    pending = [job for job in jobs.pending(tx.db) if job.kind in WORK] if live else []
    for campaign in live:
        # A move to another chat leaves the room behind.
        if not rooms.by_subject(tx.db, campaign.subject):
            campaigns.save(tx.db, replace(campaign, room_id="", ended_ms=campaign.ended_ms or tx.now_ms))
        elif not campaign.has_ended:
            members = set(campaign.members)
            _follow(tx, CampaignSummary.read(tx.db, campaign), [j for j in pending if j.finding in members])
        elif tx.now_ms - campaign.ended_ms >= ARCHIVE_AFTER_MS:
            tx.send("archive", "scout", Place(campaign.room_id))
            campaigns.save(tx.db, replace(campaign, room_id=""))


def is_card_due(summary: CampaignSummary, pending: Sequence[Job], now_ms: int) -> bool:
    campaign, reported = summary.campaign, card.reports(summary)
    news_ms = [
        f.changed_ms for f in summary.unsettled if reported.get(f.id) not in (None, campaign.shown.get(f.id))
    ]
    if not news_ms:
        return False
    is_rested = now_ms - campaign.last_card_ms >= CARD_PATIENCE_MS
    if pending:
        return is_rested and now_ms - min(news_ms) >= CARD_PATIENCE_MS
    return is_rested or not summary.by_standing["waiting for answers"]


def _follow(tx: Transaction, summary: CampaignSummary, pending: Sequence[Job]) -> None:
    _pin_progress(tx, summary, pending)
    # A plan that was put off must not keep the others' questions back.
    planning = [job for job in pending if job.kind == "plan"]
    if all(job.note for job in planning):
        summary = replace(summary, campaign=questions.ask(tx, summary, {job.finding for job in planning}))
    # Once an order has been carried out, so that an engineer gets one post for all of it.
    if all(job.note for job in pending if job.kind == "ship"):
        told = card.tell_engineers(tx, summary, SETTLED)
        if told != summary.campaign:
            summary = replace(summary, campaign=campaigns.save(tx.db, told))
    if is_card_due(summary, pending, tx.now_ms):
        card.post_card(tx, summary)
    elif not summary.unsettled and not pending:
        campaigns.save(tx.db, replace(summary.campaign, ended_ms=tx.now_ms))
        tx.event("campaign.ended", campaign=summary.campaign.number, **summary.counts)
        for place in (Place(summary.campaign.room_id), tx.intake):
            tx.post("scout", place, "campaign.ended", summary=summary)


def _pin_progress(tx: Transaction, summary: CampaignSummary, pending: Sequence[Job]) -> None:
    campaign = summary.campaign
    text = tx.context.messages.render(
        "campaign.progress",
        summary=summary,
        reading=sum(job.kind == "plan" for job in pending),
        put_off=[job for job in pending if job.note],
    )
    if rooms.write_document(tx.db, campaign.subject, "progress", tx.context.key("scout"), text):
        tx.send(
            "pin", "scout", Place(campaign.room_id), text=text, slot=f"document:{campaign.subject}:progress"
        )
