"""The engineer's answers reach the recipe, and the card says which questions have none."""

from tests.support.repos import git, push
from tests.support.workspaces import hashing_service


def test_a_yes_stops_the_recipe_and_the_card_lists_what_is_unanswered(local):
    rig = local()
    rig.add_repo("shop", hashing_service("tag"))
    rig.say("lead", "@scout scan")
    rig.say("lead", "@scout start F1")
    rig.say("engineer", "@migrator 1. Yes, in the orders table.", "F1")
    assert "the old ones would stop matching" in rig.say("engineer", "@migrator go", "F1")

    rig.say("engineer", "@migrator 1. No.", "F1")
    card = rig.say("lead", "@migrator go", "F1")
    assert rig.state("F1") == "approved"
    assert "**Unanswered:** Does anything rest on" in card
    assert "**Unanswered:** Is any of these digests" not in card


def test_the_room_says_what_the_recipe_read_and_who_added_to_its_fix(local):
    rig = local()
    bare = rig.add_repo(
        "shop", {"sshd_config": "KexAlgorithms curve25519-sha256,ecdh-sha2-nistp256\n"}, test="true"
    )
    rig.say("lead", "@scout scan")
    assert rig.say("lead", "@scout start F1").count("`sshd_config:1`") == 1
    rig.say("engineer", "@migrator 1. Yes", "F1")
    rig.say("engineer", "@migrator The bastion must stay reachable.", "F1")
    card = rig.say("engineer", "@migrator go", "F1")
    assert "a recipe cannot read C2." in card
    assert "| tests | not run" in card and "→ mlkem768x25519-sha256" in card

    mine = push(bare, {"NOTES": "why"}, "shiproom/F1", start="shiproom/F1")
    author = git(bare, "log", "-1", "--format=%an", mine)
    assert f"**Written by** shiproom migrator, {author}." in rig.say("lead", "@shipper ship F1")
