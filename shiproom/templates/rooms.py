"""Rooms: their members, aliases, roles and documents."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from shiproom.templates.fields import Fields, Word
from shiproom.templates.names import Index, check_mention, claim, slug
from shiproom.templates.problems import quote
from shiproom.templates.schema import DocumentEntry, RoomEntry, RoomRoleEntry
from shiproom.templates.template import INTAKE, INVENTORY, Document, RoomPlan, RoomRole

Named = TypeVar("Named", RoomRoleEntry, DocumentEntry)


def room_title(key: str, fields: Fields) -> str:
    return fields.text("name") or key


def read_room(
    key: str, fields: Fields, everyone: tuple[str, ...], agents: Index, accounts: Mapping[str, str]
) -> RoomPlan:
    """`everyone` holds the agents' keys, and `accounts` says whose each account name is."""
    entry = fields.read(RoomEntry)
    fields.report_unknown([*RoomEntry.model_fields, "if"])
    title = entry.name or fields.label
    members = _members(key, entry, fields, everyone, agents)
    roles = _roles(entry.roles)
    taken = {role.name: f"the role {quote(role.name)}" for role in roles} | dict(accounts)
    return RoomPlan(
        key=key,
        written_key=fields.label,
        name=slug(title) or slug(fields.label) or "room",
        title=title,
        description=entry.description,
        instructions=entry.instructions,
        private=entry.channel_type == "channel_private",
        agents=members,
        users=_users(entry.users, fields),
        aliases=_aliases(fields.section("aliases"), members, agents, taken),
        roles=roles,
        docs=tuple(Document(**doc.model_dump()) for doc, _ in _named(entry.docs, DocumentEntry)),
        kickoff=entry.kickoff,
    )


def complete_intake(room: RoomPlan, default: RoomPlan, lead: str) -> RoomPlan:
    """The work needs the lead, the inventory and the review role, whether or not the template lists them."""
    room = replace(room, users=tuple(dict.fromkeys((lead, *room.users))))
    if not any(INVENTORY in doc.name.lower() for doc in room.docs):
        room = replace(room, docs=(*default.docs, *room.docs))
    if not any(role.exclusive for role in room.roles):
        (review,) = default.roles
        others = [role for role in room.roles if role.name != review.name]
        written = next((role for role in room.roles if role.name == review.name), review)
        room = replace(room, roles=(replace(written, exclusive=True), *others))
    return room


def _members(
    key: str, entry: RoomEntry, fields: Fields, everyone: tuple[str, ...], agents: Index
) -> tuple[str, ...]:
    listed = agents.listed(entry.agents)
    left_out = [agent for agent in everyone if agent not in listed]
    if key == INTAKE and listed and left_out:
        fields.problems.warn(
            fields.line("agents"),
            f"Every agent works in the first room, so it also gets {', '.join(left_out)}.",
        )
    if key == INTAKE or fields.lacks("agents"):
        return everyone
    if not listed and all(word in agents for _, word in entry.agents):
        fields.mistake(
            "agents", "A room needs an agent with a role. List one, or remove `agents` to get them all."
        )
    return listed


def _users(names: list[Word], fields: Fields) -> tuple[str, ...]:
    users = [(line, name.lower()) for line, name in names]
    for line, name in users:
        if any(char.isspace() for char in name):
            fields.problems.mistake(line, f"{quote(name)} is not a username. Put a comma between names.")
    return tuple(dict.fromkeys(name for _, name in users))


def _aliases(
    section: Fields, members: tuple[str, ...], agents: Index, taken: dict[str, str]
) -> dict[str, str]:
    aliases = {}
    for written in section.written:
        line = section.line(written)
        word = section.scope.fill(written, line)
        key = agents.find(line, word) if word else ""
        if key and key not in members:
            section.mistake(
                written, f"{quote(key)} has an alias here, but is not among this room's `agents`."
            )
        for _, alias in section.names(written) if key else ():
            check_mention(alias.lower(), section, written)
            claim(alias.lower(), key, taken, section, written)
            aliases[alias.lower()] = key
    return aliases


def _roles(entries: list[Fields]) -> tuple[RoomRole, ...]:
    roles = []
    for entry, fields in _named(entries, RoomRoleEntry):
        check_mention(entry.name.lower(), fields, "name")
        roles.append(RoomRole(entry.name.lower(), entry.instructions, entry.exclusive))
    return tuple(roles)


def _named(entries: list[Fields], model: type[Named]) -> list[tuple[Named, Fields]]:
    """The entries of a list in which each has a name of its own."""
    named: dict[str, tuple[Named, Fields]] = {}
    for fields in entries:
        entry = fields.read(model)
        fields.report_unknown(model.model_fields)
        if not entry.name and isinstance(fields.node.value, dict):
            fields.mistake("name", f"Each entry of `{fields.label}` needs a `name`.")
        elif entry.name and named.setdefault(entry.name.lower(), (entry, fields))[1] is not fields:
            fields.mistake(
                "name", f"This room's `{fields.label}` already has one called {quote(entry.name)}."
            )
    return list(named.values())
