"""A person's side of local rooms: post, then read along until the agents rest."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from shiproom.bot.local.adapter import LocalChat, PrintablePost, local_person
from shiproom.errors import ShiproomError
from shiproom.state import campaigns, inbox, jobs, outbox, rooms
from shiproom.state.database import Database
from shiproom.templates.template import INTAKE, Template
from shiproom.workflow.batch_answer import order_of

POLL_SECONDS = 0.05
SLOWEST_POLL_SECONDS = 1.0
# A job that was put off for longer than this does not keep a person waiting.
WORTH_WAITING_SECONDS = 1.5


def at_rest(database: Database, post_id: str = "") -> bool:
    soon_ms = (time.time() + WORTH_WAITING_SECONDS) * 1000
    with database.reading() as db:
        # In this order, since a post leads to jobs and a job to posts.
        if post_id and not inbox.seen(db, post_id):
            return False
        return not any(job.due_ms <= soon_ms for job in jobs.pending(db)) and not outbox.count_waiting(db)


@dataclass
class LocalSession:
    chat: LocalChat
    database: Database
    template: Template
    # The last post that the reader has seen.
    seen: int = 0
    # The answers to orders with a list, as the reader last saw them. A terminal cannot show an edit in place.
    _answers: dict[str, PrintablePost] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """An order that an earlier process left unfinished is finished by this one, which shows its end."""
        with self.database.reading() as db:
            slots = tuple(
                f"{outbox.BATCH_SLOT}{post}:" for post in set(map(order_of, jobs.pending(db))) if post
            )
        if slots:
            self._answers = {
                line.id: line for line in self.chat.lines_after(0) if line.slot.startswith(slots)
            }

    def room(self, word: str, person: str) -> str:
        """A room by its name, its finding's id, or `@agent` for a direct chat."""
        wanted = word.strip().lstrip("~#").lower()
        for key, account in self.chat.accounts.items():
            if wanted == f"@{account.name}" and (who := local_person(person)):
                return self.chat.direct_room(key, who.id)
        plan = self.template.find_room(wanted)
        with self.database.reading() as db:
            known = rooms.every(db)
        for subject, room in known.items():
            if wanted in (subject.lower(), room.name) or (plan and plan.key == subject):
                return room.room_id
        names = ", ".join(
            f"{room.name} ({subject})" if subject != room.name else subject for subject, room in known.items()
        )
        raise ShiproomError(f"There is no room {word}. The rooms are: {names or INTAKE}.")

    def question_in(self, room_id: str) -> str:
        with self.database.reading() as db:
            room = rooms.by_id(db, room_id)
            # A direct chat's are those of its newest campaign.
            direct = (
                f"{campaign.subject}:{user_id}"
                for campaign in reversed(campaigns.every(db))
                for user_id, chat_id in campaign.direct_rooms.items()
                if chat_id == room_id
            )
            question = outbox.latest_post(db, f"question:{room.subject if room else next(direct, '')}")
        if not question:
            raise ShiproomError(
                "The migrator has asked nothing in that room, so there is nothing to reply to."
            )
        return question

    def unread(self) -> list[PrintablePost]:
        lines = self.chat.lines_after(self.seen)
        self.seen = lines[-1].seq if lines else self.seen
        self._answers |= {line.id: line for line in lines if line.slot.startswith(outbox.BATCH_SLOT)}
        return lines

    def edited_answers(self) -> list[PrintablePost]:
        first = min((line.seq for line in self._answers.values()), default=self.seen + 1)
        edited = [
            line for line in self.chat.lines_after(first - 1) if self._answers.get(line.id, line) != line
        ]
        self._answers |= {line.id: line for line in edited}
        return edited

    def follow(self, post_id: str = "") -> Iterator[list[PrintablePost]]:
        """New posts as they come, until the post is handled and the agents rest. Quiet spells are empty."""
        began = time.monotonic()
        while True:
            resting = at_rest(self.database, post_id)
            yield self.unread() + (self.edited_answers() if resting else [])
            if resting:
                return
            # A model or a test suite takes minutes, and quick polls would take CPU from it.
            time.sleep(min(POLL_SECONDS + (time.monotonic() - began) / 50, SLOWEST_POLL_SECONDS))
