"""Keeps one event socket alive for each bot."""

import json
import logging
import random
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from urllib.parse import urlencode

from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from shiproom.bot.mattermost.bots import Bot
from shiproom.bot.mattermost.feed import Feed
from shiproom.bot.mattermost.rest import CONNECT_SECONDS, Json, RestClient
from shiproom.chat.protocol import Intake
from shiproom.errors import ShiproomError, Unavailable

log = logging.getLogger(__name__)
# At DEBUG, websockets would log the Authorization header.
_SOCKET_LOG = logging.getLogger(f"{__name__}.socket")
_SOCKET_LOG.setLevel(logging.INFO)

STOP_CHECK_SECONDS = 0.25
LARGEST_EVENT_BYTES = 16 * 2**20


@dataclass(frozen=True)
class SocketTimeouts:
    """In seconds: silence before we ping, the wait for the pong, and the pauses between attempts."""

    quiet: float = 10
    pong: float = 10
    first_pause: float = 0.1
    longest_pause: float = 10


def listen(
    server: RestClient,
    bots: list[Bot],
    intake: Intake,
    stop: threading.Event,
    not_before_ms: int,
    patience: SocketTimeouts,
) -> None:
    feed = Feed(intake, stop, not_before_ms)
    links = [_Link(server, bot, feed, intake, stop, patience) for bot in bots]
    threads = [threading.Thread(target=link.run, name="mattermost-socket", daemon=True) for link in links]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def open_socket(server: RestClient, bot: Bot, resume: Json) -> AbstractContextManager[ClientConnection]:
    server.pace.wait()
    return connect(
        f"ws{server.url.removeprefix('http')}/api/v4/websocket?{urlencode(resume)}",
        ssl=server.tls() if server.url.startswith("https") else None,
        additional_headers=bot.api.client.auth_header(),
        compression=None,
        open_timeout=CONNECT_SECONDS,
        close_timeout=1,
        # The protocol's own ping is still answered after the token is revoked, so it proves nothing.
        ping_interval=None,
        max_size=LARGEST_EVENT_BYTES,
        max_queue=256,
        logger=_SOCKET_LOG,
    )


class _Link:
    def __init__(
        self,
        server: RestClient,
        bot: Bot,
        feed: Feed,
        intake: Intake,
        stop: threading.Event,
        patience: SocketTimeouts,
    ) -> None:
        self._server = server
        self._bot = bot
        self._feed = feed
        self._intake = intake
        self._stop = stop
        self._patience = patience
        self._resume: Json = {}
        self._rooms_read: set[str] = set()
        self._problem: str | None = None
        self._listening_since = float("inf")

    def run(self) -> None:
        pause = self._patience.first_pause
        while not self._stop.is_set():
            try:
                self._serve()
            except (ShiproomError, WebSocketException, OSError) as error:
                self._report(
                    str(error) if isinstance(error, ShiproomError) else f"The socket failed: {error}"
                )
            except Exception as error:
                # Whatever went wrong, a deaf bot is worse. Catching up offers the post again.
                log.exception("The %s could not take in a post", self._bot.agent)
                self._report(f"Could not take in a post: {type(error).__name__}")
            if time.monotonic() - self._listening_since > 10 * self._patience.first_pause:
                pause = self._patience.first_pause
            self._listening_since = float("inf")
            self._stop.wait(pause * random.uniform(0.5, 1))
            pause = min(pause * 2, self._patience.longest_pause)

    def _report(self, problem: str) -> None:
        if problem != self._problem:
            # The intake may be the very thing that is down.
            with suppress(Exception):
                self._intake.connected(self._bot.agent, problem)
                self._problem = problem

    def _serve(self) -> None:
        # The socket accepts a bad token without a word; this call names the fault.
        self._bot.api.users.get_user("me")
        resume, self._resume = self._resume, {}
        with open_socket(self._server, self._bot, resume) as socket:
            frames = self._frames(socket)
            # The first frame proves that the stream is live, so reading history now leaves no gap.
            # Even a resumed stream needs that: the server keeps nothing for a disabled bot.
            first = next(frames, {})
            self._rooms_read = self._feed.catch_up(self._bot)
            if self._stop.is_set():
                return
            self._resume = resume
            self._listening_since = time.monotonic()
            self._report("")
            self._handle(first)
            for frame in frames:
                self._handle(frame)

    def _frames(self, socket: ClientConnection) -> Iterator[Json]:
        """Counts only time spent waiting, so that our own slow work never looks like silence."""
        patience = self._patience
        step = min(STOP_CHECK_SECONDS, patience.quiet)
        silence, pinged = patience.quiet, False
        while not self._stop.is_set():
            if silence >= patience.quiet and not pinged:
                socket.send('{"action": "ping", "seq": 1}')
                pinged = True
            try:
                frame = json.loads(socket.recv(step))
            except TimeoutError:
                silence += step
                if silence >= patience.quiet + patience.pong:
                    raise Unavailable("The socket went silent.") from None
                continue
            if frame.get("status", "OK") != "OK":
                raise Unavailable("Mattermost no longer accepts this socket's token.")
            silence, pinged = 0, False
            yield frame

    def _handle(self, frame: Json) -> None:
        event, data = frame.get("event"), frame.get("data") or {}
        if not event:
            return
        if event == "hello":
            self._resume = {"connection_id": data["connection_id"]} if data.get("connection_id") else {}
        elif frame["seq"] != self._resume.get("sequence_number", frame["seq"]):
            self._resume = {}
            raise Unavailable("The socket skipped events.")
        self._resume["sequence_number"] = frame["seq"] + 1
        if event == "posted":
            self._posted(json.loads(data["post"]), data["channel_type"])
        elif event == "user_added" and data.get("user_id") == self._bot.account.id:
            self._feed.read_room(self._bot, frame["broadcast"]["channel_id"], "")
        elif event == "user_removed" and "channel_id" in data:
            self._rooms_read.discard(data["channel_id"])

    def _posted(self, post: Json, channel_type: str) -> None:
        room_id = post["channel_id"]
        # A live post moves the room's cursor, so what came before it must be in first.
        if room_id not in self._rooms_read:
            self._feed.read_room(self._bot, room_id, channel_type)
            self._rooms_read.add(room_id)
        if not self._stop.is_set():
            self._feed.offer(self._bot, post, channel_type)
