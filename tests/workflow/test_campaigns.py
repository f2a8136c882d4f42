"""Campaigns in local rooms. tests/bot/mattermost/test_campaign.py has who can see what."""

import re

import pytest

from shiproom.roles.migrator.campaign_answers import parts_of
from shiproom.roles.scout.campaigns.card import changed_lines, split_posts
from shiproom.roles.scout.campaigns.questions import without_path
from shiproom.state import constraints
from tests.support.campaigns import OLD, add_tls_services, ship_order
from tests.support.programs import require_sandbox
from tests.support.repos import git, push
from tests.support.scripts import sound_hash, team_script, writing
from tests.support.workspaces import hashing_service

ROOM = "campaign-1"


def ids_by_repo(rig):
    return {finding["repo"]: finding["id"] for finding in rig.status()["findings"]}


def told(rig, finding_id):
    with rig.database.reading() as db:
        return [(each.author, each.text) for each in constraints.active(db, finding_id)]


@pytest.mark.timeout(900)
def test_thirty_services_ship_on_four_posts_of_the_lead_and_an_old_runtime_is_declined(local):
    require_sandbox()
    rig, names = local(), [f"service-{number}" for number in range(30)]
    add_tls_services(rig, names)
    add_tls_services(rig, ["legacy"], OLD)
    assert "31 findings in 31 repositories" in rig.say("engineer", "@scout scan")

    asked = rig.say("lead", "@scout start all TLS")
    assert asked.count("Does production TLS end here") == 1
    rig.say("lead", "1. Yes 2. Yes 3. Five years", ROOM, reply=True)
    card = rig.say("lead", "@migrator go", ROOM)
    assert "30 approved, 1 declined" in card
    assert "pins nginx to nginx:1.22" in card
    assert card.count("```diff") == 1
    [attached] = [line.file_text for line in rig.lines if line.file_name]
    assert attached.count("| rescan | passed") == attached.count("```diff") == 30
    assert "Shipped 30 of 30" in rig.say("lead", ship_order(card), ROOM)

    posts = rig.conversation.chat.lines_after(0)
    assert sum(post.author == "lead" for post in posts) == 4
    assert {post.room for post in posts} == {"intake", "campaign-1-tls"}
    assert len(posts) < 25
    for name in names:
        verdict = rig.judged(name)
        assert (verdict.status, len(verdict.history.ships)) == ("passed", 1)
        assert "X25519MLKEM768" in git(rig.remotes[name], "show", "main:nginx.conf")
    assert rig.status()["campaigns"][0]["counts"] == {"shipped": 30, "declined": 1}
    assert rig.status()["counts"]["fixed"] == 30

    legacy = ids_by_repo(rig)["legacy"]
    assert "has ended: 30 shipped, 1 accepted" in rig.say("lead", f"@shipper accept risk {legacy}: old", ROOM)
    rig.restart(days=2)
    assert rig.conversation.chat.room("campaign-1-tls").archived


@pytest.fixture
def two_teams(local):
    rig = local()
    add_tls_services(rig, ["shop", "billing"], test="true")
    add_tls_services(rig, ["search"], test="true", engineer="engineer-2")
    rig.say("lead", "@scout scan")
    rig.say("lead", "@scout start all tls findings")
    rig.ids = ids_by_repo(rig)
    return rig


