"""Makes a server ready for a workspace. Running it again repairs what is missing and changes no more."""

import hashlib
import os
import re
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mattermostdriver.endpoints.bots import Bots

from shiproom.bot.mattermost.address import locate
from shiproom.bot.mattermost.bots import Bot, require_distinct, sign_in
from shiproom.bot.mattermost.reader import Lookups
from shiproom.bot.mattermost.rest import BadToken, Json, Rejected, Server, if_visible
from shiproom.bot.mattermost.tokens import clean_token, token_file, token_source, token_variable
from shiproom.chat.model import Person
from shiproom.config import Mattermost, Workspace, write_private
from shiproom.errors import Refused, ShiproomError

ENABLE_BOTS = "System Console > Integrations > Bot Accounts > Enable Bot Account Creation"


@dataclass(frozen=True)
class Installed:
    settings: Mattermost
    lead: Person
    accounts: Mapping[str, Person]


def set_up(
    workspace: Workspace,
    *,
    url: str,
    team: str,
    lead: str,
    agents: Sequence[str],
    prefix: str = "",
    ca_file: Path | None = None,
    admin_token: str = "",
) -> Installed:
    """With an admin's token, create what is missing. The token is used here and never stored."""
    prefix = _clean_prefix(prefix)
    server = locate(url, ca_file.resolve() if ca_file else None)
    if admin_token:
        admin = _admin(server, admin_token)
        found_team = _team(admin, team)
        _lead(server, admin, lead, found_team)
        _provide_bots(
            server, admin, workspace, {agent: prefix + agent.lower() for agent in agents}, found_team
        )
    elif missing := [agent for agent in agents if not token_source(workspace, agent)]:
        raise ShiproomError(request_for_admin(workspace, server.url, team, missing, prefix))
    bots = [sign_in(server, workspace, agent) for agent in agents]
    require_distinct(bots)
    found_team = _team(bots[0].api, team)
    for bot in bots:
        require_in_team(bot.api, bot.account, found_team["id"], found_team["name"])
        if (file := token_file(workspace, bot.agent)).exists():
            file.chmod(0o600)
    return Installed(
        Mattermost(
            url=server.url,
            team=found_team["name"],
            team_id=found_team["id"],
            prefix=prefix,
            ca_file=server.ca_file,
        ),
        _lead(server, bots[0].api, lead, found_team),
        {bot.agent: bot.account for bot in bots},
    )


def request_for_admin(workspace: Workspace, url: str, team: str, agents: Sequence[str], prefix: str) -> str:
    names = ", ".join(prefix + agent.lower() for agent in agents)
    places = "\n".join(f"  {token_file(workspace, agent)}  or  ${token_variable(agent)}" for agent in agents)
    return (
        "I need an admin's token, once, or a token for each bot. Send this to your Mattermost admin:\n\n"
        f"  On {url}, please:\n"
        f"  1. Turn on {ENABLE_BOTS}.\n"
        f"  2. Under Integrations > Bot Accounts, add these bots with the role Member: {names}.\n"
        f"  3. Add each of them to the team {team}.\n"
        "  4. Send me each bot's access token, privately.\n\n"
        f"Then put each token in its place, and run this command again:\n{places}"
    )


def require_in_team(api: Any, person: Person, team_id: str, team: str) -> None:
    member = if_visible(api.teams.get_team_member, team_id, person.id)
    if not member or member["delete_at"]:
        raise Refused(
            "not_in_team", f"@{person.name} is not in the team {team}. Add them with Invite People."
        )


def _clean_prefix(prefix: str) -> str:
    prefix = prefix.strip().lower()
    if not re.fullmatch(r"([a-z][a-z0-9._-]{0,19})?", prefix):
        raise ShiproomError("A prefix starts with a letter and has at most 20 letters, digits or `.-_`.")
    return f"{prefix}-" if prefix[-1:].isalnum() else prefix


