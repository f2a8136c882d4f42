"""What `shiproom doctor` asks of Mattermost. Each failure carries its fix."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta

from websockets.exceptions import WebSocketException

from shiproom.bot.diagnosis import Diagnosis
from shiproom.bot.mattermost.address import version
from shiproom.bot.mattermost.bots import Bot, server_of, sign_in
from shiproom.bot.mattermost.listener import open_socket
from shiproom.bot.mattermost.reader import Lookups
from shiproom.bot.mattermost.rest import CONNECT_SECONDS, RestClient, if_visible
from shiproom.bot.mattermost.setup import require_in_team
from shiproom.bot.mattermost.tokens import token_expiry, token_file
from shiproom.config import Config, Mattermost, Workspace
from shiproom.errors import ShiproomError

REPAIR = "Run `shiproom init` again with the same options and an admin's token."
RENEW_BEFORE = timedelta(days=5)


def diagnose(
    workspace: Workspace, config: Config, agents: Sequence[str], rooms: Mapping[str, Sequence[str]]
) -> list[Diagnosis]:
    """`rooms` gives, for each open room's id, the agents that belong in it."""
    checks: list[Diagnosis] = []
    if config.mattermost is None:
        return checks
    try:
        server = server_of(workspace, config.mattermost)
        checks.append(Diagnosis("Mattermost", True, f"version {version(server)} at {server.url}"))
        bots: dict[str, Bot] = {}
        checks += [_bot(server, workspace, config.mattermost, agent, bots) for agent in agents]
        if bots:
            reader = Lookups(server, [bot.api for bot in bots.values()])
            checks.append(_socket(server, next(iter(bots.values()))))
            checks.append(_lead(reader, config))
            problems = [bad for room in rooms for bad in _room(reader, bots, config, room, rooms[room])]
            checks += problems or [
                Diagnosis("rooms", True, f"{len(rooms)} open, each with its bots and the lead")
            ]
    except ShiproomError as error:
        fix = f"See that the server runs, and check `url` and `ca_file` in {workspace.config_file}."
        checks.append(Diagnosis("Mattermost", False, str(error), fix))
    return checks


def _bot(
    server: RestClient, workspace: Workspace, settings: Mattermost, agent: str, bots: dict[str, Bot]
) -> Diagnosis:
    name = f"{agent} bot"
    try:
        bot = sign_in(server, workspace, agent)
        require_in_team(bot.api, bot.account, settings.team_id, settings.team)
    except ShiproomError as error:
        return Diagnosis(name, False, str(error), REPAIR)
    bots[agent] = bot
    file = token_file(workspace, agent)
    if file.exists() and file.stat().st_mode & 0o077:
        return Diagnosis(name, False, "Other users can read its token.", f"chmod 600 {file}")
    if expiry := token_expiry(workspace, agent):
        detail = f"@{bot.account.name}, whose token expires on {expiry:%Y-%m-%d at %H:%M} UTC"
        return Diagnosis(name, expiry - datetime.now(UTC) > RENEW_BEFORE, detail, REPAIR)
    return Diagnosis(name, True, f"@{bot.account.name}")


def _socket(server: RestClient, bot: Bot) -> Diagnosis:
    try:
        with open_socket(server, bot, {}) as socket:
            json.loads(socket.recv(CONNECT_SECONDS))
    except (WebSocketException, OSError, ValueError) as error:
        fix = "Let the proxy before Mattermost pass WebSocket upgrades on /api/v4/websocket."
        return Diagnosis("event socket", False, f"No events arrive: {error}", fix)
    return Diagnosis("event socket", True, "events arrive")


def _lead(reader: Lookups, config: Config) -> Diagnosis:
    lead = reader.person(config.lead_id)
    if lead is None or not lead.active:
        fix = "Activate the account under System Console > Users."
        return Diagnosis("lead", False, f"The account of {config.lead} is gone or deactivated.", fix)
    return Diagnosis("lead", True, f"@{lead.name}")


def _room(
    reader: Lookups, bots: Mapping[str, Bot], config: Config, room_id: str, agents: Sequence[str]
) -> Iterator[Diagnosis]:
    room = reader.room(room_id)
    if room is None:
        yield Diagnosis("rooms", False, f"No bot can see the room {room_id}.", "Add the bots to it again.")
        return
    name = f"room {room.name}"
    if room.archived:
        fix = "After a restore, run `shiproom up` first. Otherwise ask a team admin to unarchive it."
        yield Diagnosis(name, False, "It is archived.", fix)
        return
    if not room.marker:
        fix = (
            f"End its purpose with [shiproom:{config.id}:KEY], where KEY is its finding's id or template key."
        )
        yield Diagnosis(name, False, "Its purpose has lost the marker that orders are checked against.", fix)
    inside = [
        bot
        for bot in bots.values()
        if if_visible(bot.api.channels.get_channel_member, room_id, bot.account.id)
    ]
    outside = [bots[agent].account.name for agent in agents if agent in bots and bots[agent] not in inside]
    if inside and not if_visible(inside[0].api.channels.get_channel_member, room_id, config.lead_id):
        outside.append(config.lead)
    for account in outside:
        yield Diagnosis(name, False, f"@{account} is not in it.", f"In that room, type: /invite @{account}")
