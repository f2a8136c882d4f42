"""The lead's orders, against a real gated repository."""

import pytest

from tests.support.programs import require_sandbox
from tests.support.repos import git, push
from tests.support.scripts import sound_hash
from tests.support.workspaces import hashing_service


@pytest.fixture
def shop(local):
    require_sandbox()
    rig = local()
    rig.add_repo("shop", hashing_service("etag", "tag"))
    rig.say("lead", "@scout scan")
    return rig


def test_only_a_whole_order_after_the_card_ships_and_only_once(shop):
    main = shop.main("shop")
    shop.say("lead", "@scout start F1 and F2")
    shop.post("engineer", "@migrator go", "F1")
    assert "will never use that order" in shop.say("lead", "@shipper ship F1", "F1")
    assert shop.state("F1") == "approved"

    assert shop.say("lead", "> @shipper ship F1", "F1") == shop.say("lead", "`@shipper ship F1`", "F1") == ""
    for almost in ("don't ship F1", "ship F1 if CI is green", "ship F1?"):
        assert "`@shipper ship F1`" in shop.say("lead", f"@shipper {almost}", "F1")
    assert "~f1-shop-md5" in shop.say("lead", "@shipper ship F1", "F2")
    assert "~f1-shop-md5" in shop.say("lead", "@shipper ship F1", "@shipper")
    assert "Nothing was signed" in shop.say("lead", "@shipper ship F1 0123456789")
    assert "no finding F9" in shop.say("lead", "@shipper ship F9")
    assert shop.main("shop") == main

    assert "Shipped F1" in shop.say("lead", "@Shipper，ship f1, thanks!")
    assert "is shipped, so I signed nothing" in shop.say("lead", "@shipper ship F1")
    verdict = shop.judged("shop")
    assert (verdict.status, len(verdict.history.ships)) == ("passed", 1)
    assert "shiproom/F1" not in git(shop.remotes["shop"], "branch")
    assert shop.service.context.chat.room("f1-shop-md5").archived


def test_revert_reopens_and_a_second_approval_needs_its_commit(shop):
    shop.ship("F1")
    first = shop.finding("F1")["candidate"]
    assert "Reverted F1" in shop.say("lead", "@shipper revert F1")
    assert shop.state("F1") == "open"
    assert "md5" in git(shop.remotes["shop"], "show", "main:app/etag.py")

    card = shop.approve("F1")
    second = shop.finding("F1")["candidate"]
    assert f"`@shipper ship F1 {second[:10]}`" in card
    assert "Nothing was signed" in shop.say("lead", "@shipper ship F1")
    assert "Nothing was signed" in shop.say("lead", f"@shipper ship F1 {first[:10]}")
    assert "Shipped F1" in shop.say("lead", f"@shipper ship F1 {second[:10]}")
    assert shop.judged("shop").status == "passed"


def test_reject_and_a_new_constraint_each_void_the_approval(shop):
    shop.approve("F1")
    said = shop.say("engineer", "@migrator digests go in a 64-character column", "F1")
    assert "goes back to review" in said and "64-character column — **untested**" in said
    assert len(shop.events("approval.withdrawn")) == 1

    assert "withdrew the approval" in shop.say("lead", "@shipper reject F1: wait for the audit", "F1")
    assert shop.state("F1") == "stuck"
    assert "not approved" in shop.say("lead", "@shipper ship F1")
    assert "only the lead or its engineer" in shop.say("visitor", "@migrator go", "F1")
    assert not shop.judged("shop").history.ships


