"""Many findings and repositories, and the passing of time."""

import shutil
from datetime import UTC, datetime, timedelta

from shiproom.state import artifacts, findings
from shiproom.workflow.artifacts import Stalled
from tests.support.programs import require_sandbox
from tests.support.repos import git, push
from tests.support.scripts import sound_hash
from tests.support.workspaces import hashing_module, hashing_service


def in_days(days):
    return (datetime.now(UTC) + timedelta(days=days)).date()


def test_the_cap_queues_findings_and_a_finished_one_makes_room(local):
    rig = local()
    two_in_one = hashing_module("one") + "\n\ndef other(data):\n    return hashlib.sha1(data).digest()\n"
    rig.add_repo("shop", {"a.py": two_in_one, "b.py": hashing_module("b"), "c.py": hashing_module("c")})
    rig.configure("limits", findings_in_progress=2)
    rig.say("lead", "@scout scan")

    said = rig.say("engineer", "@scout start F1, F2, F3 and F4")
    assert "F1 is changing the same file" in said and "is taken (F1, F3)" in said
    assert [rig.state(f"F{n}") for n in range(1, 5)] == ["asking", "open", "asking", "open"]
    assert "**In line** behind F1" in rig.say("engineer", "@scout why F2")
    assert "No open finding is left" in rig.say("engineer", "@scout start next")

    assert "F4 has its room" in rig.say("lead", "@shipper dismiss F3: a cache key")
    assert "F2 has its room" in rig.say("lead", "@shipper dismiss F1: a cache key too")


def test_rescans_keep_numbers_and_dismissals_and_tell_the_news(local):
    from shiproom.worker import reminders

    rig = local()
    bare = rig.add_repo("shop", hashing_service("a", "b", "c"), gate=False)
    rig.add_repo("kernel", {"main.rs": "fn main() {}\n"}, gate=False)
    shutil.rmtree(rig.add_repo("lost", {"x.py": "x = 1\n"}, gate=False))
    said = rig.say("lead", "@scout scan")
    assert "`kernel` was **not assessed**" in said and "`lost` was **not assessed**" in said
    assert "clean" not in said and "3 new findings" in said
    assert "needs a reason" in rig.say("lead", "@shipper dismiss F1: ...")
    rig.say("lead", "@shipper dismiss F1: only a cache key")

    def main_moves(files):
        push(bare, files)
        reminders.watch_branches(rig.service.context)
        return rig.settle()

    moved = {"app/a.py": None, "lib/first.py": "\n\n" + hashing_module("a"), "app/b.py": sound_hash("b")}
    assert main_moves(moved) == ""
    assert (rig.finding("F1")["path"], rig.state("F1")) == ("lib/first.py", "dismissed")
    assert rig.finding("F2")["outcome"] == "dismissed", "gone without a ship is not a fix"

    said = main_moves({"app/b.py": hashing_module("b"), "app/d.py": hashing_module("d")})
    assert "**F2 is open again**" in said and "**F4 is new:**" in said
    assert "Which repository" in rig.say("engineer", "@scout open the HSM only does RSA")
    assert "Raised **F5** in `shop`" in rig.say("engineer", "@scout open shop: the HSM only does RSA")
    assert "no repository called `shops`" in rig.say("engineer", "@scout scan shops")


def test_a_risk_comes_up_for_review_once_across_restarts(local):
    rig = local()
    bare = rig.add_repo("shop", hashing_service("tag"))
    rig.say("lead", "@scout scan")
    ambiguous = f"@shipper accept risk F1: the vendor is late, review on 03/04/{in_days(800).year}"
    assert "Nothing was done" in rig.say("lead", ambiguous)
    assert str(in_days(30)) in rig.say(
        "lead", "@shipper accept risk F1: the vendor is late, review in 30 days"
    )
    assert "the vendor is late" in git(bare, "show", "main:ACCEPTED-RISKS.md")
    assert (rig.finding("F1")["outcome"], rig.state("F1")) == ("accepted", "open")

    assert rig.restart(days=28) == "", "nothing is due, so there is no digest either"
    assert "is due for review" in rig.restart(days=3)
    assert rig.restart() == ""
    said = rig.restart(days=1)
    assert "Risks due for the lead's review: F1" in said and "is due for review" not in said
    rig.say("lead", "@shipper accept risk F1: still late, review in 90 days")
    assert rig.restart(days=1) == ""
    assert len(rig.judged("shop").history.risks) == 2


def test_a_risk_frees_the_place_of_a_finding_that_waits_and_its_room_can_go_on(local):
    rig = local()
    rig.add_repo("shop", hashing_service("etag", "tag"))
    rig.configure("limits", findings_in_progress=1)
    rig.say("lead", "@scout scan")
    rig.say("lead", "@scout start F1 and F2")
    said = rig.say("lead", "@shipper accept risk F1: a partner fixes the hash", "F1")
    assert "F1 is set aside" in said and "F2 has its room" in said
    assert rig.finding("F1")["outcome"] == "accepted"
    assert [wait["finding"] for wait in rig.status()["waits"]] == ["F2"]
    assert "only the lead or its engineer" in rig.say("visitor", "@migrator go", "F1")
    assert "Every place is taken (F2)" in rig.say("engineer", "@migrator go", "F1")
    assert "is on `shiproom/F1`" in rig.say("lead", "@shipper dismiss F2: a cache key")


