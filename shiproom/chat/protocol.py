"""What shiproom needs from a chat.

A call raises `Unavailable` when it may work later, and `Refused` when it never will.
"""

from collections.abc import Mapping, Set
from threading import Event
from typing import Protocol

from shiproom.chat.model import Message, Person, Post, Room, RoomRequest

# A listener catches up from this long before a room's cursor: a post can become visible after a later one.
OVERLAP_MS = 5000


class ChatReader(Protocol):
    """The signer's view. Every answer is fresh from the server, and `None` means it does not exist."""

    @property
    def origin(self) -> str:
        """`local`, or the server's URL with no trailing slash."""

    def post(self, post_id: str) -> Post | None: ...

    def person(self, user_id: str) -> Person | None: ...

    def find_person(self, name: str) -> Person | None: ...

    def room(self, room_id: str) -> Room | None: ...

    def copies_posts(self) -> bool:
        """Whether someone can have another's old post made anew, with nothing to tell the copy by."""


class Intake(Protocol):
    """Where a listener hands posts. It may hand the same one more than once."""

    def accept(self, post: Post) -> None:
        """Store the post durably. If this raises, the listener must offer the post again later."""

    def cursor(self, room_id: str) -> int:
        """The time, in server milliseconds, up to which the room's posts have been accepted."""

    def connected(self, agent: str, problem: str) -> None:
        """An agent's link changed: `problem` is empty once it is listening and caught up."""


class Chat(ChatReader, Protocol):
    @property
    def accounts(self) -> Mapping[str, Person]:
        """Each agent's account, by its key in the template."""

    def listen(self, intake: Intake, stop: Event) -> None:
        """Offer new posts, oldest first within a room, until `stop` is set. Edits are not posts."""

    def open_room(self, request: RoomRequest) -> Room:
        """Our room with this marker, made or unarchived if need be, with these members in it.

        When someone else holds the name, the room gets another. When the chat will not unarchive
        it, a new room with a new id takes its place.
        """

    def direct_room(self, agent: str, user_id: str) -> str:
        """The id of the agent's direct chat with that person, made if need be."""

    def members(self, room_id: str) -> Set[str]:
        """User ids. Empty for a room that no agent can see."""

    def archive_room(self, agent: str, room_id: str) -> None: ...

    def room_link(self, room: Room) -> str:
        """Markdown that leads a reader to the room."""

    def send(self, message: Message) -> str:
        """Post it and return the post's id. If its thread is gone, it lands in the room."""

    def find_sent(self, message: Message, since_ms: int) -> str | None:
        """The id of the agent's own post with this key, if one was made since then."""

    def edit(self, post_id: str, message: Message) -> None: ...

    def pin(self, agent: str, post_id: str) -> None: ...

    def react(self, agent: str, post_id: str, emoji: str) -> None: ...
