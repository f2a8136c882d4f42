"""Carries the outbox to the chat: once each, in order within a room, whatever fails on the way."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from sqlalchemy import Connection

from shiproom.chat.protocol import Chat
from shiproom.errors import Refused, Unavailable
from shiproom.state import events, memos, outbox
from shiproom.state.database import Database
from shiproom.state.outbox import OutboxItem

log = logging.getLogger(__name__)

LONGEST_PAUSE = 30.0
# Our clock and the server's may differ.
CLOCK_SLACK_MS = 600_000
# A item that meets a fault of ours this often is given up, or its room would be silent for good.
MOST_FAULTS = 4
RECEIPT_SECONDS = 3
# Gives what is to be sent in place of an item that its room refused, if anything.
Redirect = Callable[[Connection, OutboxItem], OutboxItem | None]


@dataclass(frozen=True, slots=True)
class RoomBackoff:
    """How the first item of a room has fared."""

    due: float = 0
    failures: int = 0
    faults: int = 0
    # How often it was another worker's.
    deferrals: int = 0
    problem: str = ""


class OutboxSender:
    """The items stay in the database. This only remembers which rooms to look at, and when."""

    def __init__(
        self, database: Database, chat: Chat, worker: str, redirect: Redirect = lambda *_: None
    ) -> None:
        self._redirect = redirect
        self._database = database
        self._chat = chat
        self._worker = worker
        self._changed = threading.Condition()
        self._rooms: dict[str, RoomBackoff] = {}
        self._problems: dict[str, str] = {}
        self._stopping = False

    @property
    def problem(self) -> str:
        return next(iter(self._problems.copy().values()), "")

    def take(self, items: Iterable[OutboxItem]) -> None:
        """Letters that have just been committed to the outbox."""
        self._visit(item.room_id for item in items)

    def look(self) -> None:
        """Find the items that nobody told us about: left over, handed over, or committed unawares."""
        with self._database.reading() as db:
            self._visit(outbox.rooms_waiting(db, self._worker))

    def await_receipts(self, room_id: str) -> None:
        """Someone can answer a post before we have stored its id. Give that a moment to happen."""
        deadline = time.monotonic() + RECEIPT_SECONDS
        while time.monotonic() < deadline:
            with self._database.reading() as db:
                if not outbox.awaits_id(db, room_id):
                    return
            time.sleep(0.02)

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()

    def run(self) -> None:
        while taken := self._next():
            room_id, last = taken
            try:
                following = self._serve(room_id, last)
            except Exception as error:
                following = _after_failure(last, error)
            with self._changed:
                self._problems.pop(room_id, None)
                if following:
                    # The room goes to the back, so that a busy one cannot starve the rest.
                    self._rooms[room_id] = following
                    if following.problem:
                        self._problems[room_id] = following.problem

    def _visit(self, room_ids: Iterable[str]) -> None:
        with self._changed:
            for room_id in room_ids:
                self._rooms.setdefault(room_id, RoomBackoff())
                self._changed.notify()

    def _next(self) -> tuple[str, RoomBackoff] | None:
        with self._changed:
            while not self._stopping:
                now = time.monotonic()
                for room_id, last in self._rooms.items():
                    if last.due <= now:
                        return room_id, self._rooms.pop(room_id)
                self._changed.wait(min((last.due - now for last in self._rooms.values()), default=None))
        return None

    def _serve(self, room_id: str, last: RoomBackoff) -> RoomBackoff | None:
        """`None` when the room has nothing more."""
        with self._database.reading() as db:
            first = outbox.first_waiting(db, room_id)
        if first is None:
            return None
        if first.worker != self._worker:
            pause = min(0.01 * (last.deferrals + 1), 1)
            return RoomBackoff(time.monotonic() + pause, deferrals=last.deferrals + 1)
        if last.faults >= MOST_FAULTS:
            self._give_up(first.item, last.problem)
        else:
            self._settle(first.item, doubtful=first.doubtful or last.failures > 0)
        return RoomBackoff() if first.has_next else None

    def _settle(self, item: OutboxItem, doubtful: bool) -> None:
        try:
            post_id = self._deliver(item, doubtful)
        except Refused as refusal:
            self._give_up(item, str(refusal))
        else:
            with self._database.writing() as db:
                outbox.settle(db, item.key, post_id)

    def _give_up(self, item: OutboxItem, reason: str) -> None:
        log.warning("A %s could not be delivered: %s", item.action, reason, extra={"trace": item.key})
        with self._database.writing() as db:
            outbox.settle(db, item.key, None)
            fields = {"agent": item.agent, "room": item.room_id, "reason": reason}
            events.add(db, events.Event(item.created_ms, "chat.undelivered", item.key, "", fields))
            if item.action == "post":
                memos.UNDELIVERED.put(db, reason, item.room_id)
            if instead := self._redirect(db, item):
                outbox.add(db, instead, self._worker)
        self.take([instead] if instead else [])

    def _deliver(self, item: OutboxItem, doubtful: bool) -> str:
        match item.action:
            case "post":
                return self._post(item, doubtful)
            case "revise" | "pin":
                return self._revise(item, doubtful)
            case "react":
                self._chat.react(item.agent, item.thread_id, item.text)
            case "archive":
                self._chat.archive_room(item.agent, item.room_id)
        return ""

    def _post(self, item: OutboxItem, doubtful: bool) -> str:
        found = self._chat.find_sent(item.message, item.created_ms - CLOCK_SLACK_MS) if doubtful else None
        return found or self._chat.send(item.message)

    def _revise(self, item: OutboxItem, doubtful: bool) -> str:
        with self._database.reading() as db:
            post_id = outbox.latest_post(db, item.slot)
        if post_id:
            try:
                self._chat.edit(post_id, item.message)
            except Refused:
                log.info("The post for %s is gone; making a new one.", item.slot)
            else:
                return post_id
        post_id = self._post(item, doubtful)
        if item.action == "pin":
            self._chat.pin(item.agent, post_id)
        return post_id


def _after_failure(last: RoomBackoff, error: Exception) -> RoomBackoff:
    outage = isinstance(error, Unavailable | OSError)
    problem = str(error) if outage else f"A fault in shiproom ({type(error).__name__}); see its log."
    if problem != last.problem:
        log.warning("A post is waiting: %s", error, exc_info=None if outage else error)
    asked = error.retry_after if isinstance(error, Unavailable) else None
    pause = asked or min(LONGEST_PAUSE, 0.25 * 2 ** min(last.failures, 10))
    return RoomBackoff(
        time.monotonic() + pause, last.failures + 1, last.faults + (not outage), problem=problem
    )
