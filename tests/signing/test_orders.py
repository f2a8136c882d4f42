"""The signer reads every order for itself."""

from dataclasses import replace

import pytest

from shiproom.errors import Refused, Unavailable
from shiproom.githooks.verdict import summary
from shiproom.signing.protocol import OrderRef
from tests.support.trust import DAY, Service, refusal


def test_38_orders_from_the_wrong_sender_or_room(service):
    card, tested, main, rooms = service.approve(), service.tested(), service.main, service.rooms
    for code, fields in [
        ("not-lead", {"by": "engineer"}),
        ("order-not-human", {"by": "shipper"}),
        ("order-not-human", {"marks": frozenset({"webhook"})}),
        ("wrong-room", {"room": "town-square"}),
        ("wrong-room", {"room": "F11"}),
        ("wrong-room", {"room": "F1 by engineer"}),
    ]:
        assert refusal(service.signer.ship, service.order(card, **fields), tested) == code
    rooms.people["lead-id"] = replace(rooms.people["lead-id"], active=False)
    assert refusal(service.signer.ship, service.order(card), tested) == "order-not-human"
    rooms.origin = "https://other.test"
    assert refusal(service.signer.ship, service.order(card), tested) == "wrong-chat"
    assert service.main == main


def test_39_orders_edited_deleted_quoted_early_or_unreadable(service):
    early, main = service.order(""), service.main
    card, tested = service.approve(), service.tested()
    for code, order in [
        ("order-edited", service.order(card, edited=True)),
        ("order-missing", service.order(card, deleted=True)),
        ("order-missing", OrderRef("pay", "F1", "invented", card)),
        ("not-an-order", service.order(card, text="> @shipper ship F1")),
        ("not-an-order", service.order(card, text="`@shipper ship F1`")),
        ("not-an-order", service.order(card, text="@shipper ship F1 if CI is green")),
        ("order-mismatch", service.order(card, text="@shipper ship F2")),
        ("order-mismatch", service.order(card, text="@shipper revert F1")),
        ("order-too-early", replace(early, card=card)),
    ]:
        assert refusal(service.signer.ship, order, tested) == code
    service.rooms.down = True
    with pytest.raises(Unavailable):
        service.signer.ship(service.order(card), tested)
    assert service.main == main


def test_the_card_must_show_the_commit_where_the_lead_ordered(service):
    approved, say = service.signer.approve(service.request()), service.rooms.say
    line = approved.card_line
    for card in [
        "",
        say("engineer", line),
        say("reviewer", line, edited=True),
        say("reviewer", line, deleted=True),
        say("reviewer", line, room="F1"),
        say("reviewer", line.replace(approved.candidate, "1" * 40)),
        say("reviewer", f"Approved: something else.\n\n[x]: / '\n{line}\n'"),
    ]:
        assert refusal(service.signer.check_ship, service.order(card)) == "bad-card"


def test_after_a_second_approval_the_order_must_name_the_commit(service):
    signer = service.signer
    first = signer.approve(service.request())
    old_order = service.order(service.card(first))
    second = signer.approve(service.request())
    card = service.card(second)
    assert refusal(signer.check_ship, old_order) == "bad-card"
    assert refusal(signer.check_ship, replace(old_order, card=card)) == "order-too-early"
    assert refusal(signer.check_ship, service.order(card)) == "commit-required"
    assert (
        refusal(signer.check_ship, service.order(card, text=f"@shipper ship F1 {first.candidate}"))
        == "wrong-commit"
    )
    order = service.order(card, text=f"@shipper ship F1 {second.candidate[:7]}, thanks!")
    assert signer.ship(order, service.tested()).approval.candidate == second.candidate


def test_an_order_serves_one_repository(service):
    service.home.enrol("twin", service.home.enrolment("pay"))
    order = service.order("", "F3", text="@shipper accept risk F3: the gateway")
    hook = service.bare / "hooks" / "pre-receive"
    hook.write_text("#!/bin/sh\necho closed for the night >&2\nexit 1\n")
    assert refusal(service.signer.accept_risk, order, "TLS") == "push-refused"
    assert refusal(service.signer.accept_risk, replace(order, repo="twin"), "TLS") == "order-used"


def test_pause_holds_across_a_restart_until_a_later_resume(service):
    card, tested, say = service.approve(), service.tested(), service.rooms.say
    unused_resume = say("lead", "@shipper resume")
    assert refusal(service.signer.pause, say("engineer", "@shipper pause")) == "not-lead"
    pause = say("lead", "@shipper pause", "F1")
    service.signer.pause(pause)
    service.restart()
    signer, during = service.signer, service.order(card)
    assert signer.paused().post == pause
    assert refusal(signer.ship, during, tested) == "paused"
    assert refusal(signer.resume, unused_resume) == "order-too-early"
    signer.resume(say("lead", "@shipper resume"))
    signer.pause(pause)
    assert signer.paused() is None
    assert refusal(signer.ship, during, tested) == "order-too-early"
    assert signer.ship(service.order(card), tested).commit == service.main


