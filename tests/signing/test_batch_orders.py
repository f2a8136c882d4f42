"""The signer checks each finding of a list for itself."""

from dataclasses import replace

from shiproom.githooks.verdict import summary
from shiproom.signing.protocol import OrderRef
from shiproom.verify.records import probe_answer
from tests.support.trust import passing, refusal


def test_a_list_in_a_campaigns_room_covers_what_it_names_and_the_card_showed_once_each(service):
    signer, say = service.signer, service.rooms.say
    approved = {finding: signer.approve(service.request(finding)) for finding in ("F1", "F2", "F3", "F4")}
    text = f"@shipper ship F1, F2 {approved['F2'].candidate[:7]}, F3 {'0' * 7}, F1 and F5"

    def order_in(room):
        card = say("reviewer", "\n".join(f"{each.card_line}\n" for each in approved.values()), room)
        post = say("lead", text, room)
        return lambda finding: OrderRef("pay", finding, post, card)

    for room in ("F2", "campaign-1 by engineer", "campaign-x"):
        assert refusal(signer.check_ship, order_in(room)("F1")) == "wrong-room"
    about = order_in("campaign-12")
    refused = [refusal(signer.check_ship, about(finding)) for finding in ("F3", "F4", "F5")]
    assert refused == ["wrong-commit", "order-mismatch", "not-approved"]

    first, second = (signer.ship(about(finding), service.tested(finding)) for finding in ("F1", "F2"))
    assert (first.record.finding, second.record.finding) == ("F1", "F2")
    assert first.record.order == second.record.order
    assert first.record.order.findings == ("F1", "F2", "F3", "F5")

    undo = service.order("", text="@shipper revert F1")
    reverted = signer.revert(undo, passing(signer.prepare_revert(undo)))
    again = replace(about("F1"), card=service.approve("F1", room="campaign-12"))
    assert signer.ship(again, service.tested("F1")).commit == first.commit
    assert service.main == reverted.commit
    assert "in a list of 4 findings" in summary(service.judge())


def test_a_list_of_risks_waits_for_a_new_hook_and_serves_each_finding_in_one_repository(service):
    signer, hook = service.signer, service.bare / "hooks/pre-receive"
    service.home.enrol("twin", service.home.enrolment("pay"))
    ship, current = service.order(service.approve(), text="@shipper ship F1 F2"), hook.read_text()
    order = service.order("", "F3", text="@shipper accept risk F3 and F4: the gateway")
    answer = probe_answer(service.home.enrolment("pay").pin, "refs/heads/main")
    hook.write_text(f"#!/bin/sh\necho '{answer}'\nexit 1\n")
    assert refusal(signer.check_ship, ship) == refusal(signer.accept_risk, order, "TLS") == "hook-too-old"
    hook.write_text("#!/bin/sh\nexit 1\n")
    assert refusal(signer.accept_risk, order, "TLS") == "push-refused"
    hook.write_text(current)
    assert refusal(signer.accept_risk, replace(order, repo="twin"), "TLS") == "order-used"
    signer.accept_risk(replace(order, finding="F4", repo="twin"), "SSH")
    signer.accept_risk(order, "TLS")
    assert [risk.record.finding for risk in service.judge().history.risks] == ["F4", "F3"]
