"""Opens a room exactly once, and never in a channel that someone else made."""

import hashlib
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace

from shiproom.bot.mattermost.bots import Bot
from shiproom.bot.mattermost.rest import Rejected, if_visible
from shiproom.bot.mattermost.wire import marked_purpose, to_room
from shiproom.chat.model import Room, RoomRequest
from shiproom.errors import Refused

NAMES_TO_TRY = 50
# The server saves a channel a moment before its creator's membership, which is what lets us see it.
SETTLE_SECONDS = 0.25


def open_room(bots: Mapping[str, Bot], team_id: str, request: RoomRequest) -> Room:
    opener = _Opener(bots, team_id, request)
    room = opener.find_or_create()
    guests = [*(bots[agent].account.id for agent in request.agents[1:]), *request.people]
    return replace(room, absent=opener.invite(room, guests))


class _Opener:
    def __init__(self, bots: Mapping[str, Bot], team_id: str, request: RoomRequest) -> None:
        self._bot = bots[request.agents[0]]
        self._our_ids = {bot.account.id for bot in bots.values()}
        self._team_id = team_id
        self._request = request

    def find_or_create(self) -> Room:
        ours = self._ours()
        if room := _live(ours) or self._restored(ours):
            return room
        for name in self._names():
            if name in {room.name for room in ours}:
                continue
            if created := self._create(name):
                return self._oldest(created)
            time.sleep(SETTLE_SECONDS)
            if room := _live(self._ours()):
                return room
        raise Refused("no-room-name", f"Every name that I tried for the room {self._request.name} is taken.")

    def invite(self, room: Room, user_ids: list[str]) -> tuple[str, ...]:
        """Returns those who cannot join: they are outside the team, or deactivated."""
        absent = []
        for user_id in dict.fromkeys(user_ids):
            try:
                self._bot.api.channels.add_user(room.id, {"user_id": user_id})
            except Rejected:
                # Adding also fails when another worker has just done it.
                if not if_visible(self._bot.api.channels.get_channel_member, room.id, user_id):
                    absent.append(user_id)
        return tuple(absent)

    def _ours(self) -> list[Room]:
        """Oldest first. Anyone can copy a marker, but not the creator."""
        channels = self._bot.channels(self._team_id, archived_too=True)
        rooms = map(to_room, sorted(channels, key=lambda channel: (channel["create_at"], channel["id"])))
        return [
            room for room in rooms if room.marker == self._request.marker and room.creator_id in self._our_ids
        ]

    def _restored(self, archived: list[Room]) -> Room | None:
        """Only a team admin may unarchive, and our bots seldom are. Then a new room takes over."""
        channel = archived and if_visible(self._bot.api.channels.restore_channel, archived[-1].id)
        return replace(archived[-1], archived=False) if channel else None

    def _names(self) -> Iterator[str]:
        """The same for every worker, so that two who race collide on the server."""
        name = re.sub(r"[^a-z0-9]+", "-", self._request.name.lower())[:56].strip("-")
        if len(name) > 1 and not re.fullmatch(r"[0-9a-f]{40}", name):
            yield name
        tag = hashlib.sha256(self._request.marker.encode()).hexdigest()[:4]
        yield from (f"{name or 'room'}-{tag}{number}" for number in range(NAMES_TO_TRY))

    def _create(self, name: str) -> Room | None:
        request = self._request
        channel = {
            "team_id": self._team_id,
            "name": name,
            "display_name": " ".join(request.title.split())[:64] or name,
            "purpose": marked_purpose(request.purpose, request.marker),
            "type": "P" if request.private else "O",
        }
        try:
            return to_room(self._bot.api.channels.create_channel(channel))
        except Rejected as rejection:
            if re.search(r"\.(exists|previously|archived)\.", rejection.code):
                return None
            raise

    def _oldest(self, created: Room) -> Room:
        """If a slow race still made two, both workers keep the older."""
        winner = _live(self._ours()) or created
        if winner.id != created.id:
            self._bot.api.channels.delete_channel(created.id)
        return winner


def _live(rooms: list[Room]) -> Room | None:
    return next((room for room in rooms if not room.archived), None)