def test_a_deputy_ships_until_the_day_ends_and_both_are_named(service):
    say = service.rooms.say
    before = service.order(service.approve("F2"), "F2", "deputy")
    post = say("lead", "@shipper delegate to @deputy until 2027-01-20")
    assert service.signer.delegate("pay", post) == service.signer.delegate("pay", post)
    assert refusal(service.signer.check_ship, before) == "not-lead"
    service.rooms.now += 5 * DAY
    service.ship(by="deputy")
    assert "ordered by deputy, deputy of lead on 2027-01-20" in summary(service.judge())
    held_back = service.order(before.card, "F2", "deputy")
    service.rooms.now += DAY
    service.restart()
    assert refusal(service.signer.check_ship, held_back) == "not-lead"
    assert refusal(service.signer.pause, say("deputy", "@shipper pause")) == "not-lead"


def test_a_delegation_is_never_passed_on_or_given_to_a_bot(service):
    def delegate(by, name):
        return service.signer.delegate(
            "pay", service.rooms.say(by, f"@shipper delegate to @{name} until 2027-02-01")
        )

    assert [refusal(delegate, "lead", name) for name in ("reviewer", "nobody", "lead")] == ["bad-deputy"] * 3
    delegate("lead", "deputy")
    assert refusal(delegate, "deputy", "engineer") == "not-lead"


def test_a_withdrawal_binds_at_once_and_an_older_order_cannot_undo_it(service):
    signer, say, card = service.signer, service.rooms.say, service.approve()
    signer.delegate("pay", say("lead", "@shipper delegate to @deputy until 2027-02-01"))
    unused = say("lead", "@shipper delegate to @deputy until 2027-03-01")
    withdrawal = say("lead", "@shipper withdraw delegation")
    away = service.bare.rename(service.folder / "away")
    with pytest.raises(Unavailable):
        signer.delegate("pay", withdrawal)
    away.rename(service.bare)
    assert refusal(signer.check_ship, service.order(card, by="deputy")) == "not-lead"
    assert signer.delegate("pay", withdrawal).record.deputy is None
    assert refusal(signer.delegate, "pay", unused) == "order-too-early"
    assert service.judge().status == "passed"


def test_a_repository_gets_a_standing_delegation_with_the_deputy_s_first_order(tmp_path):
    service = Service.create(tmp_path)
    say = service.rooms.say

    def tell_signer(text, repo="not-gated-yet"):
        with pytest.raises((Refused, Unavailable)):
            service.signer.delegate(repo, say("lead", f"@shipper {text}"))

    def refused(by):
        before = service.main
        return refusal(service.signer.check_ship, service.order(card, "F2", by)), service.main == before

    tell_signer("delegate to @deputy until 2027-01-20")
    service.install()
    card = service.approve("F2")
    assert refused("engineer") == ("not-lead", True)
    service.rooms.now += 6 * DAY
    assert refused("deputy") == ("not-lead", True)
    tell_signer("delegate to @deputy until 2027-02-01")
    tell_signer("withdraw delegation")
    assert refused("deputy") == ("not-lead", True)

    tell_signer("delegate to @deputy until 2027-02-01")
    service.ship(by="deputy")
    away = service.bare.rename(service.folder / "away")
    tell_signer("delegate to @engineer until 2027-02-01", "pay")
    away.rename(service.bare)
    assert refused("deputy") == ("not-lead", True)
    service.signer.check_ship(service.order(card, "F2", "engineer"))
    verdict = service.judge()
    assert verdict.status == "passed" and verdict.history.ships[0].record.order.deputy_of.name == "lead"
    assert [each.record.deputy.name for each in verdict.history.delegations] == ["deputy", "engineer"]


def test_where_posts_can_be_copied_a_ship_names_its_commit(service):
    service.rooms.moves_threads = True
    approved = service.signer.approve(service.request())
    card = service.card(approved)
    assert refusal(service.signer.check_ship, service.order(card)) == "commit-required"
    order = service.order(card, text=f"@shipper ship F1 {approved.candidate[:12]}")
    assert service.signer.ship(order, service.tested()).commit == service.main


def test_where_posts_can_be_copied_other_orders_carry_a_fresh_code(service):
    rooms, signer = service.rooms, service.signer
    rooms.moves_threads = True
    signer.pause(rooms.say("lead", "@shipper pause"))
    with pytest.raises(Refused, match="could be a copy") as asked:
        signer.resume(rooms.say("lead", "@shipper resume"))
    coded = f"@shipper resume {str(asked.value).rpartition(': ')[2]}"
    signer.resume(rooms.say("lead", coded))
    assert not signer.paused()
    signer.pause(rooms.say("lead", "@shipper pause"))
    assert refusal(signer.resume, rooms.say("lead", coded)) == "order-used"
    rooms.now += 601
    assert refusal(signer.resume, rooms.say("lead", coded)) == "code-required"
    assert signer.paused()
    risk = rooms.say(
        "lead", f"@shipper accept risk F3: the partner's gateway (code {int(rooms.now * 1000):x})"
    )
    assert signer.accept_risk(OrderRef("pay", "F3", risk), "TLS").record.reason == "the partner's gateway"
