"""Hands the posts that all our bots hear to the intake: in order, and with no gap behind a cursor."""

import threading
from collections import OrderedDict

from shiproom.bot.mattermost.bots import Bot
from shiproom.bot.mattermost.rest import Json, if_visible
from shiproom.bot.mattermost.wire import to_post
from shiproom.chat.protocol import OVERLAP_MS, Intake

REMEMBERED_POSTS = 4096


class Feed:
    def __init__(self, intake: Intake, stop: threading.Event, not_before_ms: int) -> None:
        self._intake = intake
        self._stop = stop
        self._not_before_ms = not_before_ms
        self._offering = threading.Lock()
        self._offered: OrderedDict[str, None] = OrderedDict()
        self._reading = threading.Lock()
        # How each room stood when it was last read to the end.
        self._read_at: dict[str, tuple[int, int]] = {}

    def offer(self, bot: Bot, post: Json, channel_type: str) -> None:
        """Every bot in a room hears the same post. The lock keeps one from overtaking another."""
        with self._offering:
            if post["id"] in self._offered:
                return
            self._intake.accept(to_post(post, direct_to=bot.agent if channel_type == "D" else ""))
            self._offered[post["id"]] = None
            if len(self._offered) > REMEMBERED_POSTS:
                self._offered.popitem(last=False)

    def catch_up(self, bot: Bot) -> set[str]:
        """Read every room and direct chat that the bot is in now, and return their ids."""
        teams = bot.api.teams.get_user_teams("me")
        channels = {
            channel["id"]: channel
            for team in teams
            for channel in if_visible(bot.channels, team["id"], True) or ()
        }
        live = {room_id: channel for room_id, channel in channels.items() if not channel["delete_at"]}
        # A room that was archived since the last post that we heard may hold one that we did not.
        heard_ms = max(map(self._intake.cursor, live), default=0) - OVERLAP_MS
        archived = {key: each for key, each in channels.items() if each["delete_at"] > max(heard_ms, 0)}
        for room_id, channel in (archived | live).items():
            standing = (channel["last_post_at"], channel["total_msg_count"])
            with self._reading:
                if self._read_at.get(room_id) != standing and self.read_room(bot, room_id, channel["type"]):
                    self._read_at[room_id] = standing
        return set(live)

    def read_room(self, bot: Bot, room_id: str, channel_type: str) -> bool:
        """False if the bot has left the room, or we are stopping."""
        if self._stop.is_set():
            return False
        since_ms = max(self._intake.cursor(room_id) - OVERLAP_MS, self._not_before_ms)
        posts = if_visible(list, bot.posts_since(room_id, since_ms))
        for post in reversed(posts or ()):
            if self._stop.is_set():
                return False
            self.offer(bot, post, channel_type)
        return posts is not None
