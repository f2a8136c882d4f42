"""Opening the rooms of findings, and admitting people to them."""

import re
from collections.abc import Iterable
from typing import Any

from shiproom.chat.model import Person, RoomRequest, room_marker
from shiproom.state import findings, rooms
from shiproom.state.findings import Finding
from shiproom.templates.messages import Markdown
from shiproom.templates.template import RoomPlan
from shiproom.workflow import assign
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.context import Context
from shiproom.workflow.lifecycle import UNFINISHED
from shiproom.workflow.progress import deputy
from shiproom.workflow.transaction import Place


def open_room(attempt: JobAttempt) -> None:
    """With a `branch` in the payload, that is submitted instead of asking for a plan."""
    context, finding = attempt.context, attempt.finding()
    settings = context.repository(finding.repo)
    assigned = _person(context, settings.engineer)
    starter = Person(attempt.origin.person_id, attempt.origin.person)
    # Nobody in the chat has started an item that came from a pull request.
    engineer = assigned or (starter if starter.id else Person(context.config.lead_id, context.config.lead))
    people = [engineer.id, *([attempt.origin.person_id] if "branch" in attempt.job.payload else [])]
    room = context.chat.open_room(_finding_room(context, finding, engineer.id, people))
    link = context.chat.room_link(room)
    with attempt.final_transaction() as tx:
        finding = tx.finding(finding.id)
        finding = tx.change(finding, room_id=room.id, engineer=engineer.name, engineer_id=engineer.id)
        rooms.save(tx.db, rooms.OurRoom(finding.id, room.id, room.name, link))
        missing = "" if assigned else settings.engineer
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
        if "branch" in attempt.job.payload:
            assign.assign(tx, finding, "submit", attempt.origin, branch=attempt["branch"])
        else:
            assign.hand_off(tx, finding, "plan", attempt.origin)


def admit_people(attempt: JobAttempt) -> None:
    """Bring a new engineer or deputy into the first room, and a deputy into the open ones."""
    context = attempt.context
    context.chat.open_room(template_room(context, context.template.intake))
    with context.database.reading() as db:
        active = [finding for finding in findings.ranked(db, *UNFINISHED) if finding.room_id]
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


def _with_leaders(context: Context, people: Iterable[str]) -> tuple[str, ...]:
    with context.database.reading() as db:
        standing_in = deputy(db, int(context.clock() * 1000))
    everyone = [context.config.lead_id, standing_in.id if standing_in else "", *people]
    return tuple(dict.fromkeys(filter(None, everyone)))


def _person(context: Context, name: str) -> Person | None:
    person = context.chat.find_person(name) if name else None
    return person if person and person.active and not person.is_bot else None
