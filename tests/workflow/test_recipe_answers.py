"""The engineer's answers reach the recipe, and the card says which questions have none."""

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
