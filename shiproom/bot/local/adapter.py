"""Local rooms: chat in the workspace's own database, trusting whoever runs the command."""

import re
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from threading import Event
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update

from shiproom.chat.model import Message, Person, Post, Room, RoomRequest
from shiproom.chat.protocol import Intake
from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.state.database import Database
from shiproom.state.schema import inbox, local_posts, local_rooms, outbox

NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")
LONGEST_POST = 16_383
POLL_SECONDS = 0.1
# A direct chat needs no row: its id names both sides.
DIRECT = re.compile(r"direct:(?P<agent>\w+):(?P<person>.+)")
# Asked many times a second, so these two are built once.
_LAST_SEQ = select(func.max(local_posts.c.seq))
_POSTS_AFTER = (
    select(local_posts, outbox.c.slot)
    .outerjoin(outbox, outbox.c.key == local_posts.c.key)
    .where(local_posts.c.seq > bindparam("seq"))
    .order_by(local_posts.c.seq)
)


@dataclass(frozen=True, slots=True)
class PrintablePost:
    """A post, ready to print."""

    seq: int
    id: str
    room: str
    author: str
    by_agent: bool
    text: str
    file_name: str
    file_text: str
    # What the post is for, when it is revised or looked up later.
    slot: str

    @property
    def is_document(self) -> bool:
        return self.slot.startswith("document:")