def test_an_answer_reaches_only_the_services_that_it_is_for(two_teams):
    rig, ids = two_teams, two_teams.ids
    assert "under way already, in ~campaign-1-tls" in rig.say("lead", "@scout start all TLS")
    for unclear in (
        "1. Yes, except search",
        "serch: 1. No",
        "serch:\n1. No",
        f"No for {ids['shop']}",
        "Wait for F99",
        "1. No for serch",
        "1. Yes, except the old ones",
        "shop: 3. Ten years. billing: 2. No",
        f"shop: 1. Yes; {ids['billing']} 1. No",
        "Yes",
    ):
        assert "stored nothing" in rig.say("lead", f"@migrator {unclear}", ROOM)
    assert "write it in ~campaign-1-tls" in rig.say("lead", "@migrator go")
    assert "is not among your" in rig.say("engineer-2", "shop: 1. No", "@migrator")

    rig.say("engineer-2", "1. No", "@migrator")
    assert "keeps its own answer" in rig.say("lead", "@migrator 1. Yes\nbilling: 1. No, at the CDN", ROOM)
    assert told(rig, ids["search"]) == [("engineer-2", "No")]
    assert told(rig, ids["billing"]) == [("lead", "No, at the CDN")]
    assert told(rig, ids["shop"]) == [("lead", "Yes")]
    assert "had that answer" in rig.say("lead", "@migrator 1. yes.\nbilling: 1. No, at the CDN", ROOM)
    assert told(rig, ids["shop"]) == [("lead", "Yes")]
    assert told(rig, ids["billing"]) == [("lead", "No, at the CDN")]
    # A guest of the room who has services of their own speaks for those alone.
    rig.say("engineer-2", "@migrator 2. Yes", ROOM)
    assert len(told(rig, ids["shop"])) == 1

    [name] = re.findall(r"C\d+", rig.say("lead", "@migrator Keep the old ports open.", ROOM))
    assert all(("lead", "Keep the old ports open.") in told(rig, each) for each in ids.values())
    rig.say("engineer", f"drop {name}", "@migrator")
    assert [repo for repo, each in ids.items() if "ports" in str(told(rig, each))] == ["search"]

    rig.restart(days=1)
    reminders = {line.room: line.text for line in rig.lines if "waited a day" in line.text}
    assert len(reminders) == 3 and "shop" not in reminders["direct:migrator:engineer-2"]
    assert "waited a day" not in rig.restart(days=1)

    [order] = re.findall("settle several: `(.+)`", rig.say("lead", "@migrator go", ROOM))
    assert "Signed a risk for 2 of 2" in rig.say("lead", order.replace("REASON", "TLS ends elsewhere"), ROOM)


def test_a_late_no_takes_a_fix_off_the_card_and_a_yes_keeps_its_commit(two_teams, monkeypatch):
    rig, ids = two_teams, two_teams.ids
    # Each approval then stands in another post of the card, as with hundreds of them.
    monkeypatch.setattr("shiproom.roles.scout.campaigns.card.MOST_CHARACTERS", 200)
    order = ship_order(rig.say("lead", "@migrator go on all of them", ROOM))
    commit = rig.finding(ids["shop"])["candidate"]
    assert "production's runtime does not know" in rig.say("engineer-2", "2. No", "@migrator")
    order_again = ship_order(rig.say("engineer", "shop: 1. Yes", "@migrator"))
    assert rig.finding(ids["shop"])["candidate"] == commit
    assert ids["search"] in order and ids["search"] not in order_again

    assert f"{ids['shop']} {commit[:10]}" in order

    said = rig.say("lead", order)
    assert "Shipped 2 of 3" in said and said.count("Your part: 2 shipped") == 1
    assert rig.state(ids["search"]) == "stuck"
    rig.say("engineer-2", "2. Yes, but only next year", "@migrator")
    advice = f"by its number, then write `@migrator go {ids['search']}`"
    assert advice in rig.say("engineer-2", "go", "@migrator")


def test_a_reply_under_one_campaign_never_answers_another(local):
    rig = local()
    add_tls_services(rig, ["shop"], test="true")
    add_tls_services(rig, ["search", "gone"], test="true", engineer="engineer-2")
    rig.add_repo("tags", hashing_service("tag"))
    rig.add_repo("labels", hashing_service("label"), engineer="engineer-2")
    rig.say("lead", "@scout scan")
    ids = ids_by_repo(rig)
    with rig.workspace.editing() as document:
        del document["repos"]["gone"]
    assert "It takes 2 findings" in rig.say("lead", "@scout start all TLS")
    rig.say("lead", "@scout start all MD5")

    assert "Which campaign" in rig.say("engineer", "1. No", "@migrator")
    assert f"`@migrator go {ids['shop']}`" in rig.say("engineer", "shop: 1. Yes", "@migrator")
    assert told(rig, ids["shop"]) == [("engineer", "Yes")]
    # The reply stands under the newer campaign's questions.
    assert "Dismissed: " in rig.say("lead", f"@shipper dismiss {ids['tags']}: unused")
    assert "Nothing is left to do" in rig.say("engineer", "1. No", "@migrator", reply=True)
    assert told(rig, ids["shop"]) == [("engineer", "Yes")]


