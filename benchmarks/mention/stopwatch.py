"""Times a post until its answer reaches the writer's own socket, as it would reach their screen."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from websockets.sync.client import ClientConnection, connect

from tests.support.people import Account, Team


class Stopwatch:
    def __init__(self, person: Account, socket: ClientConnection) -> None:
        self._person = person
        self._socket = socket

    def milliseconds(self, room: str, text: str, expected: str) -> float:
        started = time.perf_counter()
        asked = self._person.say(room, text)
        while True:
            frame = json.loads(self._socket.recv(60))
            post = json.loads(frame["data"]["post"]) if frame.get("event") == "posted" else None
            if post and post["root_id"] == asked["id"]:
                elapsed = time.perf_counter() - started
                assert expected in post["message"], post["message"]
                return elapsed * 1000


@contextmanager
def stopwatch(person: Account) -> Iterator[Stopwatch]:
    url = f"ws{person.team.url.removeprefix('http')}/api/v4/websocket"
    with connect(
        url, additional_headers={"Authorization": f"Bearer {person.token}"}, max_queue=None
    ) as socket:
        socket.recv()
        yield Stopwatch(person, socket)


@contextmanager
def echo_room(team: Team, person: Account) -> Iterator[str]:
    """A room with a bare echo bot, which is a process of its own as `shiproom up` is."""
    bot = team.bot("echo")
    room = person.create_room("echo", bot.id)
    command = [sys.executable, str(Path(__file__).with_name("echo.py")), team.url, bot.id]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            print(bot.token, file=process.stdin, flush=True)
            assert process.stdout.readline() == "listening\n"
            yield room
        finally:
            process.terminate()
