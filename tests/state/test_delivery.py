"""The outbox reaches the chat once and in order, on both databases."""

import threading
from contextlib import contextmanager

import pytest

from shiproom.errors import Refused, Unavailable
from shiproom.state import delivery, events, outbox
from shiproom.state.delivery import OutboxSender
from shiproom.state.outbox import OutboxItem
from tests.support.people import eventually


class Rooms:
    """A chat with no memory of repeats. `faults` are raised by a post's text, or by a room."""

    def __init__(self):
        self.posts, self.faults, self.searches = [], {}, 0

    def send(self, message):
        if fault := self.faults.get(message.text) or self.faults.get(message.room_id):
            raise fault
        self.posts.append(message.key)
        if message.text == "answer lost":
            raise Unavailable("The answer was lost.")
        return f"post-{message.key}"

    def find_sent(self, message, since_ms):
        self.searches += 1
        return f"post-{message.key}" if message.key in self.posts else None


@pytest.fixture
def chat(monkeypatch):
    monkeypatch.setattr(delivery, "LONGEST_PAUSE", 0.02)
    return Rooms()


def write(database, worker, room, *texts):
    with database.writing() as db:
        for text in texts:
            outbox.add(db, OutboxItem(text, "post", "scout", room, text), worker)


@contextmanager
def carrying(database, chat, worker="one"):
    outbox_sender = OutboxSender(database, chat, worker)
    outbox_sender.look()
    thread = threading.Thread(target=outbox_sender.run)
    thread.start()
    try:
        yield outbox_sender
    finally:
        outbox_sender.stop()
        thread.join()


def waiting(database):
    with database.reading() as db:
        return outbox.count_waiting(db)


def test_a_failing_room_or_letter_holds_up_no_other(database, chat):
    chat.faults = {
        "down": Unavailable("502"),
        "refused": Refused("NO", "archived"),
        "poison": KeyError("agent"),
    }
    write(database, "one", "down", "late 1", "late 2")
    write(database, "one", "up", "answer lost", "refused", "poison", "last")
    with carrying(database, chat) as outbox_sender:
        eventually(lambda: waiting(database) == 2 and outbox_sender.problem == "502")
        assert chat.posts == ["answer lost", "last"]
        del chat.faults["down"]
        eventually(lambda: not waiting(database) and not outbox_sender.problem)
    assert chat.posts == ["answer lost", "last", "late 1", "late 2"]
    with database.reading() as db:
        assert [event.trace for event in events.read(db, name="chat.undelivered")] == ["refused", "poison"]


def test_workers_share_a_room_in_order_and_a_dead_one_is_not_repeated(database, chat):
    for worker, text in [
        ("one", "a"),
        ("two", "b"),
        ("one", "c"),
        ("dead", "d"),
        ("two", "e"),
        ("dead", "f"),
    ]:
        write(database, worker, "room", text)
    with carrying(database, chat, "one") as one, carrying(database, chat, "two"):
        eventually(lambda: waiting(database) == 3)
        chat.posts.append("d")
        with database.writing() as db:
            outbox.hand_over(db, "dead", "one")
        one.look()
        eventually(lambda: not waiting(database))
    assert chat.posts == list("abcdef")
    assert chat.searches == 1
