"""Orders that list several findings, and their one answer."""

from shiproom.chat.phrases import MOST_CHARACTERS, MOST_FINDINGS
from shiproom.errors import Unavailable
from shiproom.roles.scout.reconcile import raise_finding
from shiproom.signing.signer import Signer
from shiproom.state import rooms
from shiproom.workflow import batch_answer
from shiproom.workflow.transaction import open_transaction
from tests.support.people import eventually
from tests.support.programs import require_sandbox
from tests.support.repos import push
from tests.support.workspaces import hashing_service


def order(rig, words):
    """The text of each post that the order caused, by room, as it stands in the end."""
    post = rig.post("lead", f"@shipper {words}")
    rig.settle(post)
    posts = {}
    for line in {line.id: line for line in rig.lines if not line.is_document}.values():
        posts.setdefault(line.room, []).append(line.text)
    return posts


def line_of(answer, findings):
    return next(line for line in answer.splitlines() if line.startswith(f"- **{findings}**"))


def test_each_finding_of_a_list_meets_its_own_end_and_one_post_says_so(local, monkeypatch):
    require_sandbox()
    rig = local()
    bare = rig.add_repo("shop", hashing_service(*"abcdef"), test="true")
    rig.configure("limits", findings_in_progress=5)
    rig.say("lead", "@scout scan")
    rig.say("lead", "@scout start F1 F2 F3 F4 F5")
    for number in range(1, 6):
        last = rig.post("engineer", "@migrator go", f"F{number}")
    rig.settle(last)
    commits = {f"F{number}": rig.finding(f"F{number}")["candidate"][:10] for number in range(1, 6)}
    words = f"`@shipper ship F1 {commits['F1']}, F5 {commits['F5']}`"
    assert words in rig.say("lead", "@shipper ship all except F2-F4")
    push(bare, {"NOTES": "later\n"}, "shiproom/F3")
    ship, interrupted = Signer.ship, []

    def ship_and_lose_the_answer(signer, ref, tested):
        ship(signer, ref, tested)
        interrupted.append(ref.finding)
        if ref.finding == "F1":
            rig.post("lead", "@shipper dismiss F5: not needed", "F5")
            eventually(lambda: rig.state("F5") == "dismissed", 60, "the dismissal")
        raise Unavailable("The link broke after the push.")

    monkeypatch.setattr(Signer, "ship", ship_and_lose_the_answer)
    posts = order(rig, "ship F1, F2, F3, F4 0123456, F5, F6, F1 and F99")
    (answer,) = (text for text in posts["intake"] if "Approved for F3" not in text)
    assert "Shipped 2 of 7 findings**" in answer and "counted once: F1" in answer
    verdict = rig.judged("shop")
    assert verdict.status == "passed"
    assert [shipped.record.finding for shipped in verdict.history.ships] == interrupted == ["F1", "F2"]
    for shipped in verdict.history.ships:
        finding = shipped.record.finding
        assert rig.finding(finding)["ship"] == shipped.commit
        assert shipped.commit[:10] in line_of(answer, finding)
        assert sum(f"Shipped {finding}" in text for text in posts[rig.finding(finding)["room"]]) == 1
    assert "moved after the approval" in line_of(answer, "F3")
    assert "The order names 0123456" in line_of(answer, "F4")
    assert f"order again: `@shipper ship F4 {commits['F4']}`" in answer
    assert "no longer covers it" in line_of(answer, "F5")
    assert "`@scout start F6`" in line_of(answer, "F6")
    assert "no finding F99" in line_of(answer, "F99")

    (answer,) = order(rig, "accept risk F4 and F6: the partner's, review on 2099-01-01")["intake"]
    assert "Signed a risk for 2 of 2" in answer and "review on 2099-01-01" in answer
    assert [risk.record.finding for risk in rig.judged("shop").history.risks] == ["F4", "F6"]

    rig.say("lead", "@shipper pause")
    (answer,) = order(rig, "ship F4 F6")["intake"]
    assert "paused by lead" in line_of(answer, "F4")


def test_the_longest_list_is_answered_within_a_post_and_a_shared_room_is_spared(local):
    rig = local()
    rig.add_repo("shop", {"README": "shop\n"}, gate=False)
    rig.start()
    with open_transaction(rig.service.context, "test") as tx:
        raised = [raise_finding(tx, "shop", "hand", "By hand") for _ in range(MOST_FINDINGS)]
        rooms.save(tx.db, rooms.OurRoom("campaign-1", "shared", "shared", ""))
        assert batch_answer.own_rooms(tx, tx.change(raised[0], room_id="shared"), "intake") == []
        tx.change(raised[0], room_id="")
    listed = ", ".join(finding.id for finding in raised)

    counts, whole = order(rig, f"ship {listed}")["intake"]
    assert len(counts) < MOST_CHARACTERS and "500 were left out" in counts
    assert all(f"`@scout start {finding.id}`" in whole for finding in raised)

    (answer,) = order(rig, f"dismiss {listed}: examples")["intake"]
    assert "Dismissed 500 of 500" in answer and listed in answer
    assert rig.state("F500") == "dismissed"