def test_one_finding_can_go_ahead_have_its_own_room_or_take_a_branch(two_teams):
    rig, ids = two_teams, two_teams.ids
    assert "1 approved" in rig.say("engineer", f"go {ids['shop']}", "@migrator")
    # The others still wait for answers, so a second approval brings no second card within the hour.
    rig.say("engineer-2", "go", "@migrator")
    assert "No card in this room has shown" in rig.say("lead", f"@shipper ship {ids['search']}", ROOM)
    assert rig.state(ids["search"]) == "approved"
    assert "2 approved" in rig.say("lead", "@scout status", ROOM)

    own = rig.say("engineer", f"@scout start {ids['shop']}")
    assert "with the reviewer" in own and "```diff" in own and "search" not in own
    assert "Shipped" in rig.say("lead", f"@shipper ship {ids['shop']}", ids["shop"])

    config = git(rig.remotes["billing"], "show", "main:nginx.conf")
    push(rig.remotes["billing"], {"nginx.conf": config.replace("X25519:", "X25519MLKEM768:")}, "mine")
    rig.say("engineer", f"submit mine for {ids['billing']}", "@migrator")
    assert rig.finding(ids["billing"])["room"] and rig.state(ids["billing"]) == "approved"


def test_a_campaign_takes_no_place_from_other_work_and_one_fix_for_each_file(local):
    rig = local()
    both = "import hashlib\n\n\ndef tag(data):\n    return hashlib.md5(data), hashlib.sha1(data)\n"
    rig.add_repo("shop", hashing_service(*"abcd") | {"app/both.py": both})
    rig.add_repo("search", hashing_service("e"))
    rig.say("lead", "@scout scan")
    assert "MD5 (6), SHA-1 (1)" in rig.say("lead", "@scout start all rsa")
    said = rig.say("lead", "@scout start all in shop")
    assert len(re.findall("Left out, since another fix|Other fixes are changing", said)) == 1
    assert sum(sum(each["counts"].values()) for each in rig.status()["campaigns"]) == 5
    assert "has its room" in rig.say("engineer", f"@scout start {ids_by_repo(rig)['search']}")


def test_ssh_settings_are_one_campaign_and_only_what_can_be_fixed_is_proposed(local):
    rig = local()
    files = {
        "ssh/sshd_config": "KexAlgorithms curve25519-sha256,diffie-hellman-group14-sha256\n",
        "app/keys.py": "from cryptography.hazmat.primitives.asymmetric import rsa, x25519\n\n"
        "signing = rsa.generate_private_key(65537, 3072)\nshare = x25519.X25519PrivateKey.generate()\n",
    }
    for name in ("shop", "search"):
        rig.add_repo(name, files, test="true")
    assert re.findall(r"start all (\w+)", rig.say("lead", "@scout scan")) == ["SSH"]

    assert "It takes 2 findings" in rig.say("lead", "@scout start all ssh")
    rig.say("lead", "@migrator 1. Yes", ROOM)
    assert "Shipped 2 of 2" in rig.say("lead", ship_order(rig.say("lead", "@migrator go", ROOM)), ROOM)
    assert "mlkem768x25519-sha256" in git(rig.remotes["shop"], "show", "main:ssh/sshd_config")
    assert "start all" not in rig.say("lead", "@scout scan")

    for name in ("shop", "search"):
        rig.configure(f"repos.{name}", provider="gemini")
    assert set(re.findall(r"start all (\w+)", rig.say("lead", "@scout status"))) == {"RSA", "ECDH"}


