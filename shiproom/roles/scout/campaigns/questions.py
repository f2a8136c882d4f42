"""A campaign's questions: each is asked once, under one number, however many findings raise it."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from shiproom.roles.scout.campaigns.card import reports, tell_engineer
from shiproom.state import campaigns, constraints
from shiproom.state.campaigns import Campaign
from shiproom.state.constraints import StoredConstraint
from shiproom.state.findings import Finding
from shiproom.state.outbox import Action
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


def ask(tx: Transaction, summary: CampaignSummary, unplanned: Collection[str]) -> Campaign:
    """For the findings that have a plan and were not asked about yet. It also names what was declined."""
    campaign, waiting = summary.campaign, summary.by_standing["waiting for answers"]
    passed_over = {*campaign.asked, *unplanned}
    plans = {f.id: plan for f in waiting if f.id not in passed_over and (plan := Plan.latest(tx.db, f.id))}
    if not plans:
        return campaign
    raised = (question for plan in plans.values() for question in plan.questions)
    questions = tuple(dict.fromkeys([*campaign.questions, *raised]))
    campaign = replace(campaign, questions=questions, asked=(*campaign.asked, *plans))
    asked, declined = [finding for finding in waiting if finding.id in plans], summary.by_standing["declined"]
    post_questions(tx, campaign, Place(campaign.room_id), f"question:{campaign.subject}", asked, declined)
    for user_id in campaign.direct_rooms:
        own = summary.of_engineer(user_id)
        if listed := [finding for finding in asked if finding.engineer_id == user_id]:
            ask_engineer(tx, replace(own, campaign=campaign), user_id, listed)
        else:
            tell_engineer(tx, own, user_id, ["declined"])
    return campaigns.save(tx.db, replace(campaign, shown=campaign.shown | reports(summary, ["declined"])))


def ask_engineer(
    tx: Transaction, own: CampaignSummary, user_id: str, listed: Sequence[Finding], action: Action = "post"
) -> None:
    campaign = own.campaign
    place, slot = Place(campaign.direct_rooms[user_id]), f"question:{campaign.subject}:{user_id}"
    post_questions(tx, campaign, place, slot, listed, own.by_standing["declined"], action)


def without_path(plan: str, path: str) -> str:
    """So that the same plan for two files reads the same."""

    def other_words(found: re.Match[str]) -> str:
        words = f"line {found[1]}" if found[1] else "the file"
        return words.capitalize() if plan[: found.start()][-2:] in ("", ". ") else words

    return re.sub(rf"(?<![\w./-]){re.escape(path)}(?::(\d+))?(?![\w/-]|\.\w)", other_words, plan)


def post_questions(
    tx: Transaction,
    campaign: Campaign,
    place: Place,
    slot: str,
    listed: Sequence[Finding],
    declined: Sequence[Finding] = (),
    action: Action = "post",
) -> None:
    """It names these findings alone, so an engineer's copy shows no other service."""
    raised_by: dict[str, list[Finding]] = defaultdict(list)
    by_plan: dict[str, list[Finding]] = defaultdict(list)
    answers: dict[str, dict[int, StoredConstraint]] = defaultdict(dict)
    for finding in listed:
        plan = Plan.required(tx.db, finding.id)
        by_plan[without_path(plan.text, finding.path)].append(finding)
        for question in plan.questions:
            raised_by[question].append(finding)
        for told in constraints.active(tx.db, finding.id):
            answers[told.question][told.number] = told
    questions = [
        SharedQuestion(number, text, raised_by[text], list(answers[text].values()))
        for number, text in enumerate(campaign.questions, 1)
        if text in raised_by
    ]
    tx.post(
        "migrator",
        place,
        "campaign.questions",
        action=action,
        slot=slot,
        campaign=campaign,
        listed=listed,
        plans=sorted(by_plan.items(), key=lambda group: -len(group[1])),
        questions=questions,
        is_shared=place.room_id == campaign.room_id,
        declined=by_reason(declined),
    )