class LocalChat:
    origin = "local"

    def __init__(
        self, database: Database, names: Mapping[str, str], clock: Callable[[], float] = time.time
    ) -> None:
        """`names` gives each agent's account name by its key."""
        self._database = database
        self._clock = clock
        self.accounts = {key: Person(f"agent:{key}", name, is_bot=True) for key, name in names.items()}

    def person(self, user_id: str) -> Person | None:
        if user_id.startswith("user:"):
            return Person(user_id, user_id.removeprefix("user:"))
        return self.accounts.get(user_id.removeprefix("agent:"))

    def find_person(self, name: str) -> Person | None:
        person = local_person(name)
        return next((a for a in self.accounts.values() if person and a.name == person.name), person)

    def post(self, post_id: str) -> Post | None:
        with self._database.reading() as db:
            row = db.execute(select(local_posts).filter_by(id=post_id)).first()
        return _as_post(row) if row else None

    def room(self, room_id: str) -> Room | None:
        if DIRECT.fullmatch(room_id):
            return Room(room_id, room_id)
        with self._database.reading() as db:
            row = db.execute(select(local_rooms).filter_by(name=room_id)).first()
        return (
            Room(row.name, row.name, row.private, row.archived, row.creator_id, row.marker) if row else None
        )

    def open_room(self, request: RoomRequest) -> Room:
        creator = self.accounts[request.agents[0]].id
        with self._database.writing() as db:
            ours = db.execute(select(local_rooms).filter_by(marker=request.marker)).first()
            name = ours.name if ours else request.name
            while not ours and db.execute(select(local_rooms).filter_by(name=name)).first():
                name += "-2"
            db.execute(delete(local_rooms).filter_by(name=name))
            row = {"name": name, "marker": request.marker, "creator_id": creator, "private": request.private}
            db.execute(insert(local_rooms), row)
        return Room(name, name, request.private, False, creator, request.marker)

    def direct_room(self, agent: str, user_id: str) -> str:
        return f"direct:{agent}:{user_id.removeprefix('user:')}"

    def copies_posts(self) -> bool:
        return False

    def members(self, room_id: str) -> set[str]:
        """Whoever runs the command can write in any room, so that is everyone who has written."""
        with self._database.reading() as db:
            return set(db.scalars(select(local_posts.c.author_id).distinct()))

    def archive_room(self, agent: str, room_id: str) -> None:
        with self._database.writing() as db:
            db.execute(update(local_rooms).filter_by(name=room_id).values(archived=True))

    def room_link(self, room: Room) -> str:
        return f"~{room.name}"

    def send(self, message: Message) -> str:
        author = self.accounts[message.agent].id
        return self._write(message.room_id, author, message.thread_id, key=message.key, **_content(message))

    def find_sent(self, message: Message, since_ms: int) -> str | None:
        with self._database.reading() as db:
            found: str | None = db.scalar(select(local_posts.c.id).filter_by(key=message.key))
        return found

    def edit(self, post_id: str, message: Message) -> None:
        with self._database.writing() as db:
            db.execute(update(local_posts).filter_by(id=post_id).values(edited=True, **_content(message)))

    def pin(self, agent: str, post_id: str) -> None:
        with self._database.writing() as db:
            db.execute(update(local_posts).filter_by(id=post_id).values(pinned=True))

    def react(self, agent: str, post_id: str, emoji: str) -> None:
        """A terminal has nowhere to show one."""

    def listen(self, intake: Intake, stop: Event) -> None:
        for agent in self.accounts:
            intake.connected(agent, "")
        handled = 0
        while not stop.is_set():
            try:
                newest = self.last_seq()
                if newest > handled:
                    with self._database.reading() as db:
                        rows = _unread(db, handled)
                    for row in rows:
                        intake.accept(_as_post(row))
                    handled = newest
            except Unavailable:
                stop.wait(1)
            stop.wait(POLL_SECONDS)

    def say(self, name: str, room_id: str, text: str, thread_id: str = "") -> str:
        """A person's post."""
        author = self.find_person(name)
        if author is None or author.is_bot:
            raise ShiproomError(
                f"{name!r} cannot be a person's name. Use letters and digits, and no agent's name."
            )
        if len(text) > LONGEST_POST or not text.strip() or "\0" in text:
            raise ShiproomError(f"A post is 1 to {LONGEST_POST:,} characters of text.")
        return self._write(room_id, author.id, thread_id, text=text.encode(errors="replace").decode())

    def lines_after(self, seq: int) -> list[PrintablePost]:
        with self._database.reading() as db:
            rows = db.execute(_POSTS_AFTER, {"seq": seq}).all()
        authors = [self.person(row.author_id) or Person("", row.author_id, True) for row in rows]
        return [
            PrintablePost(
                r.seq, r.id, r.room_id, who.name, who.is_bot, r.text, r.file_name, r.file_text, r.slot or ""
            )
            for r, who in zip(rows, authors, strict=True)
        ]

    def last_seq(self) -> int:
        with self._database.reading() as db:
            return db.scalar(_LAST_SEQ) or 0

    def _write(self, room_id: str, author_id: str, thread_id: str, **content: str) -> str:
        if self.room(room_id) is None:
            raise Refused("no-room", f"There is no room {room_id}.")
        post_id = uuid.uuid4().hex
        with self._database.writing() as db:
            # An order must be later than the card it answers, so no two posts share a time.
            latest = db.scalar(select(func.max(local_posts.c.created_ms))) or 0
            created_ms = max(int(self._clock() * 1000), latest + 1)
            row = {"id": post_id, "room_id": room_id, "author_id": author_id, "thread_id": thread_id}
            db.execute(insert(local_posts), {**row, **content, "created_ms": created_ms})
        return post_id


def local_person(name: str) -> Person | None:
    name = name.strip().removeprefix("@").lower()
    return Person(f"user:{name}", name) if NAME.fullmatch(name) else None


def _unread(db: Connection, after: int) -> list[Row[Any]]:
    taken = select(inbox.c.post_id).where(inbox.c.post_id == local_posts.c.id).exists()
    people = local_posts.c.author_id.startswith("user:")
    return list(
        db.execute(select(local_posts).where(local_posts.c.seq > after, people, ~taken).order_by("seq"))
    )


def _content(message: Message) -> dict[str, str]:
    name, text = (message.attachment.name, message.attachment.text) if message.attachment else ("", "")
    return {"text": message.text, "file_name": name, "file_text": text}


def _as_post(row: Row[Any]) -> Post:
    direct = DIRECT.fullmatch(row.room_id)
    return Post(
        row.id,
        row.room_id,
        row.author_id,
        row.text,
        row.created_ms,
        row.thread_id,
        row.edited,
        marks=frozenset({"bot"} if row.author_id.startswith("agent:") else ()),
        direct_to=direct["agent"] if direct else "",
    )
