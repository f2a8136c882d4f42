"""Opening the rooms of findings, and admitting people to them."""

import re
from collections.abc import Iterable
from typing import Any

from shiproom.chat.model import Person, RoomRequest, room_marker
from shiproom.chat.phrases import MOST_CHARACTERS
from shiproom.roles.scout.campaigns.questions import post_questions
from shiproom.state import campaigns, findings, rooms
from shiproom.state.campaigns import Campaign
from shiproom.state.findings import Finding
from shiproom.templates.messages import Markdown
from shiproom.templates.template import RoomPlan
from shiproom.workflow import assign
from shiproom.workflow.artifacts import ApprovalCard, HeldPost
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.cards import card_slot
from shiproom.workflow.context import Context
from shiproom.workflow.lifecycle import UNFINISHED
from shiproom.workflow.progress import deputy
from shiproom.workflow.transaction import Origin, Place, Transaction

MOST_HELD_POSTS = 10


def open_room(attempt: JobAttempt) -> None:
    """With a `branch` in the payload, that is submitted instead of asking for a plan.

    As an `own-room` job, it gives a campaign's finding a room and leaves its work as it is.
    """
    context, finding = attempt.context, attempt.finding()
    settings = context.repository(finding.repo)
    engineer = Person(finding.engineer_id, finding.engineer)
    if not finding.campaign:
        engineer = engineer_of(context, settings.engineer, attempt.origin)
    people = [engineer.id, *([attempt.origin.person_id] if "branch" in attempt.job.payload else [])]
    room = context.chat.open_room(_finding_room(context, finding, engineer.id, people))
    link = context.chat.room_link(room)
    with attempt.final_transaction() as tx:
        finding = tx.finding(finding.id)
        finding = tx.change(finding, room_id=room.id, engineer=engineer.name, engineer_id=engineer.id)
        rooms.save(tx.db, rooms.OurRoom(finding.id, room.id, room.name, link))
        missing = "" if engineer.name.lower() == settings.engineer.lower().lstrip("@") else settings.engineer
        outside = engineer.name if engineer.id in room.absent else ""
        # One line can hold several uses, as a list of algorithms does.
        found = findings.detail(tx.db, finding).get("uses", [])
        uses = list({(use["path"], use["line"], use["snippet"]): use for use in found}.values())
        tx.post("scout", Place(room.id), "scout.room-opened", finding=finding, uses=uses, missing=missing)
        values: dict[str, Any] = {
            "finding": finding,
            "link": Markdown(link),
            "gated": bool(settings.pin) and settings.gate != "none",
            "outside": outside,
        }
        tx.post("scout", attempt.place(tx), "scout.started", **values)
        if finding.campaign:
            _catch_up(tx, finding)
        if "branch" in attempt.job.payload:
            assign.assign(tx, finding, "submit", attempt.origin, branch=attempt["branch"])
        elif attempt.job.kind == "open-room":
            assign.hand_off(tx, finding, "plan", attempt.origin)


def _catch_up(tx: Transaction, finding: Finding) -> None:
    """A campaign's finding has had no room so far. This one gets what would have been said there."""
    place, campaign = Place(finding.room_id), campaigns.get(tx.db, finding.campaign)
    if campaign and finding.id in campaign.asked:
        post_questions(tx, campaign, place, f"question:{finding.id}", [finding])
    for held in HeldPost.every(tx.db, finding.id)[-MOST_HELD_POSTS:]:
        tx.send("post", held.agent, place, **held.model_dump(exclude={"agent"}))
    if finding.state == "approved":
        card = ApprovalCard.required(tx.db, finding.id)
        # The signer's line must survive a card that is too long for a post.
        text = card.text if len(card.text) <= MOST_CHARACTERS else f"{card.line}\n\n{card.text}"
        tx.send("post", "reviewer", place, text=text, slot=card_slot(card.approval, place.room_id))


def engineer_of(context: Context, name: str, origin: Origin) -> Person:
    """A repository's engineer, or else whoever started the work. Nobody starts a pull request's item."""
    starter = Person(origin.person_id, origin.person)
    lead = Person(context.config.lead_id, context.config.lead)
    return _person(context, name) or (starter if starter.id else lead)


def admit_people(attempt: JobAttempt) -> None:
    """Bring a new engineer or deputy into the first room, and a deputy into the open ones."""
    context = attempt.context
    context.chat.open_room(template_room(context, context.template.intake))
    with context.database.reading() as db:
        active = [finding for finding in findings.ranked(db, *UNFINISHED) if finding.room_id]
        running = [campaign for campaign in campaigns.every(db) if not campaign.has_ended]
    for campaign in running:
        context.chat.open_room(campaign_room(context, campaign, []))
    for finding in active:
        context.chat.open_room(_finding_room(context, finding, finding.engineer_id, []))
    with attempt.final_transaction() as tx:
        tx.event("people.admitted", engineers=engineers(context), rooms=len(active) + 1)


def engineers(context: Context) -> list[str]:
    return sorted({repo.engineer for repo in context.config.repos.values() if repo.engineer})


def template_room(context: Context, plan: RoomPlan) -> RoomRequest:
    names = [*plan.users, *(engineers(context) if plan is context.template.intake else ())]
    people = [person.id for name in names if (person := _person(context, name))]
    return plan_request(plan, context.config.id, context.config.chat.prefix, _with_leaders(context, people))


def plan_request(plan: RoomPlan, workspace_id: str, prefix: str, people: tuple[str, ...]) -> RoomRequest:
    marker = room_marker(workspace_id, plan.key)
    return RoomRequest(
        prefix + plan.name, plan.title, plan.description, marker, plan.agents, people, plan.private
    )


def _finding_room(context: Context, finding: Finding, engineer_id: str, people: list[str]) -> RoomRequest:
    words = re.sub(r"[^a-z0-9]+", "-", f"{finding.id} {finding.repo} {finding.family}".lower())
    return RoomRequest(
        name=(context.config.chat.prefix + words)[:60].strip("-"),
        title=f"{finding.id} {finding.repo}: {finding.family or finding.title}"[:64],
        purpose=finding.title[:150],
        marker=room_marker(context.config.id, finding.id),
        agents=context.template.intake.agents,
        people=_with_leaders(context, [engineer_id, *people]),
    )


def campaign_room(context: Context, campaign: Campaign, people: list[str]) -> RoomRequest:
    words = re.sub(r"[^a-z0-9]+", "-", f"{campaign.subject} {campaign.family}".lower())
    return RoomRequest(
        name=(context.config.chat.prefix + words)[:60].strip("-"),
        title=campaign.title[:64],
        purpose=campaign.title[:150],
        # Numbers begin again after a lost database, and an old room's members must not come with them.
        marker=room_marker(context.config.id, f"{campaign.subject}{campaign.started_ms:013}"),
        agents=context.template.intake.agents,
        people=_with_leaders(context, people),
    )


def _with_leaders(context: Context, people: Iterable[str]) -> tuple[str, ...]:
    with context.database.reading() as db:
        standing_in = deputy(db, context.config.lead_id, int(context.clock() * 1000))
    everyone = [context.config.lead_id, standing_in.id if standing_in else "", *people]
    return tuple(dict.fromkeys(filter(None, everyone)))


def _person(context: Context, name: str) -> Person | None:
    person = context.chat.find_person(name) if name else None
    return person if person and person.active and not person.is_bot else None
