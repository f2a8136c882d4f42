"""One soak: a storm of kills with ships under way, then a long calm in one process, then idleness."""

import random
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.soak.crowd import Crowd
from benchmarks.soak.tally import tally
from benchmarks.soak.worker import Worker
from tests.support.people import Team
from tests.support.standin import StandIn
from tests.support.workspaces import Served, hashing_service, served

FINDINGS_IN_A_REPOSITORY = 13
# Memory can only be seen to grow in a process that lives, so this share of the mentions meets no kill.
CALM_SHARE = 0.4
BACKLOG = 50
PATIENCE_SECONDS = 300


@dataclass(frozen=True)
class Size:
    mentions: int
    rooms: int
    kills: int
    ships: int
    idle_seconds: int


def soak(folder: Path, size: Size) -> dict:
    with StandIn() as server, served(folder, Team(server.url, server.admin_token)) as rig:
        names = [f"digest_{number}" for number in range(size.ships + 1)]
        for at in range(0, len(names), FINDINGS_IN_A_REPOSITORY):
            rig.add_repo(f"service{at}", hashing_service(*names[at : at + FINDINGS_IN_A_REPOSITORY]))
        rig.configure("limits", findings_in_progress=4)
        run = Soak(server, rig, size)
        run.storm()
        figures = {**run.calm(), "idle_cpu_percent": run.idle()}
        run.worker.note_peak()
        return {
            "mentions": len(run.crowd.chatter) + len(run.crowd.commands),
            "rooms": len({post["channel_id"] for post in run.crowd.chatter + run.crowd.commands}),
            "batch_orders": len(run.crowd.batches),
            "kills": run.worker.kills,
            "dropped_sockets": run.drops,
            **tally(run.crowd, rig),
            **figures,
            "peak_memory_mb": round(run.worker.peak_mb),
        }


class Soak:
    def __init__(self, server: StandIn, rig: Served, size: Size) -> None:
        self._server, self._size, self._chance = server, size, random.Random(7)
        self.crowd = Crowd(server, rig, size.rooms, size.ships, self._chance)
        self.worker = Worker(rig)
        self.drops = 0
        self._shipped = 0

    def storm(self) -> None:
        """Findings start in step with the kills, so that every kill meets work in flight."""
        crowd, size = self.crowd, self._size
        crowd.command("lead", crowd.intake, "@scout scan")
        self._until("the scan", lambda: any(post["root_id"] for post in crowd.by_agents(crowd.intake)))
        burst = int(size.mentions * (1 - CALM_SHARE) / size.kills / 4)
        for kill in range(size.kills):
            due = kill * size.ships // size.kills
            while len(crowd.started) < min(due + 4, size.ships + 1):
                crowd.start_next()
            self._until(f"ship {due}", lambda due=due: self._shipped >= due and crowd.unanswered() < BACKLOG)
            for _ in range(2):
                crowd.chat(burst)
                self._drop_a_socket()
                self._pass(self._chance.uniform(0, 0.5))
            crowd.chat(burst)
            self._pass(self._chance.uniform(0, 0.4))
            self.worker.kill()
            crowd.chat(burst)
            self.worker.start()
        self._until("the last ship", lambda: self._shipped >= size.ships and not crowd.unanswered())

    def calm(self) -> dict:
        count = self._size.mentions - len(self.crowd.chatter)
        began, cpu = time.monotonic(), self.worker.cpu_seconds()
        memory = []
        for left in (count * 3 // 4, count // 2, count // 4, 0):
            while (room := self._size.mentions - left - len(self.crowd.chatter)) > 0:
                self._until("answers", lambda: self.crowd.unanswered() <= BACKLOG)
                self.crowd.chat(min(room, BACKLOG))
            memory.append(round(self.worker.memory_mb(), 1))
        self._until("the last answers", lambda: not self.crowd.unanswered())
        return {
            "mentions_per_second": round(count / (time.monotonic() - began), 1),
            "mentions_per_cpu_second": round(count / (self.worker.cpu_seconds() - cpu), 1),
            "memory_mb_by_quarter": memory,
        }

    def idle(self) -> float:
        # The last reactions are still on their way.
        time.sleep(2)
        before = self.worker.cpu_seconds()
        time.sleep(self._size.idle_seconds)
        return round(100 * (self.worker.cpu_seconds() - before) / self._size.idle_seconds, 1)

    def _drop_a_socket(self) -> None:
        if self._until("a socket", lambda: len(self._server.wires) >= len(self.crowd.agents)):
            self._chance.choice(list(self._server.wires)).drop()
            self.drops += 1

    def _pass(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self._until("time", lambda: time.monotonic() >= end)

    def _until(self, what: str, done: Callable[[], bool]) -> bool:
        """What never comes is left to the tally. Nobody rescues it."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not done():
            if time.monotonic() > deadline:
                print(f"Waited in vain for {what}.", file=sys.stderr)
                return False
            time.sleep(0.05)
            self._shipped = self.crowd.work()
        return True
