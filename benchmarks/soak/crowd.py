"""The people in the soak. They act on what they read in the chat, and on nothing else."""

import random
import re
import time
from collections import defaultdict

from tests.support.standin import StandIn
from tests.support.workspaces import Served

# Who writes what. Each is owed exactly one answer, and the last two must ship nothing.
CHATTER = (
    ("engineer", "@scout why {finding}"),
    ("engineer", "@migrator status {finding}"),
    ("engineer", "@scout help"),
    ("lead", "@reviewer status {finding}"),
    ("engineer", "@shipper ship {finding}"),
    ("lead", "@shipper ship {finding}"),
)
# Of each three findings, two are ordered in one list and the third alone.
ROUND = 3
UNKNOWN = "F99999"


class Crowd:
    def __init__(self, server: StandIn, rig: Served, rooms: int, ships: int, chance: random.Random) -> None:
        self.world, self.intake = server.world, rig.intake
        self.people = {"lead": rig.lead.id, "engineer": rig.author.id}
        self.agents = {rig.team.user_id(name) for name in ("scout", "migrator", "reviewer", "shipper")}
        self.rooms = [rig.lead.create_room(f"side-{n}", rig.author.id, *self.agents) for n in range(rooms)]
        self.chatter: list[dict] = []
        self.commands: list[dict] = []
        self.batches: list[dict] = []
        self.started: list[str] = []
        # F1 is never ordered.
        self.to_ship = [f"F{number + 2}" for number in range(ships)]
        self._server, self._chance = server, chance
        self._said: set[str] = set()
        self._answered: set[str] = set()
        self._read: dict[str, int] = defaultdict(int)

    def chat(self, count: int) -> None:
        """The lead's order is in the wrong room here."""
        for _ in range(count):
            person, text = self._chance.choice(CHATTER)
            text = text.format(finding=self._chance.choice(self.started[-4:]))
            self.chatter.append(
                self._server.post_as(self.people[person], self._chance.choice(self.rooms), text)
            )

    def unanswered(self) -> int:
        for room in self.rooms:
            new = self.world.timeline[room][self._read[room] :]
            self._read[room] += len(new)
            self._answered.update(post["root_id"] for post in new if post["root_id"])
        return len(self.chatter) - len(self._answered)

    def command(self, person: str, room: str, text: str) -> None:
        self.commands.append(self._server.post_as(self.people[person], room, text))

    def start_next(self) -> None:
        self.started.append(f"F{len(self.started) + 1}")
        self.command("lead", self.intake, f"@scout start {self.started[-1]}")

    def work(self) -> int:
        """Move each finding on, and count the ships announced."""
        shipped = 0
        for finding, room in self.finding_rooms():
            if self.has(room, f"Shipped {finding}"):
                shipped += 1
            elif self.has(room, "is approved at") and finding in self.to_ship:
                self._order(finding, room)
            elif self.has(room, "@migrator go"):
                self._once("engineer", room, f"@migrator go {finding}")
        return shipped

    def finding_rooms(self) -> list[tuple[str, str]]:
        with self.world.lock:
            names = [
                (re.match(r"f\d+(?=-)", room["name"]), room["id"]) for room in self.world.channels.values()
            ]
        return [(match[0].upper(), room) for match, room in names if match]

    def by_agents(self, room: str) -> list[dict]:
        posts = list(self.world.timeline[room])
        return [post for post in posts if post["user_id"] in self.agents and not post["type"]]

    def has(self, room: str, words: str) -> bool:
        return any(words in post["message"] for post in self.by_agents(room))

    def _order(self, finding: str, room: str) -> None:
        at = self.to_ship.index(finding)
        pair = self.to_ship[at - at % ROUND :][:2]
        if finding not in pair or len(pair) == 1:
            self._once("lead", room, f"@shipper ship {finding}")
        elif all(self.has(self.intake, f"Approved for {each} in") for each in pair):
            # A repeated and an unknown finding must cost the others nothing.
            text = f"@shipper ship {pair[0]}, {UNKNOWN}, {pair[0]} and {pair[1]}"
            if self._once("lead", self.intake, text):
                self.batches.append(self.commands[-1])

    def _once(self, person: str, room: str, text: str) -> bool:
        if text in self._said:
            return False
        self._said.add(text)
        # An order in the very millisecond of its card is rightly refused.
        time.sleep(0.002)
        self.command(person, room, text)
        return True
