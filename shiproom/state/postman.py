"""Carries the outbox to the chat: once each, in order within a room, whatever fails on the way."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterable

from shiproom.chat.protocol import Chat
from shiproom.errors import Refused, Unavailable
from shiproom.state import events, outbox
from shiproom.state.database import Database
from shiproom.state.outbox import Letter

log = logging.getLogger(__name__)

LONGEST_PAUSE = 30.0
# Our clock and the server's may differ.
CLOCK_SLACK_MS = 600_000


class Postman:
    def __init__(self, database: Database, chat: Chat, worker: str) -> None:
        self._database = database
        self._chat = chat
        self._worker = worker
        self._changed = threading.Condition()
        self._rooms: dict[str, deque[Letter]] = {}
        # Letters that may already have reached the server.
        self._doubtful: set[str] = set()
        # Room: failures in a row, and when to try again.
        self._paused: dict[str, tuple[int, float]] = {}
        self._stopping = False
        self._receipt = threading.Event()
        self._receipt.set()
        self.problem = ""

    def take(self, letters: Iterable[Letter]) -> None:
        """Letters that have just been committed to the outbox."""
        with self._changed:
            for letter in letters:
                self._rooms.setdefault(letter.room_id, deque()).append(letter)
            self._changed.notify()

    def take_leftovers(self, letters: list[Letter]) -> None:
        """Letters of a process that ended before it had settled them."""
        self._doubtful.update(letter.key for letter in letters)
        self.take(letters)

    def await_receipt(self) -> None:
        """Someone can answer a post before we have stored its id. Give that a moment to happen."""
        self._receipt.wait(timeout=2)

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()

    def run(self) -> None:
        while letter := self._next():
            self._receipt.clear()
            try:
                self._settle(letter)
            except Exception as error:
                self._pause(letter, error)
            else:
                self._advance(letter)
            self._receipt.set()

    def _next(self) -> Letter | None:
        with self._changed:
            while not self._stopping:
                now = time.monotonic()
                for room, letters in self._rooms.items():
                    if room not in self._paused or self._paused[room][1] <= now:
                        return letters[0]
                self._changed.wait(min((at - now for _, at in self._paused.values()), default=None))
        return None

    def _advance(self, letter: Letter) -> None:
        with self._changed:
            self._doubtful.discard(letter.key)
            self._paused.pop(letter.room_id, None)
            # The room goes to the back, so that a busy one cannot starve the rest.
            letters = self._rooms.pop(letter.room_id)
            letters.popleft()
            if letters:
                self._rooms[letter.room_id] = letters
            if not self._paused:
                self.problem = ""

    def _pause(self, letter: Letter, error: Exception) -> None:
        expected = isinstance(error, Unavailable)
        log.warning("A post is waiting: %s", error, exc_info=not expected)
        failures = self._paused.get(letter.room_id, (0, 0.0))[0]
        asked = error.retry_after if isinstance(error, Unavailable) else None
        pause = asked or min(LONGEST_PAUSE, 0.25 * 2 ** min(failures, 10))
        with self._changed:
            self.problem = str(error)
            self._doubtful.add(letter.key)
            self._paused[letter.room_id] = (failures + 1, time.monotonic() + pause)

    def _settle(self, letter: Letter) -> None:
        try:
            post_id = self._deliver(letter)
        except Refused as refusal:
            log.warning("The chat refused a %s for good: %s", letter.action, refusal)
            with self._database.writing() as db:
                outbox.settle(db, letter.key, None)
                fields = {"agent": letter.agent, "room": letter.room_id, "reason": str(refusal)}
                events.add(db, events.Event(letter.created_ms, "chat.undelivered", letter.key, "", fields))
        else:
            with self._database.writing() as db:
                outbox.settle(db, letter.key, post_id)

    def _deliver(self, letter: Letter) -> str:
        match letter.action:
            case "post":
                return self._post(letter)
            case "revise" | "pin":
                return self._revise(letter)
            case "react":
                self._chat.react(letter.agent, letter.thread_id, letter.text)
            case "archive":
                self._chat.archive_room(letter.agent, letter.room_id)
        return ""

    def _post(self, letter: Letter) -> str:
        if letter.key in self._doubtful:
            found = self._chat.find_sent(letter.message, letter.created_ms - CLOCK_SLACK_MS)
            if found:
                return found
        return self._chat.send(letter.message)

    def _revise(self, letter: Letter) -> str:
        with self._database.reading() as db:
            post_id = outbox.latest_post(db, letter.slot)
        if post_id:
            try:
                self._chat.edit(post_id, letter.message)
            except Refused:
                log.info("The post for %s is gone; making a new one.", letter.slot)
            else:
                return post_id
        post_id = self._post(letter)
        if letter.action == "pin":
            self._chat.pin(letter.agent, post_id)
        return post_id