def _admin(server: Server, token: str) -> Any:
    api = server.login(clean_token(token, "The admin's token"))
    try:
        api.users.get_user("me")
    except BadToken:
        raise ShiproomError(
            "Mattermost does not accept the admin's token. Give the access token itself, not its Token ID."
        ) from None
    return api


def _team(api: Any, typed: str) -> Json:
    """By the name in its URL, or the one on screen."""
    name = typed.strip().lower()
    if re.fullmatch(r"[a-z0-9][a-z0-9-]{0,62}[a-z0-9]", name) and (
        team := if_visible(api.teams.get_team_by_name, name)
    ):
        return dict(team)
    known = api.teams.get_user_teams("me")
    matches = [team for team in known if team["display_name"].lower() == name]
    if len(matches) != 1:
        names = ", ".join(team["name"] for team in known) or "none"
        raise ShiproomError(
            f"This account sees no team called {typed}. Use the name in the team's URL, and see that the "
            f"account is a member. Its teams: {names}."
        )
    return dict(matches[0])


def _lead(server: Server, api: Any, name: str, team: Json) -> Person:
    person = Lookups(server, [api]).find_person(name)
    if person is None:
        raise ShiproomError(
            f"Mattermost has no user called {name}. Give the lead's username, as in @mentions."
        )
    if person.is_bot or person.remote or not person.active:
        raise ShiproomError(
            f"@{person.name} cannot be the lead, who must be an active person on this server."
        )
    require_in_team(api, person, team["id"], team["name"])
    return person


def _provide_bots(
    server: Server, admin: Any, workspace: Workspace, names: dict[str, str], team: Json
) -> None:
    working = {agent: _working_bot(server, workspace, agent) for agent in names}
    # Every name is checked before the first bot is made, so a clash leaves nothing behind.
    existing = {agent: _our_bot(admin, workspace, names[agent]) for agent in names if not working[agent]}
    for agent, name in names.items():
        bot = working[agent]
        user_id = bot.account.id if bot else existing[agent] or _create_bot(admin, workspace, name)
        if not bot:
            Bots(admin.client).enable_bot(user_id)
        if (
            not bot
            and not _working_bot(server, workspace, agent)
            and not os.environ.get(token_variable(agent))
        ):
            secret = admin.users.create_user_access_token(user_id, {"description": "shiproom"})["token"]
            write_private(token_file(workspace, agent), f"{secret}\n".encode())
        admin.teams.add_user_to_team(team["id"], {"team_id": team["id"], "user_id": user_id})


def _working_bot(server: Server, workspace: Workspace, agent: str) -> Bot | None:
    try:
        return sign_in(server, workspace, agent) if token_source(workspace, agent) else None
    except Refused:
        return None


def _description(workspace: Workspace) -> str:
    """Tells our bots from another workbench's, even when their tokens are lost."""
    place = os.fsencode(f"{socket.gethostname()}:{workspace.root.resolve()}")
    return f"A shiproom agent. Say `help` to it. (Workbench {hashlib.sha256(place).hexdigest()[:12]})"


def _our_bot(admin: Any, workspace: Workspace, name: str) -> str:
    user = if_visible(admin.users.get_user_by_username, name)
    if user is None:
        return ""
    bot = user.get("is_bot") and if_visible(
        Bots(admin.client).get_bot, user["id"], {"include_deleted": "true"}
    )
    if not bot or bot.get("description") != _description(workspace):
        raise ShiproomError(
            f"The name @{name} is taken, and not by a bot of this workspace. Give the bots other names with "
            f"--prefix. If it is yours after all, put a token of it in {workspace.secrets_dir}."
        )
    return str(user["id"])


def _create_bot(admin: Any, workspace: Workspace, name: str) -> str:
    try:
        bot = Bots(admin.client).create_bot({"username": name, "description": _description(workspace)})
    except Rejected as rejection:
        if rejection.code == "api.bot.create_disabled":
            raise ShiproomError(f"This server makes no bots yet. Turn on {ENABLE_BOTS}.") from None
        if rejection.status == 403:
            raise ShiproomError("That token may not create bots. It must be a system admin's.") from None
        raise
    return str(bot["user_id"])
