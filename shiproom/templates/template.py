"""What a template describes, once its params are filled in and its mistakes ruled out."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

from shiproom.errors import Refused
from shiproom.llm.providers.spec import ProviderSpec

CoreRole = Literal["scout", "migrator", "reviewer", "shipper"]
RoleName = Literal[CoreRole, "advisor"]
Audience = Literal["anyone", "owner-agents", "owner", "anyone_in"]

# Every template has these. Advisors are a team's own.
CORE_ROLES: tuple[CoreRole, ...] = get_args(CoreRole)
INTAKE = "intake"
INVENTORY = "inventory"


@dataclass(frozen=True)
class Addressing:
    audience: Audience
    # Room keys, for `anyone_in`.
    rooms: tuple[str, ...] = ()


@dataclass(frozen=True)
class Agent:
    key: str
    role: RoleName
    # The chat account, before any prefix that the workspace adds.
    name: str
    display_name: str
    description: str
    provider: ProviderSpec
    addressing: Addressing
    instructions: str
    # An advisor's own budget, if it has set one, and what it is asked about each candidate, if anything.
    day_tokens: int | None = None
    card_question: str = ""


@dataclass(frozen=True)
class RoomRole:
    name: str
    instructions: str
    exclusive: bool


@dataclass(frozen=True)
class Document:
    name: str
    description: str
    instructions: str
    content: str


@dataclass(frozen=True)
class RoomPlan:
    """A room that exists from the start. Findings get theirs later, outside the template."""

    # The first room's key is always `intake`, whatever `written_key` says.
    key: str
    written_key: str
    # A valid channel name, made from the title.
    name: str
    title: str
    description: str
    instructions: str
    private: bool
    agents: tuple[str, ...]
    users: tuple[str, ...]
    # From an alias to the agent's key.
    aliases: Mapping[str, str]
    roles: tuple[RoomRole, ...]
    docs: tuple[Document, ...]
    kickoff: str


@dataclass(frozen=True)
class Template:
    agents: Mapping[str, Agent]
    rooms: Mapping[str, RoomPlan]
    warnings: tuple[str, ...]

    @property
    def intake(self) -> RoomPlan:
        return self.rooms[INTAKE]

    @property
    def inventory(self) -> Document:
        return next(doc for doc in self.intake.docs if INVENTORY in doc.name.lower())

    @property
    def reviewers(self) -> tuple[Agent, ...]:
        """The first reviewer, then its backups in the order that they take over."""
        found = [agent for agent in self.agents.values() if agent.role == "reviewer"]
        return tuple(sorted(found, key=lambda agent: agent.key.lower() != "reviewer"))

    @property
    def review_role(self) -> RoomRole:
        """The exclusive role that a finding's reviewer holds."""
        exclusive = [role for role in self.intake.roles if role.exclusive]
        return next((role for role in exclusive if "review" in role.name), exclusive[0])

    def agent_for(self, role: RoleName) -> Agent:
        if role == "reviewer":
            return self.reviewers[0]
        return next(agent for agent in self.agents.values() if agent.role == role)

    def core_role(self, key: str) -> CoreRole:
        """For moving a finding or handing it on, which no advisor may do."""
        role = self.agents[key].role
        if role == "advisor":
            raise Refused("advisor", f"{key} only advises.")
        return role

    def find_room(self, word: str) -> RoomPlan | None:
        """The room that a person means by a key, a channel name or a title."""
        word = word.lower()
        for field in ("key", "written_key", "name", "title"):
            for room in self.rooms.values():
                if getattr(room, field).lower() == word:
                    return room
        return None

    @cached_property
    def policy_version(self) -> str:
        """Changes when, and only when, the template changes whom a post reaches or who may send it."""
        agents = {
            key: [agent.name, agent.role, agent.addressing.audience, sorted(agent.addressing.rooms)]
            for key, agent in self.agents.items()
        }
        rooms = {
            key: [sorted(room.agents), dict(room.aliases), sorted(role.name for role in room.roles)]
            for key, room in self.rooms.items()
        }
        policy = json.dumps([agents, rooms, self.review_role.name], sort_keys=True)
        return hashlib.sha256(policy.encode()).hexdigest()[:12]
