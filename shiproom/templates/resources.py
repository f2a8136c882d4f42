"""Turns `resources` into agents and rooms. Names are settled first, since any text may refer to them."""

from collections.abc import Mapping
from typing import get_args

from shiproom.templates.agents import SharedProvider, account_name, assign_roles, read_agent
from shiproom.templates.fields import Fields
from shiproom.templates.names import Index, check_mention, claim
from shiproom.templates.problems import closest, quote
from shiproom.templates.rooms import complete_intake, read_room, room_title
from shiproom.templates.schema import ResourceEntry, ResourceKind
from shiproom.templates.scope import Scope
from shiproom.templates.template import CORE_ROLES, INTAKE, Agent, RoomPlan
from shiproom.templates.tree import Node

KINDS = get_args(ResourceKind)


class Resources:
    def __init__(
        self, entries: Mapping[str, Fields], scope: Scope, line: int, lead: str, prefix: str
    ) -> None:
        self._scope = scope
        self._entries = _by_kind(entries, scope)
        self._roles = assign_roles(self._entries["agent"], scope.problems, line)
        self._lead = lead.lower()
        self._accounts = {self._lead: "the lead"}
        self._names: dict[str, str] = {}
        self._agent_index = self._name_agents(prefix)
        self._room_keys = self._key_rooms()
        self._room_index = self._name_rooms()

    def agents(self, shared: SharedProvider) -> dict[str, Agent]:
        thinkers = [self._entries["agent"][key] for key, role in self._roles.items() if role != "shipper"]
        # To name no provider is to refer to the shared one, so the others keep their own.
        if any(fields.lacks("provider") for fields in thinkers):
            shared = SharedProvider(shared.text)
        return {
            key: read_agent(
                key, role, self._names[key], self._entries["agent"][key], self._room_index, shared
            )
            for key, role in self._roles.items()
        }

    def rooms(self, default_intake: Node) -> dict[str, RoomPlan]:
        rooms = {
            key: self._read_room(key, self._entries["room"][written])
            for written, key in self._room_keys.items()
        }
        channels: dict[str, RoomPlan] = {}
        for room in rooms.values():
            if (first := channels.setdefault(room.name, room)) is not room:
                self._entries["room"][room.written_key].mistake(
                    "name", f"The room {quote(first.written_key)} already has the name {quote(room.name)}."
                )
        default = self._read_room(INTAKE, Fields(INTAKE, default_intake, self._scope_by_role()))
        return {**rooms, INTAKE: complete_intake(rooms.get(INTAKE, default), default, self._lead)}

    def _read_room(self, key: str, fields: Fields) -> RoomPlan:
        scout_first = tuple(sorted(self._roles, key=lambda agent: self._roles[agent] != "scout"))
        return read_room(key, fields, scout_first, self._agent_index, self._accounts)

    def _scope_by_role(self) -> Scope:
        """The default room speaks of the agents by role, whatever their keys are here."""
        names = {
            f"{role}.name": self._scope.values[f"{key}.name"] for key, role in reversed(self._roles.items())
        }
        unfilled = dict.fromkeys(f"{role}.name" for role in CORE_ROLES)
        return Scope(self._scope.problems, self._scope.values | unfilled | names)

    def _name_agents(self, prefix: str) -> Index:
        words: dict[str, str] = {}
        for key, fields in self._entries["agent"].items():
            name = self._names[key] = account_name(key, fields)
            self._scope.values[f"{key}.name"] = prefix + name
            if key in self._roles:
                check_mention(prefix + name, fields, "name", is_account=True)
                claim(prefix + name, key, self._accounts, fields, "name")
            words |= dict.fromkeys((name, prefix + name), key if key in self._roles else "")
        keys = {key: key if key in self._roles else "" for key in self._entries["agent"]}
        return Index("agent", words | keys, self._scope)

    def _key_rooms(self) -> dict[str, str]:
        """From each room's key as written to the one it goes by."""
        rooms = self._entries["room"]
        first = next(iter(rooms), None)
        if INTAKE in rooms and first != INTAKE:
            rooms[INTAKE].mistake(
                "", "`intake` always means the first room. Move this one up, or change its key."
            )
            first = INTAKE
        return {key: INTAKE if key == first else key for key in rooms}

    def _name_rooms(self) -> Index:
        for key, fields in (self._entries["group"] | self._entries["room"]).items():
            self._scope.values[f"{key}.name"] = self._names[key] = room_title(key, fields)
        self._scope.values.setdefault(
            f"{INTAKE}.name", self._names.get(next(iter(self._room_keys), ""), INTAKE)
        )
        titles = {self._names[written]: key for written, key in self._room_keys.items()}
        return Index("room", titles | self._room_keys | {INTAKE: INTAKE}, self._scope)


def _by_kind(entries: Mapping[str, Fields], scope: Scope) -> dict[str, dict[str, Fields]]:
    kinds: dict[str, dict[str, Fields]] = {kind: {} for kind in KINDS}
    for key, fields in entries.items():
        if scope.holds(fields.written.get("if")) is False:
            scope.skipped.add(key)
            continue
        kind = fields.read(ResourceEntry).type or _guessed_kind(key, fields)
        if kind == "group":
            scope.problems.unused(fields.node.line, "type: group")
        if kind:
            kinds[kind][key] = fields
    return kinds


def _guessed_kind(key: str, fields: Fields) -> str:
    """What a resource with a missing or faulty `type` seems to be, so that it is still checked."""
    if not fields.text("type") and isinstance(fields.node.value, dict | None):
        fields.mistake("type", f"{quote(key)} needs a `type`: `agent` or `room`.")
    return closest(fields.text("type"), KINDS) or ("agent" if key in CORE_ROLES else "")