def test_main_moving_rebuilds_or_sends_back(shop):
    bare = shop.remotes["shop"]
    shop.approve("F1")
    shop.approve("F2")
    touched = "# Tags name a version.\n" + git(bare, "show", "main:app/tag.py") + "\n"
    push(bare, {"app/tag.py": touched}, "comment")
    assert "credited to engineer" in shop.say("engineer", "@migrator submit comment")
    assert "Shipped F3" in shop.say("lead", "@shipper ship F3")

    assert "Shipped F1" in shop.say("lead", "@shipper ship F1"), "other files moved"
    stale = shop.finding("F2")["candidate"]
    said = shop.say("lead", "@shipper ship F2")
    assert "was not shipped" in said and "is approved" in said
    fresh = shop.finding("F2")["candidate"]
    assert fresh != stale
    assert "Shipped F2" in shop.say("lead", f"@shipper ship F2 {fresh[:12]}")
    assert git(bare, "show", "main:app/tag.py") == "# Tags name a version.\n" + sound_hash("tag").strip()
    assert len(shop.judged("shop").history.ships) == 3


def test_a_tree_that_fails_only_when_merged_does_not_land(shop):
    bare = shop.remotes["shop"]
    shop.approve("F1")
    pinned = "import unittest\nfrom app.etag import etag\n\n\nclass Width(unittest.TestCase):\n"
    push(
        bare,
        {"tests/test_width.py": pinned + "    def test(self):\n        assert len(etag(b'')) == 32\n"},
        "pin",
    )
    shop.say("engineer", "@migrator submit pin")
    assert "Shipped F3" in shop.say("lead", "@shipper ship F3")
    main = shop.main("shop")

    assert "tests fail on the tree that would land" in shop.say("lead", "@shipper ship F1")
    assert (shop.main("shop"), shop.state("F1")) == (main, "stuck")


def test_a_branch_that_moves_after_approval_is_reviewed_again(shop):
    bare = shop.remotes["shop"]
    shop.say("lead", "@scout start F1")
    assert "has no branch mine" in shop.say("engineer", "@migrator submit mine", "F1")
    approved = push(bare, {"app/etag.py": sound_hash("etag")}, "mine")
    assert "is approved" in shop.say("engineer", "@migrator submit mine", "F1")
    moved = push(bare, {"NOTES.md": "More.\n"}, "mine", start="mine")

    said = shop.say("lead", "@shipper ship F1", "F1")
    assert approved[:10] in said and moved[:10] in said and "fresh review is queued" in said
    assert "NOTES.md" in said and shop.state("F1") == "approved"
    assert not shop.judged("shop").history.ships


def test_a_branch_keeps_its_commits_and_goes_on_after_its_ship(shop):
    bare = shop.remotes["shop"]
    first = push(bare, {"NOTES.md": "Draft.\n"}, "mine", message="Start the notes")
    tip = push(bare, {"NOTES.md": "Done.\n"}, "mine", start="mine", author="deputy")
    git(bare, "tag", "v1", tip)
    card = shop.say("engineer", "@migrator submit mine")
    assert "**net change**" in card and f"`{first[:10]}` Start the notes (engineer)" in card
    assert "Draft." not in card
    assert "Shipped F3" in shop.say("lead", "@shipper ship F3")
    assert git(bare, "rev-parse", "main^2") == tip and git(bare, "tag", "--merged", "main") == "v1"
    assert "main's history has every commit" in shop.say("engineer", "@migrator submit mine")

    later = push(bare, {"NOTES.md": "Done. And more.\n"}, "mine", start="mine")
    assert "a trial merge with main" in shop.say("engineer", "@migrator submit mine for F4")
    assert "Shipped F4" in shop.say("lead", "@shipper ship F4")
    assert git(bare, "rev-parse", "main^2") == later
    assert git(bare, "show", "main:NOTES.md") == "Done. And more."
    assert [ship.approval.commits for ship in shop.judged("shop").history.ships] == [(first, tip), (later,)]


def test_pause_stops_shipping_and_orders_given_meanwhile_are_void(shop):
    shop.approve("F1")
    assert "Shipping is paused" in shop.say("lead", "@shipper pause")
    shop.restart()
    assert "paused by lead" in shop.say("lead", "@shipper ship F1")
    assert "Shipping is open" in shop.say("lead", "@shipper resume")
    assert shop.state("F1") == "approved"
    assert "Shipped F1" in shop.say("lead", "@shipper ship F1")