def test_submit_and_retry_wait_in_line_and_then_do_what_was_asked(local):
    rig = local()
    push(rig.add_repo("shop", hashing_service("etag", "tag"), gate=False), {"NOTES": "x"}, "notes")
    rig.configure("limits", findings_in_progress=1)
    rig.say("lead", "@scout scan")
    assert "has no branch mine" in rig.say("engineer", "@migrator submit mine for F1")
    with rig.database.writing() as db:
        findings.change(db, findings.get(db, "F1"), resume="retry")
        stalled = {"job": "plan", "payload": {}}
        artifacts.add(db, artifacts.ArtifactRow("F1", Stalled.kind, 0, stalled))
    rig.say("lead", "@scout start F2")

    assert rig.say("engineer", "@migrator retry F1").startswith("F1 is in line")
    assert "F3 is in line" in rig.say("engineer", "@migrator submit notes")
    assert "F3 is in line" in rig.say("lead", "@scout start F3")
    assert [rig.state(f"F{n}") for n in (1, 2, 3)] == ["stuck", "asking", "open"]
    assert "Plan for F1" in rig.say("lead", "@shipper dismiss F2: a cache key")
    assert "F3 is in line" in rig.say("engineer", "@migrator submit gone for F3")
    assert "Only the lead or" in rig.say("visitor", "@migrator cancel F3")
    assert "has no branch gone" in rig.say("lead", "@shipper dismiss F1: a cache key")


def test_a_sunset_reopens_its_finding_which_can_ship_again(local):
    require_sandbox()
    rig = local()
    bare = rig.add_repo("shop", hashing_service("tag"))
    rig.say("lead", "@scout scan")
    reader = (
        f"\n\ndef matches(data, stored):\n    # shiproom: legacy-read until {in_days(10)}\n"
        "    return stored == hashlib.md5(data).hexdigest()\n"
    )
    push(bare, {"app/tag.py": sound_hash("tag") + reader}, "keep")
    rig.say("engineer", "@migrator submit keep for F1")
    assert "Shipped F1" in rig.say("lead", "@shipper ship F1")
    assert rig.finding("F1")["outcome"] == "migrated"

    assert rig.restart(days=9) == ""
    assert f"**F1 is open again**, because its sunset, {in_days(10)}, has passed" in rig.restart(days=3)
    push(bare, {"app/tag.py": sound_hash("tag")}, "drop")
    rig.say("engineer", "@migrator submit drop for F1")
    assert "Shipped F1" in rig.say("lead", f"@shipper ship F1 {rig.finding('F1')['candidate']}")
    assert (rig.finding("F1")["outcome"], rig.judged("shop").status) == ("fixed", "passed")


def test_a_question_gets_one_reminder_and_the_digest_says_who_is_awaited(local):
    rig = local()
    rig.add_repo("shop", hashing_service("tag"))
    rig.say("lead", "@scout scan")
    rig.say("lead", "@scout start next")
    said = rig.restart(days=1.1)
    assert "@engineer F1 has waited a day" in said and "**F1** waits on engineer" in said
    said = rig.restart(days=1)
    assert "has waited a day" not in said and "Digest" in said


def test_a_deputy_ships_until_the_date_and_cannot_pass_it_on(local):
    require_sandbox()
    rig = local()
    rig.add_repo("shop", hashing_service("etag", "tag"))
    rig.say("lead", "@scout scan")
    rig.approve("F1")
    rig.approve("F2")
    assert "may give orders" not in rig.say("lead", f"@shipper delegate to @scout until {in_days(5)}")
    assert f"through {in_days(5)}" in rig.say("lead", f"@shipper delegate to @deputy until {in_days(5)}")

    rig.restart(days=2)
    assert "cannot be passed on" in rig.say("deputy", f"@shipper delegate to @engineer until {in_days(9)}")
    assert "on the order of deputy, for lead" in rig.say("deputy", "@shipper ship F1")
    assert "delegation to deputy has ended" in rig.restart(days=4)
    assert "Only the lead may" in rig.say("deputy", "@shipper ship F2")

    rig.say("lead", f"@shipper delegate to @deputy until {in_days(20)}")
    assert "is withdrawn" in rig.say("lead", "@shipper withdraw delegation")
    assert "Only the lead may" in rig.say("deputy", "@shipper ship F2")
    verdict = rig.judged("shop")
    (order,) = (ship.record.order for ship in verdict.history.ships)
    assert (verdict.status, order.by.name, order.deputy_of.name) == ("passed", "deputy", "lead")

    # `dismiss` needs no signer, so only the agents can refuse it.
    rig.say("lead", f"@shipper delegate to @deputy until {in_days(20)}")
    for lead in ("engineer", "lead"):
        with rig.workspace.editing() as document:
            document.update(lead=lead, lead_id=f"user:{lead}")
        assert "Only the lead may" in rig.say("deputy", "@shipper dismiss F2: not needed")
        rig.restart()
    assert "may give orders" in rig.say("lead", f"@shipper delegate to @deputy until {in_days(20)}")
    shutil.rmtree(rig.remotes["shop"])
    rig.say("lead", "@shipper withdraw delegation")
    assert "Only the lead may" in rig.say("deputy", "@shipper dismiss F2: not needed")
