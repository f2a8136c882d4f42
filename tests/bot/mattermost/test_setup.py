import re
from datetime import UTC, datetime

import pytest

from shiproom.bot.adapters import ServerOptions
from shiproom.bot.mattermost.adapter import MattermostChat
from shiproom.bot.mattermost.address import candidates
from shiproom.bot.mattermost.doctor import diagnose
from shiproom.bot.mattermost.provision import Profile
from shiproom.bot.mattermost.tokens import read_token, token_expiry, token_file
from shiproom.config import Workspace
from shiproom.errors import ShiproomError
from shiproom.workspace.create import InitOptions, create_workspace
from tests.support.adapter import AGENTS, Rig, install
from tests.support.people import Team
from tests.support.standin import StandIn


def stored(folder):
    return {file: file.read_text() for file in folder.rglob("*") if file.is_file()}


def test_set_up_makes_the_bots_and_keeps_only_their_tokens(team, tmp_path):
    installed = install(team, tmp_path, lead=f"@{team.person('lead').name.upper()}", team=team.name.upper())
    assert (installed.lead.id, installed.settings.team_id) == (team.person("lead").id, team.id)
    assert [(bot.name, bot.is_bot) for bot in installed.accounts.values()] == [
        (team.prefix + agent, True) for agent in AGENTS
    ]
    assert [file.stat().st_mode & 0o777 for file in stored(tmp_path)] == [0o600, 0o600]
    assert team.admin_token not in f"{stored(tmp_path)}{installed}"


def test_a_bot_appears_as_its_template_says(team, tmp_path):
    profile = Profile("scout", "finder", "Crypto Finder", "Finds weak cryptography.")
    account = install(team, tmp_path, agents=[profile]).accounts["scout"]
    bot = team.admin.call("GET", f"/bots/{account.id}")
    assert (bot["username"], bot["display_name"]) == (f"{team.prefix}finder", "Crypto Finder")
    assert bot["description"].startswith("Finds weak cryptography.")


def test_running_it_again_changes_nothing(team, tmp_path):
    first, files = install(team, tmp_path), stored(tmp_path)
    assert install(team, tmp_path) == first == install(team, tmp_path, admin_token="")
    assert stored(tmp_path) == files


def test_running_it_again_repairs_a_lost_token_and_a_disabled_bot(team, tmp_path):
    first = install(team, tmp_path)
    token_file(Workspace(tmp_path), "scout").unlink()
    team.switch_bot("shipper", on=False)
    assert install(team, tmp_path) == first


def test_two_workbenches_share_a_server_only_under_different_prefixes(team, tmp_path):
    install(team, tmp_path / "one")
    with pytest.raises(ShiproomError, match=r"is taken.*--prefix"):
        install(team, tmp_path / "two")
    other = install(team, tmp_path / "two", prefix=f"{team.prefix}B")
    assert other.accounts["scout"].name == f"{team.prefix}b-scout"


def test_a_person_with_a_bots_name_stops_set_up_before_any_bot_is_made(team, tmp_path):
    team.person("shipper")
    with pytest.raises(ShiproomError, match="shipper is taken"):
        install(team, tmp_path)
    assert stored(tmp_path) == {}


def test_with_no_admin_it_says_what_to_ask_for_and_takes_ready_tokens(team, tmp_path, monkeypatch):
    with pytest.raises(ShiproomError) as request:
        install(team, tmp_path, admin_token="")
    file = token_file(Workspace(tmp_path), "scout")
    for needed in (f"{team.prefix}scout, {team.prefix}shipper", team.name, str(file), "_TOKEN_SHIPPER"):
        assert needed in str(request.value)
    file.parent.mkdir()
    file.write_bytes(f"\ufeff {team.bot('finder').token}\r\n".encode())
    shipper = team.bot("shipper", in_team=False)
    monkeypatch.setenv("SHIPROOM_MATTERMOST_TOKEN_SHIPPER", shipper.token)
    with pytest.raises(ShiproomError, match="shipper is not in the team"):
        install(team, tmp_path, admin_token="")
    team.add(shipper.id)
    assert install(team, tmp_path, admin_token="").accounts["scout"].name == f"{team.prefix}finder"
    assert file.stat().st_mode & 0o777 == 0o600


def test_each_mistake_is_named(team, tmp_path):
    mistakes = [
        ({"admin_token": "x" * 26}, "does not accept the admin's token"),
        ({"admin_token": team.person("lead").token}, "must be a system admin's"),
        ({"team": "No Such Team"}, "no team called No Such Team"),
        ({"lead": f"{team.prefix}nobody"}, "no user called"),
        ({"lead": team.bot("helper").name}, "cannot be the lead"),
        ({"lead": team.person("outsider", in_team=False).name}, "not in the team"),
        ({"prefix": "9 lives"}, "A prefix starts with a letter"),
        ({"url": "ftp://chat.example.invalid"}, "URL like"),
        ({"url": team.url.replace("://", "://admin:secret@")}, "no user or password"),
        ({"ca_file": tmp_path / "absent.pem"}, "as a CA file"),
    ]
    for changes, message in mistakes:
        with pytest.raises(ShiproomError, match=message):
            install(team, tmp_path, **changes)
    assert stored(tmp_path) == {}


