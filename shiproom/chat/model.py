"""People, rooms and posts, as every adapter reports them."""

from dataclasses import dataclass
from typing import Literal

Mark = Literal["system", "remote", "webhook", "bot", "plugin", "oauth", "ai"]


@dataclass(frozen=True, slots=True)
class Person:
    """An account. Only the id is stable; a name can change hands."""

    id: str
    name: str
    is_bot: bool = False
    active: bool = True
    remote: bool = False


@dataclass(frozen=True, slots=True)
class Room:
    id: str
    name: str
    private: bool = True
    archived: bool = False
    creator_id: str = ""
    # What shiproom opened the room for; see `room_marker`. Empty for other rooms.
    marker: str = ""
    # From `open_room`: the ids of those who could not be added, such as a person outside the team.
    absent: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Post:
    id: str
    room_id: str
    author_id: str
    text: str
    created_ms: int
    # The thread's first post. Empty for a post that starts one.
    thread_id: str = ""
    edited: bool = False
    deleted: bool = False
    # Signs that no person typed this. A mark is grounds to refuse, never to trust.
    marks: frozenset[Mark] = frozenset()
    # The agent's key, in a direct chat with that one agent.
    direct_to: str = ""


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str
    text: str


@dataclass(frozen=True, slots=True)
class Message:
    """A post that an agent is about to make. `key` is unique, and finds it again after a crash."""

    key: str
    agent: str
    room_id: str
    text: str
    thread_id: str = ""
    attachment: Attachment | None = None


@dataclass(frozen=True, slots=True)
class RoomRequest:
    """`agents` holds template keys, and the first opens the room. `people` holds user ids."""

    name: str
    title: str
    purpose: str
    marker: str
    agents: tuple[str, ...]
    people: tuple[str, ...]
    private: bool = True


def room_marker(workspace_id: str, subject: str) -> str:
    """The subject is a finding's id, or a room's key in the template."""
    return f"shiproom:{workspace_id}:{subject}"
