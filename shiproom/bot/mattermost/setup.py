"""Makes a server ready for a workspace. Running it again repairs what is missing and changes no more."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from shiproom.bot.mattermost.address import locate
from shiproom.bot.mattermost.bots import require_distinct, sign_in
from shiproom.bot.mattermost.provision import ENABLE_BOTS, Profile, provide_bots
from shiproom.bot.mattermost.reader import Lookups
from shiproom.bot.mattermost.rest import BadToken, Json, RestClient, if_visible
from shiproom.bot.mattermost.tokens import clean_token, token_file, token_source, token_variable
from shiproom.chat.model import Person
from shiproom.config import Mattermost, Workspace
from shiproom.errors import Refused, ShiproomError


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
    agents: Sequence[Profile],
    prefix: str = "",
    ca_file: Path | None = None,
    admin_token: str = "",
) -> Installed:
    """With an admin's token, create what is missing. The token is used here and never stored."""
    prefix = _clean_prefix(prefix)
    profiles = [replace(profile, name=prefix + profile.name.lower()) for profile in agents]
    server = locate(url, ca_file.resolve() if ca_file else None)
    if admin_token:
        admin = _admin(server, admin_token)
        found_team = _team(admin, team)
        _lead(server, admin, lead, found_team)
        provide_bots(server, admin, workspace, profiles, found_team["id"])
    elif missing := [profile for profile in profiles if not token_source(workspace, profile.agent)]:
        raise ShiproomError(_request_for_admin(workspace, server.url, team, missing))
    bots = [sign_in(server, workspace, profile.agent) for profile in profiles]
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


def _request_for_admin(workspace: Workspace, url: str, team: str, profiles: list[Profile]) -> str:
    names = ", ".join(profile.name for profile in profiles)
    places = "\n".join(
        f"  {token_file(workspace, p.agent)}  or  ${token_variable(p.agent)}" for p in profiles
    )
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


def _admin(server: RestClient, token: str) -> Any:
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


def _lead(server: RestClient, api: Any, name: str, team: Json) -> Person:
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