def test_a_bad_bot_token_stops_start_up_and_names_the_bot_and_the_setting(rig, monkeypatch):
    mistakes = {
        "x" * 26: r"the shipper bot's token, from \$SHIPROOM_MATTERMOST_TOKEN_SHIPPER",
        "Token: abc\ndef": "must hold one Mattermost token",
        rig.lead.token: "needs a bot account",
        read_token(rig.workspace, "scout"): "a bot account of its own",
    }
    for token, message in mistakes.items():
        monkeypatch.setenv("SHIPROOM_MATTERMOST_TOKEN_SHIPPER", token)
        with pytest.raises(ShiproomError, match=message) as error:
            MattermostChat.connect(rig.workspace, rig.config, AGENTS)
        assert token not in str(error.value)


@pytest.mark.parametrize("tail", ["/", "/api/v4", "/security/channels/town-square", "/login?redirect_to=%2F"])
def test_a_url_works_as_pasted(tail, tmp_path):
    with StandIn(subpath="/company/chat") as server:
        team = Team(server.url, server.admin_token)
        assert install(team, tmp_path, url=f" {server.url}{tail} ").settings.url == server.url


def test_a_url_has_one_spelling():
    assert candidates("Chat.Example.com:443/") == ["https://chat.example.com"]
    assert candidates("<http://[::1]:8065/mm>") == ["http://[::1]:8065/mm", "http://[::1]:8065"]


def test_a_web_page_is_not_taken_for_mattermost(tmp_path):
    with StandIn(subpath="/chat") as server:
        team = Team(server.url, server.admin_token)
        with pytest.raises(ShiproomError, match="No Mattermost answers"):
            install(team, tmp_path, url=server.url.removesuffix("/chat"))


def test_a_server_that_makes_no_bots_names_the_switch(standin, tmp_path):
    standin.world.bots_allowed = False
    with pytest.raises(ShiproomError, match="Enable Bot Account Creation"):
        install(Team(standin.url, standin.admin_token), tmp_path)


def failures(rig, rooms):
    checks = diagnose(rig.workspace, rig.config, AGENTS, rooms)
    return {check.name: f"{check.detail} {check.fix}" for check in checks if not check.ok}


def test_doctor_names_each_fault_with_its_fix(team, tmp_path):
    rig = Rig(team, tmp_path)
    room, unmarked = (rig.chat.open_room(rig.request()) for _ in range(2))
    rooms = {room.id: AGENTS, unmarked.id: AGENTS}
    assert failures(rig, rooms) == {}
    rig.lead.call("DELETE", f"/channels/{room.id}/members/{team.user_id('shipper')}")
    rig.lead.call("PUT", f"/channels/{unmarked.id}/patch", purpose="tidied")
    token_file(rig.workspace, "shipper").chmod(0o644)
    found = failures(rig, rooms)
    assert f"/invite @{team.prefix}shipper" in found[f"room {room.name}"]
    assert "[shiproom:w1:KEY]" in found[f"room {unmarked.name}"]
    assert "chmod 600" in found["shipper bot"]
    team.switch_bot("scout", on=False)
    assert re.search("scout bot's token.*shiproom init", failures(rig, {})["scout bot"])


def test_doctor_sees_a_blocked_socket_and_a_server_that_is_down(standin, tmp_path):
    rig = Rig(Team(standin.url, standin.admin_token), tmp_path)
    standin.sockets_allowed = False
    assert "WebSocket upgrades" in failures(rig, {})["event socket"]
    with standin.outage():
        assert "HTTP 502" in failures(rig, {})["Mattermost"]


def test_where_tokens_must_expire_they_do_and_are_renewed_in_time(standin, tmp_path):
    standin.world.settings["MaximumPersonalAccessTokenLifetimeDays"] = "3"
    rig = Rig(Team(standin.url, standin.admin_token), tmp_path)
    assert re.search("token expires on.*shiproom init", failures(rig, {})["scout bot"])
    standin.world.settings["MaximumPersonalAccessTokenLifetimeDays"] = "90"
    first = read_token(rig.workspace, "scout")
    install(rig.team, tmp_path)
    assert read_token(rig.workspace, "scout") != first and failures(rig, {}) == {}
    assert (token_expiry(rig.workspace, "scout") - datetime.now(UTC)).days == 89
    token_file(rig.workspace, "scout").write_text(first)
    assert token_expiry(rig.workspace, "scout") is None


def test_init_run_again_keeps_the_prefix_and_the_leads_account(standin, tmp_path):
    team = Team(standin.url, standin.admin_token)
    lead, engineer = team.person("lead"), team.person("engineer")

    def init(prefix):
        server = ServerOptions(team.url, team.name, prefix, admin_token=team.admin_token)
        return create_workspace(tmp_path / "pq", InitOptions("lead", server=server)).workspace.load()

    assert init("pq") == init("pq") == init("")
    with pytest.raises(ShiproomError, match="have the prefix pq-"):
        init("other")
    lead.call("PUT", f"/users/{lead.id}/patch", username="former")
    engineer.call("PUT", f"/users/{engineer.id}/patch", username="lead")
    with pytest.raises(ShiproomError, match="another account"):
        init("pq")
    assert Workspace(tmp_path / "pq").load().lead_id == lead.id
