"""A campaign with two engineers, on a chat server: who is in which room, and what each can read."""

import pytest

from tests.support.campaigns import OLD, add_tls_services, ship_order
from tests.support.people import eventually, real_server
from tests.support.programs import require_sandbox
from tests.support.workspaces import served


@pytest.mark.timeout(1800)
def test_each_engineer_sees_their_own_services_and_the_lead_ships_them_all(team, tmp_path):
    require_sandbox()
    # tests/workflow/test_campaigns.py has thirty in local rooms, so a few will do on the stand-in.
    count = 30 if real_server() and team.url == real_server()[0] else 2
    with served(tmp_path, team) as rig:
        lead, other = rig.lead, team.person("engineer-2")
        names = [f"shop-{number}" for number in range(count - 1)]
        add_tls_services(rig, names)
        add_tls_services(rig, ["search"], engineer=other.name)
        add_tls_services(rig, ["legacy"], OLD, engineer=other.name)
        rig.up()
        eventually(lambda: other.id in lead.members(rig.intake), 60, "the engineers to be in intake")
        rig.ask(lead, rig.intake, "@scout scan", "Scanned", 600)
        rig.ask(lead, rig.intake, "@scout start all TLS", "has its room")
        room = lead.rooms()[f"{team.prefix}campaign-1-tls"]["id"]
        assert not lead.members(room) & {rig.author.id, other.id}

        chats = {person: person.direct(team.user_id("migrator")) for person in (rig.author, other)}
        for person, chat in chats.items():
            questions = person.wait_for(chat, "the code cannot tell me", seconds=600)
            answer = person.say(chat, "1. Yes 2. Yes", questions["id"])
            person.wait_for(chat, "to question 2", after=answer)
        card = rig.ask(lead, room, "@migrator go", "to ship them", 900)
        assert f"{count} approved, 1 declined" in card["message"]
        assert "pins nginx to nginx:1.22" in card["message"]
        assert lead.files(card)["campaign-1-cards.md"].count("```diff") == count
        rig.ask(lead, room, ship_order(card["message"]), f"**Shipped {count} of {count} findings**", 900)

        mine, theirs = (str([post["message"] for post in who.read(chat)]) for who, chat in chats.items())
        assert "shop-0" in mine and "search" not in mine and "legacy" not in mine
        assert "search" in theirs and "nginx:1.22" in theirs and "shop-" not in theirs
        assert sum(post["user_id"] == lead.id for each in (rig.intake, room) for post in lead.read(each)) == 4
        for name in [*names, "search"]:
            verdict = rig.judged(name)
            assert (verdict.status, len(verdict.history.ships)) == ("passed", 1)