def test_weak_lines_beside_an_ssh_setting_do_not_take_its_file_and_a_rewind_shows_on_the_card(local):
    rig = local()
    for name in ("shop", "search"):
        rig.add_repo(name, {"sshd_config": "KexAlgorithms curve25519-sha256\nMACs hmac-sha1\n"}, test="true")
    assert re.findall(r"start all ([\w-]+)", rig.say("lead", "@scout scan")) == ["SSH"]
    assert "start all SSH" in rig.say("lead", "@scout start all ecdh")

    assert "It takes 2 findings" in rig.say("lead", "@scout start all").partition("Campaign 1: SSH")[2]
    rig.say("lead", "@migrator 1. Yes", ROOM)
    rig.say("lead", ship_order(rig.say("lead", "@migrator go", ROOM)), ROOM)

    for bare in rig.remotes.values():
        git(bare, "update-ref", "refs/heads/main", "main~1")
    # The first asks the repository, and the second has its answer.
    for _ in range(2):
        card = rig.say("lead", "@scout status", ROOM)
        assert "SSH**: 2 open again" in card
        assert "this card follows Git" in card
    assert "start all" not in rig.say("lead", "@scout status")
    scanned = rig.say("lead", "@scout scan")
    assert "start all SSH" in scanned
    assert "has lost commits" in scanned and "shiproom judge" not in scanned


def test_a_branch_for_the_same_file_ships_ahead_of_a_campaign_whose_fix_is_then_written_again(local):
    rig = local()
    code = "import hashlib\n\n\ndef tag(data):\n    return hashlib.md5(data).hexdigest()\n\n\n"
    code += "def label(data):\n    return hashlib.sha1(data).hexdigest()\n"
    bare = rig.add_repo("shop", {"app/both.py": code}, test="true")
    rig.say("lead", "@scout scan")
    ids = {finding["title"].split()[0]: finding["id"] for finding in rig.status()["findings"]}
    rig.say("lead", "@scout start all md5")
    rig.say("lead", "@migrator no to all", ROOM)
    order = ship_order(rig.say("lead", "@migrator go", ROOM))

    assert "is changing the same file" in rig.say("engineer", f"@scout start {ids['SHA-1']}")
    push(bare, {"app/both.py": code.replace("sha1", "sha256")}, "mine")
    rig.say("engineer", f"@migrator submit mine for {ids['SHA-1']}")
    assert "Shipped" in rig.say("lead", f"@shipper ship {ids['SHA-1']}", ids["SHA-1"])

    assert "Shipped" in rig.say("lead", ship_order(rig.say("lead", order, ROOM)), ROOM)
    assert git(bare, "show", "main:app/both.py").count("hashlib.sha256") == 2
    assert len(rig.judged("shop").history.ships) == 2


def test_a_model_that_declares_no_old_data_is_not_sent_back_and_the_card_names_what_to_waive(local, model):
    require_sandbox()
    old = "from cryptography.hazmat.primitives.asymmetric import ed25519\n\n\n"
    old += "def new_key():\n    return ed25519.Ed25519PrivateKey.generate()\n"
    note = "tests/compat/keys/no-old-data.md"
    new = {"keys.py": old.replace("ed25519", "mldsa").replace("Ed25519", "MLDSA65"), note: "None is kept.\n"}
    model(team_script(lambda request: writing(new, request)))
    rig = local(provider="gemini")
    rig.add_repo("shop", {"keys.py": old}, test="true")
    rig.say("lead", "@scout scan")
    rig.say("lead", "@scout start all eddsa")
    card = rig.say("lead", "@migrator go", ROOM)
    assert note in card and "`@scout start F1` shows them" in card
    assert len(rig.events("review.verdict")) == 1
    assert "Shipped" in rig.say(
        "lead", ship_order(rig.say("lead", f"@migrator waive {note} for F1", ROOM)), ROOM
    )


