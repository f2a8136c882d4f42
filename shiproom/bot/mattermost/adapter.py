"""`Chat` on a Mattermost server."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from threading import Event

from shiproom.bot.mattermost import rooms
from shiproom.bot.mattermost.bots import Bot, require_distinct, server_of, sign_in
from shiproom.bot.mattermost.listener import SocketTimeouts, listen
from shiproom.bot.mattermost.reader import Lookups
from shiproom.bot.mattermost.rest import Json, Rejected, RestClient, client_settings
from shiproom.bot.mattermost.shorten import ALWAYS_FITS, shorten
from shiproom.chat.model import Attachment, Message, Person, Room, RoomRequest
from shiproom.chat.protocol import Intake
from shiproom.config import Config, Mattermost, Workspace
from shiproom.errors import ShiproomError

KEY_PROP = "shiproom_key"
# `find_sent` is given a time on our clock, and posts carry the server's.
CLOCK_SKEW_MS = 300_000


class MattermostChat(Lookups):
    def __init__(self, server: RestClient, settings: Mattermost, bots: list[Bot], created_ms: int) -> None:
        require_distinct(bots)
        super().__init__(server, [bot.api for bot in bots])
        self._settings = settings
        self._bots = {bot.agent: bot for bot in bots}
        self._created_ms = created_ms
        self.patience = SocketTimeouts()

    @classmethod
    def connect(cls, workspace: Workspace, config: Config, agents: Sequence[str]) -> "MattermostChat":
        if config.mattermost is None:
            raise ShiproomError(f"{workspace.config_file} has no [mattermost] section.")
        server = server_of(workspace, config.mattermost)
        bots = [sign_in(server, workspace, agent) for agent in agents]
        return cls(server, config.mattermost, bots, config.created_ms)

    @property
    def accounts(self) -> Mapping[str, Person]:
        return {agent: bot.account for agent, bot in self._bots.items()}

    def listen(self, intake: Intake, stop: Event) -> None:
        listen(self._server, list(self._bots.values()), intake, stop, self._created_ms, self.patience)

    def open_room(self, request: RoomRequest) -> Room:
        return rooms.open_room(self._bots, self._settings.team_id, request)

    def direct_room(self, agent: str, user_id: str) -> str:
        bot = self._bots[agent]
        return str(bot.api.channels.create_direct_message_channel([bot.account.id, user_id])["id"])

    def archive_room(self, agent: str, room_id: str) -> None:
        try:
            self._bots[agent].api.channels.delete_channel(room_id)
        except Rejected:
            room = self.room(room_id)
            if room is None or not room.archived:
                raise

    def room_link(self, room: Room) -> str:
        return f"[{room.name}]({self.origin}/{self._settings.team}/channels/{room.name})"

    def send(self, message: Message) -> str:
        bot = self._bots[message.agent]
        post = {
            "channel_id": message.room_id,
            "props": {KEY_PROP: message.key},
            **self._content(bot, message),
        }
        # The server drops a repeat of this id for 30 seconds, whoever sends it.
        digest = hashlib.sha256(f"{message.room_id}:{message.key}".encode()).hexdigest()
        post["pending_post_id"] = f"{bot.account.id}:{digest[:32]}"
        try:
            return str(bot.api.posts.create_post(post | {"root_id": message.thread_id})["id"])
        except Rejected as rejection:
            if not message.thread_id or "root_id" not in rejection.code:
                raise
        return str(bot.api.posts.create_post(post)["id"])

    def find_sent(self, message: Message, since_ms: int) -> str | None:
        bot = self._bots[message.agent]
        for post in bot.posts_since(message.room_id, since_ms - CLOCK_SKEW_MS):
            if post["user_id"] == bot.account.id and (post["props"] or {}).get(KEY_PROP) == message.key:
                return str(post["id"])
        return None

    def edit(self, post_id: str, message: Message) -> None:
        """An edit cannot attach a file, so what does not fit is left out."""
        text = message.text
        if self._too_long(text):
            text = shorten(text, self._longest_post, "_The rest does not fit in one post._")
        self._bots[message.agent].api.posts.patch_post(post_id, {"message": text})

    def pin(self, agent: str, post_id: str) -> None:
        self._bots[agent].api.posts.pin_post_to_channel(post_id)

    def react(self, agent: str, post_id: str, emoji: str) -> None:
        bot = self._bots[agent]
        bot.api.reactions.create_reaction(
            {"user_id": bot.account.id, "post_id": post_id, "emoji_name": emoji}
        )

    @cached_property
    def _longest_post(self) -> int:
        settings = self._first(client_settings)
        return int((settings or {}).get("MaxPostSize", ALWAYS_FITS))

    def _too_long(self, text: str) -> bool:
        return len(text) > ALWAYS_FITS and len(text) > self._longest_post

    def _content(self, bot: Bot, message: Message) -> Json:
        too_long = self._too_long(message.text)
        files = [Attachment("message.md", message.text)] if too_long else []
        files += [message.attachment] if message.attachment else []
        try:
            file_ids = [_upload(bot, message.room_id, file) for file in files]
        except Rejected as rejection:
            # A server that takes no files, or none so large, must not silence the answer.
            note = f"_Mattermost did not take the file that belongs here (HTTP {rejection.status})._"
            text = f"{message.text}\n\n{note}"
            return {
                "message": shorten(message.text, self._longest_post, note) if self._too_long(text) else text
            }
        text = (
            shorten(message.text, ALWAYS_FITS, "_The whole text is attached._") if too_long else message.text
        )
        return {"message": text, "file_ids": file_ids}


def _upload(bot: Bot, room_id: str, file: Attachment) -> str:
    reply = bot.api.files.upload_file(room_id, {"files": (file.name, file.text.encode(errors="replace"))})
    return str(reply["file_infos"][0]["id"])
