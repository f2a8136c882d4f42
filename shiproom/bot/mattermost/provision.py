"""The part of set-up that needs an admin: bot accounts, their tokens and their place in the team."""

import hashlib
import os
import socket
import time
from dataclasses import dataclass
from typing import Any

from mattermostdriver.endpoints.bots import Bots

from shiproom.bot.mattermost.bots import sign_in
from shiproom.bot.mattermost.rest import Json, Rejected, RestClient, client_settings, if_visible
from shiproom.bot.mattermost.tokens import token_expiry, token_file, token_source, token_variable, write_token
from shiproom.config import Workspace
from shiproom.errors import Refused, ShiproomError

ENABLE_BOTS = "System Console > Integrations > Bot Accounts > Enable Bot Account Creation"
# The server measures a token's life on its own clock.
CLOCK_SKEW_SECONDS = 3600


@dataclass(frozen=True)
class Profile:
    """How an agent's bot appears. `name` is its account's."""

    agent: str
    name: str
    display_name: str = ""
    description: str = ""


def provide_bots(
    server: RestClient, admin: Any, workspace: Workspace, profiles: list[Profile], team_id: str
) -> None:
    working = {profile: _working_bot(server, workspace, profile.agent) for profile in profiles}
    # Every name is checked before the first bot is made, so a clash leaves nothing behind.
    known = {profile: working[profile] or _our_bot(admin, workspace, profile) for profile in profiles}
    for profile in profiles:
        user_id = known[profile] or _create_bot(admin, workspace, profile)
        if not working[profile] or token_expiry(workspace, profile.agent):
            _repair(server, admin, workspace, profile.agent, user_id)
        admin.teams.add_user_to_team(team_id, {"team_id": team_id, "user_id": user_id})


def _working_bot(server: RestClient, workspace: Workspace, agent: str) -> str:
    try:
        return sign_in(server, workspace, agent).account.id if token_source(workspace, agent) else ""
    except Refused:
        # A token that the user set is theirs to mend, and a new one in a file would never be read.
        if os.environ.get(token_variable(agent)):
            raise
        return ""


def _repair(server: RestClient, admin: Any, workspace: Workspace, agent: str, user_id: str) -> None:
    Bots(admin.client).enable_bot(user_id)
    if not _working_bot(server, workspace, agent) or token_expiry(workspace, agent):
        token = _issue_token(admin, user_id)
        write_token(workspace, agent, token["token"], token.get("expires_at", 0))


def _issue_token(admin: Any, user_id: str) -> Json:
    """One that never expires, or else the longest that the server allows."""
    asked: Json = {"description": "shiproom"}
    try:
        return dict(admin.users.create_user_access_token(user_id, asked))
    except Rejected as rejection:
        days = client_settings(admin).get("MaximumPersonalAccessTokenLifetimeDays", "")
        if "expires_at_required" not in rejection.code or not days.isdecimal():
            raise
    asked["expires_at"] = int((time.time() + int(days) * 86_400 - CLOCK_SKEW_SECONDS) * 1000)
    return asked | dict(admin.users.create_user_access_token(user_id, asked))


def _stamp(workspace: Workspace) -> str:
    """Tells our bots from another workbench's, even when their tokens are lost."""
    place = os.fsencode(f"{socket.gethostname()}:{workspace.root.resolve()}")
    return f"(shiproom {hashlib.sha256(place).hexdigest()[:12]})"


def _our_bot(admin: Any, workspace: Workspace, profile: Profile) -> str:
    user = if_visible(admin.users.get_user_by_username, profile.name)
    if user is None:
        return ""
    bot = if_visible(Bots(admin.client).get_bot, user["id"], {"include_deleted": "true"})
    if not bot or _stamp(workspace) not in bot.get("description", ""):
        raise ShiproomError(
            f"The name @{profile.name} is taken, and not by a bot that this workspace made. Give the bots "
            f"other names with --prefix. If it is yours after all, enable it and put a token of it in "
            f"{token_file(workspace, profile.agent)}."
        )
    return str(user["id"])


def _create_bot(admin: Any, workspace: Workspace, profile: Profile) -> str:
    bot = {
        "username": profile.name,
        "display_name": profile.display_name[:64],
        "description": f"{profile.description[:900]} {_stamp(workspace)}".strip(),
    }
    try:
        return str(Bots(admin.client).create_bot(bot)["user_id"])
    except Rejected as rejection:
        if rejection.code == "api.bot.create_disabled":
            raise ShiproomError(f"This server makes no bots yet. Turn on {ENABLE_BOTS}.") from None
        if rejection.status == 403:
            raise ShiproomError("That token may not create bots. It must be a system admin's.") from None
        raise