def test_a_model_is_shown_a_shipped_fix_unless_its_repository_is_kept_from_models(local, model):
    require_sandbox()

    def fix(request):
        name = re.search(r"File: app/(\w+)\.py", request.prompt)[1]
        return writing({f"app/{name}.py": sound_hash(name)}, request)

    server = model(team_script(fix))
    rig = local(provider="gemini")
    rig.add_repo("vault", hashing_service("hidden_tag"), provider="rules")
    rig.add_repo("shop", hashing_service("shop_tag"))
    rig.add_repo("search", hashing_service("search_tag"))
    rig.say("lead", "@scout scan")
    rig.say("lead", "@scout start all md5")
    assert not server.requests
    rig.say("lead", "@migrator no to all", ROOM)
    for finding_id in map(ids_by_repo(rig).get, ("vault", "shop")):
        rig.say("lead", f"@migrator go {finding_id}", ROOM)
        rig.say("lead", "@scout status", ROOM)
        assert "Shipped" in rig.say("lead", f"@shipper ship {finding_id}", ROOM)
    rig.say("lead", "@migrator go", ROOM)

    assert not any("hidden_tag" in request.prompt for request in server.requests)
    last = {request.job: request.prompt for request in server.requests}
    assert "+++ b/app/shop_tag.py" in last["fix"] and "search_tag" in last["fix"]
    assert "shop_tag" not in last["review"]


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("1. Yes\n2: no", [((), "1. Yes\n2: no")]),
        ("Answers:\n1. Yes", [((), "1. Yes")]),
        ("Note: ports stay open", [((), "Note: ports stay open")]),
        ("Note: no downtime", [((), "Note: no downtime")]),
        ("shpo: no, it is old", [(("shpo",), "no, it is old")]),
        ("shop keys must stay", [((), "shop keys must stay")]),
        ("Q1: yes", [((), "Q1: yes")]),
        ("F7 2. No", [(("f7",), "2. No")]),
        ("for F7, F8 and `Shop`： 2. No", [(("f7", "f8", "shop"), "2. No")]),
        ("1. Yes\n- **shop:** 1. No\n2. No", [((), "1. Yes"), (("shop",), "1. No\n2. No")]),
        ("shop: 1. No\nall: 1. Yes", [(("shop",), "1. No"), ((), "1. Yes")]),
    ],
)
def test_a_post_is_cut_by_the_services_that_head_its_lines(text, parts):
    assert [(part.names, part.text) for part in parts_of(text, {"shop"})] == parts


def test_only_the_very_same_change_is_shown_as_one():
    def diff(path, body, mode=""):
        return (
            f"diff --git a/{path} b/{path}\n{mode}index 1..2\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n{body}"
        )

    first = changed_lines(diff("a", " one\n-old\n+new\n"))
    assert changed_lines(diff("b", " other\n-old\n+new\n")) == first
    assert changed_lines(diff("a", "-old\n+new\n+++ more\n")) != first
    assert changed_lines(diff("a", "-old\n+new\n", "old mode 100644\nnew mode 100755\n")) != first
    assert not changed_lines(diff("a", "-old\n+password = [masked]\n"))
    assert not changed_lines("diff --git a/a b/a\nindex 1..2\nBinary files a/a and b/a differ\n")


def test_a_plan_reads_the_same_for_every_file():
    plan = "Edit a.py, not data.py or a.pyi. a.py:5 returns it, and so does a.py:7."
    assert without_path(plan, "a.py") == (
        "Edit the file, not data.py or a.pyi. Line 5 returns it, and so does line 7."
    )


def test_a_long_card_is_cut_between_approvals():
    lines = [f"Approved for F{number}: {'x' * 150}" for number in range(500)]
    posts = list(split_posts(lines))
    assert [line for post in posts for line in post] == lines
    assert max(len("\n".join(post)) for post in posts) <= 16_383
