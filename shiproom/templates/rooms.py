"""Rooms: their members, aliases, roles and documents."""

from collections.abc import Mapping
from dataclasses import replace

from shiproom.templates.fields import Fields
from shiproom.templates.names import MAX_NAME, Index, check_mention, claim, slug
from shiproom.templates.problems import quote
from shiproom.templates.template import INTAKE, INVENTORY, Document, RoomPlan, RoomRole

CHANNEL_TYPES = ("channel_private", "channel_public")


def room_title(key: str, fields: Fields) -> str:
    return fields.text("name") or key


def read_room(
    key: str, fields: Fields, everyone: tuple[str, ...], agents: Index, accounts: Mapping[str, str]
) -> RoomPlan:
    """`everyone` holds the agents' keys, and `accounts` says whose each account name is."""
    title = room_title(fields.label, fields)
    if len(title) > MAX_NAME:
        fields.mistake("name", f"A room's name has at most {MAX_NAME} characters.")
    members = _members(key, fields, everyone, agents)
    roles = _roles(fields)
    taken = {role.name: f"the role {quote(role.name)}" for role in roles} | dict(accounts)
    room = RoomPlan(
        key=key,
        written_key=fields.label,
        name=slug(title) or slug(fields.label) or "room",
        title=title,
        description=fields.prose("description"),
        instructions=fields.prose("instructions"),
        private=fields.choice("channel_type", CHANNEL_TYPES) != "channel_public",
        agents=members,
        users=_users(fields),
        aliases=_aliases(fields.section("aliases"), members, agents, taken),
        roles=roles,
        docs=_documents(fields),
        kickoff=fields.prose("kickoff"),
    )
    fields.finish()
    return room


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


def _members(key: str, fields: Fields, everyone: tuple[str, ...], agents: Index) -> tuple[str, ...]:
    listed = agents.listed(fields, "agents")
    left_out = [agent for agent in everyone if agent not in listed]
    if key == INTAKE and listed and left_out:
        fields.problems.warn(
            fields.line("agents"),
            f"Every agent works in the first room, so it also gets {', '.join(left_out)}.",
        )
    if key == INTAKE or fields.lacks("agents"):
        return everyone
    if not listed and all(word in agents for _, word in fields.names("agents")):
        fields.mistake(
            "agents", "A room needs an agent with a role. List one, or remove `agents` to get them all."
        )
    return listed


def _users(fields: Fields) -> tuple[str, ...]:
    users = [(line, name.lower()) for line, name in fields.names("users")]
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


def _roles(fields: Fields) -> tuple[RoomRole, ...]:
    roles = []
    for name, entry in _named(fields, "roles").items():
        check_mention(name.lower(), entry, "name")
        roles.append(RoomRole(name.lower(), entry.prose("instructions"), bool(entry.flag("exclusive"))))
        entry.finish()
    return tuple(roles)


def _documents(fields: Fields) -> tuple[Document, ...]:
    docs = []
    for name, entry in _named(fields, "docs").items():
        docs.append(
            Document(name, entry.prose("description"), entry.prose("instructions"), entry.prose("content"))
        )
        entry.finish()
    return tuple(docs)


def _named(fields: Fields, field: str) -> dict[str, Fields]:
    """The entries of a list in which each has a name of its own."""
    entries: dict[str, tuple[str, Fields]] = {}
    for entry in fields.sections(field):
        name = entry.text("name")
        if not name and isinstance(entry.node.value, dict):
            entry.mistake("name", f"Each entry of `{field}` needs a `name`.")
        elif name and entries.setdefault(name.lower(), (name, entry))[1] is not entry:
            entry.mistake("name", f"This room's `{field}` already has one called {quote(name)}.")
    return dict(entries.values())
