"""Starting findings within the limits, and opening their rooms."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from shiproom.chat.model import Person, RoomRequest, room_marker
from shiproom.roles import flow
from shiproom.roles.bench import Bench
from shiproom.roles.lifecycle import IN_PROGRESS, UNFINISHED
from shiproom.roles.overview import deputy
from shiproom.roles.run import Run
from shiproom.roles.scout.survey import SCOUT
from shiproom.roles.turn import Origin, Place, Turn
from shiproom.state import findings, rooms
from shiproom.state.findings import Finding
from shiproom.templates.messages import Markdown
from shiproom.templates.workbench import RoomPlan


@dataclass(frozen=True, slots=True)
class Obstacle:
    """The findings in the way. `same_file` when one is in this finding's file, else the cap is reached."""

    findings: Sequence[Finding]
    same_file: bool


def obstacle(finding: Finding, in_progress: Sequence[Finding], cap: int) -> Obstacle | None:
    neighbours = [f for f in in_progress if finding.path and (f.repo, f.path) == (finding.repo, finding.path)]
    if neighbours:
        return Obstacle(neighbours, same_file=True)
    return Obstacle(in_progress, same_file=False) if len(in_progress) >= cap else None


def start(turn: Turn, finding: Finding, origin: Origin) -> Obstacle | None:
    """Start it now, or put it in line."""
    cap = turn.bench.config.limits.findings_in_progress
    blocked = obstacle(finding, findings.ranked(turn.db, *IN_PROGRESS), cap)
    if blocked is None:
        flow.assign(turn, turn.move(finding, "start", SCOUT), "open-room", origin)
    elif not finding.queued:
        last = max((waiting.queued for waiting in findings.queued(turn.db)), default=0)
        turn.change(finding, queued=last + 1, engineer=origin.person, engineer_id=origin.person_id)
    return blocked


def start_queued(turn: Turn) -> None:
    for finding in findings.queued(turn.db):
        blocked = start(turn, finding, Origin(finding.engineer, finding.engineer_id))
        if blocked and not blocked.same_file:
            return


def open_room(run: Run) -> None:
    """With a `branch` in the payload, that is submitted instead of asking for a plan."""
    bench, finding = run.bench, run.finding()
    settings = bench.repository(finding.repo)
    assigned = _person(bench, settings.engineer)
    engineer = assigned or Person(run.origin.person_id, run.origin.person)
    people = [engineer.id, *([run.origin.person_id] if "branch" in run.job.payload else [])]
    room = bench.chat.open_room(_finding_room(bench, finding, engineer.id, people))
    link = bench.chat.room_link(room)
    with run.finishing() as turn:
        finding = turn.finding(finding.id)
        finding = turn.change(finding, room_id=room.id, engineer=engineer.name, engineer_id=engineer.id)
        rooms.save(turn.db, rooms.OurRoom(finding.id, room.id, room.name, link))
        missing = "" if assigned else settings.engineer
        outside = engineer.name if engineer.id in room.absent else ""
        uses = findings.detail(turn.db, finding).get("uses", [])
        turn.post("scout", Place(room.id), "scout.room-opened", finding=finding, uses=uses, missing=missing)
        values: dict[str, Any] = {
            "finding": finding,
            "link": Markdown(link),
            "gated": bool(settings.pin),
            "outside": outside,
        }
        turn.post("scout", run.place(turn), "scout.started", **values)
        if "branch" in run.job.payload:
            flow.assign(turn, finding, "submit", run.origin, branch=run["branch"])
        else:
            flow.hand_off(turn, finding, "plan", run.origin)


def admit_people(run: Run) -> None:
    """Bring a new engineer or deputy into the first room, and a deputy into the open ones."""
    bench = run.bench
    bench.chat.open_room(template_room(bench, bench.workbench.intake))
    with bench.database.reading() as db:
        active = [finding for finding in findings.ranked(db, *UNFINISHED) if finding.room_id]
    for finding in active:
        bench.chat.open_room(_finding_room(bench, finding, finding.engineer_id, []))
    with run.finishing() as turn:
        turn.event("people.admitted", engineers=engineers(bench), rooms=len(active) + 1)


def engineers(bench: Bench) -> list[str]:
    return sorted({repo.engineer for repo in bench.config.repos.values() if repo.engineer})


def template_room(bench: Bench, plan: RoomPlan) -> RoomRequest:
    names = [*plan.users, *(engineers(bench) if plan is bench.workbench.intake else ())]
    people = [person.id for name in names if (person := _person(bench, name))]
    return plan_request(plan, bench.config.id, _prefix(bench), _with_leaders(bench, people))


def plan_request(plan: RoomPlan, workspace_id: str, prefix: str, people: tuple[str, ...]) -> RoomRequest:
    marker = room_marker(workspace_id, plan.key)
    return RoomRequest(
        prefix + plan.name, plan.title, plan.description, marker, plan.agents, people, plan.private
    )


def _finding_room(bench: Bench, finding: Finding, engineer_id: str, people: list[str]) -> RoomRequest:
    words = re.sub(r"[^a-z0-9]+", "-", f"{finding.id} {finding.repo} {finding.family}".lower())
    return RoomRequest(
        name=(_prefix(bench) + words)[:60].strip("-"),
        title=f"{finding.id} {finding.repo}: {finding.family or finding.title}"[:64],
        purpose=finding.title[:150],
        marker=room_marker(bench.config.id, finding.id),
        agents=bench.workbench.intake.agents,
        people=_with_leaders(bench, [engineer_id, *people]),
    )


def _with_leaders(bench: Bench, people: Iterable[str]) -> tuple[str, ...]:
    with bench.database.reading() as db:
        standing_in = deputy(db, int(bench.clock() * 1000))
    everyone = [bench.config.lead_id, standing_in.id if standing_in else "", *people]
    return tuple(dict.fromkeys(filter(None, everyone)))


def _person(bench: Bench, name: str) -> Person | None:
    person = bench.chat.find_person(name) if name else None
    return person if person and person.active and not person.is_bot else None


def _prefix(bench: Bench) -> str:
    return bench.config.mattermost.prefix if bench.config.mattermost else ""
