"""Workspaces of any size. The histories are really signed; the database is filled directly."""

import random
import time
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.judge.histories import Ships
from shiproom.config import Workspace
from shiproom.state import events, findings, memos
from shiproom.state.database import Database
from shiproom.state.findings import Finding
from shiproom.workspace.create import InitOptions, create_workspace

SHIPS_A_REPOSITORY = 4
EVENTS_A_SHIP = 30
DAY_MS = 86_400_000
KINDS = (
    ("RSA", "RSA encryption", "harvest-now"),
    ("ECDSA", "ECDSA signatures", "signature"),
    ("SHA-1", "SHA-1 hashing", "broken-today"),
    ("AES-128", "AES-128 encryption", "below-policy"),
)
STATES = {"open": 86, "dismissed": 10, "asking": 2, "approved": 1, "stuck": 1}


class SmallShips(Ships):
    files = 10


@dataclass(frozen=True)
class Service:
    name: str
    git_dir: Path
    pin: str
    # Finding number: the commit that shipped it.
    ships: dict[int, str]


def make_service(folder: Path, index: int) -> Service:
    ships, landed = SmallShips(), {}
    ships.changes = index * SHIPS_A_REPOSITORY
    for _ in range(SHIPS_A_REPOSITORY):
        ships.ship()
        landed[ships.changes] = ships.tip
    name = f"service-{index:03}"
    ships.send(folder / f"{name}.git")
    return Service(name, folder / f"{name}.git", ships.pin, landed)


def make_workspace(folder: Path, services: list[Service], count: int) -> Workspace:
    workspace, dice = create_workspace(folder, InitOptions("lead")).workspace, random.Random(1)
    with workspace.editing() as document:
        document["repos"] = {
            s.name: {"url": str(s.git_dir), "test": "true", "pin": s.pin, "gate": "enforced"}
            for s in services
        }
    shipped = {number: service for service in services for number in service.ships}
    with closing(Database.open(workspace)) as database, database.writing() as db:
        for service in services:
            scan = memos.ScanSummary(commit="", verdict="findings", read=10, gaps=0, sunset="")
            memos.LAST_SCAN.put(db, scan, service.name)
        for number in range(1, count + 1):
            finding = _finding(number, dice.choice(services).name, dice)
            if service := shipped.get(number):
                finding = replace(
                    finding, repo=service.name, state="shipped", present=False, ship=service.ships[number]
                )
            findings.add(db, finding, {})
            for cause in ["start"] * (EVENTS_A_SHIP - 1) + ["ship"] if service else ["start"]:
                step = {"from": "open", "to": finding.state, "cause": cause, "by": "scout", "reason": ""}
                events.add(db, events.Event(finding.changed_ms, "finding.moved", "", finding.id, step))
    return workspace


def _finding(number: int, repo: str, dice: random.Random) -> Finding:
    family, what, priority = dice.choice(KINDS)
    path, late = f"service/part_{number % 7}/module_{number}.py", round(dice.uniform(-5, 10), 1)
    now_ms = int(time.time() * 1000)
    return Finding(
        number,
        repo,
        "scan",
        f"{what} in {path}",
        path,
        family,
        priority,
        rank=[0, -late, path, 1, family],
        years_late=late,
        state=dice.choices(list(STATES), list(STATES.values()))[0],
        reason="It needs a person.",
        helper="engineer",
        engineer="engineer",
        room_id=f"room-{number}",
        created_ms=now_ms - dice.randrange(80 * DAY_MS, 90 * DAY_MS),
        changed_ms=now_ms - dice.randrange(80 * DAY_MS),
    )
