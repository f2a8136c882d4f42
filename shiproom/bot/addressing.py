"""Whom a post reaches, and whether its sender may address them.

Nothing here does I/O or reads a post's text, and senders are told apart by user id alone.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from shiproom.chat.model import Person, Post
from shiproom.templates.template import Addressing, RoomPlan, Template

SenderKind = Literal["person", "agent", "foreign-bot", "unidentified"]
Reason = Literal[
    "lead", "deputy", "anyone", "owner-agent", "listed-room",
    "not-owner", "unlisted-room", "outsider", "foreign-bot", "unidentified",
]  # fmt: skip

ALLOWING: frozenset[Reason] = frozenset({"lead", "deputy", "anyone", "owner-agent", "listed-room"})


@dataclass(frozen=True, slots=True)
class Sender:
    kind: SenderKind
    user_id: str
    # In none of this workspace's rooms. Any user of the server can send a bot a direct message.
    outsider: bool = False


@dataclass(frozen=True, slots=True)
class Owners:
    """`deputy_id` is empty unless a delegation is in force."""

    lead_id: str
    deputy_id: str = ""


@dataclass(frozen=True, slots=True)
class AddressingDecision:
    allow: bool
    reason: Reason
    # Completes "Only ... may address me".
    who_may: str
    policy_version: str


@dataclass(frozen=True, slots=True)
class Reach:
    # Agent keys, once each, in the order of mention.
    agents: tuple[str, ...] = ()
    # Roles that were mentioned while nobody holds them.
    vacant_roles: tuple[str, ...] = ()
    # Agents that were mentioned in a room that they are not in.
    absent: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class AddressingPolicy:
    """`room_key` is a room's key in the template, or `None` for a finding's room and any other."""

    template: Template
    # Each agent's account, by its key.
    accounts: Mapping[str, Person]

    def names(self, room_key: str | None) -> frozenset[str]:
        """Every name that means something after an `@` in this room."""
        return frozenset(self._directory(room_key, holder=""))

    def reach(
        self, names: Iterable[str], room_key: str | None, holder: str = "", direct_to: str = ""
    ) -> Reach:
        """`holder` is the key of the agent that holds the review role in this room."""
        if direct_to:
            return Reach(agents=(direct_to,))
        directory = self._directory(room_key, holder)
        known = {name: directory[name] for name in map(str.lower, names) if name in directory}
        keys = dict.fromkeys(key for key in known.values() if key)
        room = self._room(room_key)
        members = room.agents if room else self.template.agents
        return Reach(
            agents=tuple(key for key in keys if key in members),
            vacant_roles=tuple(name for name, key in known.items() if not key),
            absent=tuple(key for key in keys if key not in members),
        )

    def identify(self, post: Post, author: Person | None, outsider: bool = False) -> Sender:
        """Webhooks, plugins and apps post under a person's id, so a marked post is nobody's."""
        return Sender(self._kind(post, author), post.author_id, outsider)

    def decide(
        self, agent_key: str, sender: Sender, room_key: str | None, owners: Owners
    ) -> AddressingDecision:
        addressing = self.template.agents[agent_key].addressing
        reason = _reason(addressing, sender, room_key, owners)
        return AddressingDecision(
            reason in ALLOWING, reason, self._who_may(addressing, owners), self.template.policy_version
        )

    def _room(self, room_key: str | None) -> RoomPlan | None:
        return self.template.rooms.get(room_key or "")

    def _directory(self, room_key: str | None, holder: str) -> dict[str, str]:
        """From a name to an agent's key, which is empty for a vacant role. An account outranks a role."""
        room = self._room(room_key)
        review_role = self.template.review_role.name
        roles = {
            role.name: holder if role.name == review_role else ""
            for role in (room or self.template.intake).roles
        }
        aliases = room.aliases if room else {}
        return {**roles, **aliases, **{account.name.lower(): key for key, account in self.accounts.items()}}

    def _kind(self, post: Post, author: Person | None) -> SenderKind:
        if author is None or not author.id or author.id != post.author_id:
            return "unidentified"
        if author.remote or not author.active or post.marks - {"bot"}:
            return "unidentified"
        if any(account.id == author.id for account in self.accounts.values()):
            return "agent"
        return "foreign-bot" if author.is_bot or post.marks else "person"

    def _who_may(self, addressing: Addressing, owners: Owners) -> str:
        if addressing.audience == "anyone":
            return "people in this workspace's rooms and its agents"
        admitted = ["the lead", "the deputy"] if owners.deputy_id else ["the lead"]
        if addressing.audience == "owner-agents":
            admitted.append("the lead's agents")
        if addressing.audience == "anyone_in":
            rooms = " or ".join(self.template.rooms[key].name for key in addressing.rooms)
            admitted.append(f"people writing in {rooms}")
        *others, last = admitted
        return f"{', '.join(others)} and {last}" if others else last


def _reason(addressing: Addressing, sender: Sender, room_key: str | None, owners: Owners) -> Reason:
    # 1. Nobody answers for these, and a bot that replies to every post would start a loop.
    if sender.kind == "unidentified" or not sender.user_id:
        return "unidentified"
    if sender.kind == "foreign-bot":
        return "foreign-bot"
    # 2. An owner is admitted everywhere, and is always a person.
    if sender.kind == "person" and sender.user_id == owners.lead_id:
        return "lead"
    if sender.kind == "person" and sender.user_id == owners.deputy_id:
        return "deputy"
    # 3. The rest need the template's word.
    if addressing.audience == "anyone":
        return "outsider" if sender.outsider else "anyone"
    if addressing.audience == "anyone_in":
        return "listed-room" if room_key in addressing.rooms else "unlisted-room"
    if addressing.audience == "owner-agents" and sender.kind == "agent":
        return "owner-agent"
    return "not-owner"
