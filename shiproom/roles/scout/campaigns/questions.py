"""A campaign's questions: each is asked once, under one number, however many findings raise it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from shiproom.state import campaigns, constraints
from shiproom.state.campaigns import Campaign
from shiproom.state.constraints import StoredConstraint
from shiproom.state.findings import Finding
from shiproom.workflow.artifacts import Plan
from shiproom.workflow.campaigns import CampaignSummary, by_reason
from shiproom.workflow.transaction import Place, Transaction


@dataclass(frozen=True)
class SharedQuestion:
    number: int
    text: str
    # Those that raise it, and the answers that they have so far.
    findings: list[Finding]
    answers: list[StoredConstraint]


def ask(tx: Transaction, summary: CampaignSummary) -> Campaign:
    """For the findings that have a plan and were not asked about yet."""
    campaign = summary.campaign
    fresh = [
        finding for finding in summary.by_standing["waiting for answers"] if finding.id not in campaign.asked
    ]
    plans = {finding.id: plan for finding in fresh if (plan := Plan.latest(tx.db, finding.id))}
    if not plans:
        return campaign
    raised = (question for plan in plans.values() for question in plan.questions)
    questions = tuple(dict.fromkeys([*campaign.questions, *raised]))
    campaign = campaigns.save(tx.db, replace(campaign, questions=questions, asked=(*campaign.asked, *plans)))
    asked = [finding for finding in fresh if finding.id in plans]
    post_questions(tx, campaign, Place(campaign.room_id), asked, slot=f"question:{campaign.subject}")
    for user_id in campaign.direct_rooms.keys() & {finding.engineer_id for finding in asked}:
        own = [finding for finding in asked if finding.engineer_id == user_id]
        post_questions(
            tx, campaign, Place(campaign.direct_rooms[user_id]), own, slot=direct_slot(campaign, user_id)
        )
    return campaign


def direct_slot(campaign: Campaign, user_id: str) -> str:
    return f"question:{campaign.subject}:{user_id}"


def post_questions(
    tx: Transaction,
    campaign: Campaign,
    place: Place,
    listed: Sequence[Finding],
    slot: str,
    revise: bool = False,
) -> None:
    """It names these findings alone, so an engineer's copy shows no other service."""
    raised_by: dict[str, list[Finding]] = defaultdict(list)
    by_plan: dict[str, list[Finding]] = defaultdict(list)
    answers: dict[str, dict[int, StoredConstraint]] = defaultdict(dict)
    for finding in listed:
        plan = Plan.required(tx.db, finding.id)
        by_plan[plan.text].append(finding)
        for question in plan.questions:
            raised_by[question].append(finding)
        for told in constraints.active(tx.db, finding.id):
            answers[told.question][told.number] = told
    questions = [
        SharedQuestion(number, text, raised_by[text], list(answers[text].values()))
        for number, text in enumerate(campaign.questions, 1)
        if text in raised_by
    ]
    is_shared = place.room_id == campaign.room_id
    declined = CampaignSummary.read(tx.db, campaign).by_standing["declined"] if is_shared else []
    tx.post(
        "migrator",
        place,
        "campaign.questions",
        action="revise" if revise else "post",
        slot=slot,
        campaign=campaign,
        listed=listed,
        plans=sorted(by_plan.items(), key=lambda group: -len(group[1])),
        questions=questions,
        is_shared=is_shared,
        declined=by_reason(declined),
    )
