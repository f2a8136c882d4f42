"""An agent's bot account, and what it can list."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from shiproom.bot.mattermost.rest import BadToken, Json, RestClient
from shiproom.bot.mattermost.tokens import read_token, token_source
from shiproom.bot.mattermost.wire import to_person
from shiproom.chat.model import Person
from shiproom.config import Mattermost, Workspace
from shiproom.errors import Refused

FIRST_PAGE = 30
LARGEST_PAGE = 200


@dataclass(frozen=True)
class Bot:
    agent: str
    account: Person
    api: Any = field(repr=False)

    def channels(self, team_id: str, archived_too: bool = False) -> list[Json]:
        """The team's channels that the bot is in, and its direct chats."""
        path = f"/users/me/teams/{team_id}/channels"
        return list(self.api.client.get(path, params={"include_deleted": str(archived_too).lower()}))

    def posts_since(self, room_id: str, since_ms: int) -> Iterator[Json]:
        """Newest first. The server's own `since` drops posts past the first 1,000, so this pages back."""
        seen: set[str] = set()
        query: Json = {"per_page": FIRST_PAGE, "page": 0, "skipFetchThreads": "true"}
        while True:
            reply = self.api.posts.get_posts_for_channel(room_id, params=query)
            page = [reply["posts"][post_id] for post_id in reply["order"]]
            yield from (post for post in page if post["create_at"] >= since_ms and post["id"] not in seen)
            if len(page) < query["per_page"] or page[-1]["create_at"] < since_ms:
                return
            seen.update(reply["order"])
            # `before` skips its anchor's whole millisecond, so anchor above the one that the page cut.
            anchors = [post["id"] for post in page if post["create_at"] > page[-1]["create_at"]]
            if anchors:
                query |= {"before": anchors[-1], "page": 0, "per_page": LARGEST_PAGE}
            else:
                query["page"] += 1


def server_of(workspace: Workspace, settings: Mattermost) -> RestClient:
    server = RestClient(
        settings.url.rstrip("/"), workspace.root / settings.ca_file if settings.ca_file else None
    )
    if server.ca_file:
        server.tls()
    return server


def sign_in(server: RestClient, workspace: Workspace, agent: str) -> Bot:
    api = server.login(read_token(workspace, agent))
    source = token_source(workspace, agent)
    try:
        account = to_person(api.users.get_user("me"))
    except BadToken:
        raise Refused(
            "bad_token",
            f"Mattermost does not accept the {agent} bot's token, from {source}. Enable the bot or replace "
            "the token; `shiproom init` with an admin's token does both.",
        ) from None
    if not account.is_bot:
        raise Refused(
            "not_a_bot", f"The token in {source} is @{account.name}'s own. The {agent} needs a bot account."
        )
    return Bot(agent, account, api)


def require_distinct(bots: list[Bot]) -> None:
    holders: dict[str, str] = {}
    for bot in bots:
        if (other := holders.setdefault(bot.account.id, bot.agent)) != bot.agent:
            raise Refused(
                "shared_bot",
                f"The {other} and the {bot.agent} both have a token of @{bot.account.name}. "
                "Each agent needs a bot account of its own.",
            )
