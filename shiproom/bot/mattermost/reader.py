"""Fresh answers from the server. Nothing here is cached, because orders are checked against it."""

import re
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from shiproom.bot.mattermost.rest import BadToken, RestClient, client_settings, if_visible
from shiproom.bot.mattermost.wire import is_id, to_person, to_post, to_room
from shiproom.chat.model import Person, Post, Room

MEMBERS_A_PAGE = 200


class Lookups:
    """A `ChatReader` that sees whatever one of its accounts can see."""

    def __init__(self, server: RestClient, apis: Sequence[Any]) -> None:
        self._server = server
        self._apis = apis

    @property
    def origin(self) -> str:
        return self._server.url

    def post(self, post_id: str) -> Post | None:
        found = is_id(post_id) and self._first(lambda api: api.posts.get_post(post_id))
        return to_post(found) if found else None

    def person(self, user_id: str) -> Person | None:
        found = is_id(user_id) and self._first(lambda api: api.users.get_user(user_id))
        return to_person(found) if found else None

    def find_person(self, name: str) -> Person | None:
        name = name.strip().removeprefix("@").lower()
        if not re.fullmatch(r"[a-z0-9_][a-z0-9._-]{0,63}", name):
            return None
        found = self._first(lambda api: api.users.get_user_by_username(name))
        return to_person(found) if found else None

    def room(self, room_id: str) -> Room | None:
        found = is_id(room_id) and self._first(lambda api: api.channels.get_channel(room_id))
        return to_room(found) if found else None

    def copies_posts(self) -> bool:
        """Moving a thread makes each post anew. The notice of that comes later, and can be deleted."""
        settings = self._first(client_settings)
        return settings is None or settings.get("FeatureFlagMoveThreadsEnabled") == "true"

    def members(self, room_id: str) -> set[str]:
        return self._first(lambda api: _members(api, room_id)) or set()

    def close(self) -> None:
        for api in self._apis:
            api.client.close()

    def _first(self, fetch: Callable[[Any], Any]) -> Any:
        disabled: list[BadToken] = []
        for api in self._apis:
            try:
                if found := if_visible(fetch, api):
                    return found
            except BadToken as error:
                disabled.append(error)
        if len(disabled) == len(self._apis):
            raise disabled[0]
        return None


def _members(api: Any, room_id: str) -> set[str]:
    found: set[str] = set()
    for number in count():
        page = api.channels.get_channel_members(room_id, params={"page": number, "per_page": MEMBERS_A_PAGE})
        found.update(member["user_id"] for member in page)
        if len(page) < MEMBERS_A_PAGE:
            break
    return found


class MattermostReader(Lookups):
    """The signer's view, through a single token."""

    def __init__(self, url: str, token: str, ca_file: Path | None = None) -> None:
        server = RestClient(url.rstrip("/"), ca_file)
        super().__init__(server, [server.login(token)])
