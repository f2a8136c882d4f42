"""From a lease to a ship, a revert or a risk, through the real hook."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from shiproom.errors import Unavailable
from shiproom.githooks.verdict import summary
from shiproom.repo import Mirror
from shiproom.signing.branch import Branch
from shiproom.signing.merged_tree import build_landing
from shiproom.signing.protocol import OrderRef, SignerLease
from shiproom.verify.records import RISK_FILE, Review
from tests.support.trust import commit_files, git, passing, refusal


def test_a_ship_lands_once_and_reads_back_from_git(service):
    signer, request = service.signer, service.request()
    approved = signer.approve(replace(request, review=Review("Fix\nOrdered-by: nobody", "engineer")))
    assert signer.approve(request) == approved
    order = service.order(service.card(approved, "F1"), room="F1")
    assert signer.check_ship(order).by.name == "lead"
    git(service.clone, "push", "-q", "origin", ":shiproom/F1")
    tested = service.tested()
    shipped = signer.ship(order, tested)
    assert git(service.bare, "log", "-1", "--format=%H %P", "main").split() == [
        shipped.commit,
        request.base,
        request.candidate,
    ]
    assert git(service.bare, "log", "-1", "--format=%(trailers:key=Ordered-by)", "main") == "Ordered-by: lead"
    assert signer.ship(order, tested) == shipped
    assert signer.check_ship(order) == shipped.record.order
    assert refusal(signer.ship, service.order(order.card, room="F1"), tested) == "already-shipped"
    service.home.ledger_file.unlink()
    service.restart()
    assert service.signer.history("pay").ships == service.judge().history.ships == (shipped,)


def test_a_kill_between_push_and_record_ships_nothing_twice(service, monkeypatch):
    order, tested = service.order(service.approve()), service.tested()
    push = Mirror.push_branch

    def push_and_die(*arguments):
        push(*arguments)
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Mirror, "push_branch", push_and_die)
        service.signer.ship(order, tested)
    pushed = service.main
    service.restart()
    service.rooms.down = True
    assert service.signer.ship(order, tested).commit == pushed == service.main


def test_a_push_that_outlived_a_crash_counts_as_the_ship(service, monkeypatch):
    order, tested, main = service.order(service.approve()), service.tested(), service.main
    with monkeypatch.context() as patch, pytest.raises(SystemExit) as crash:
        patch.setattr(Mirror, "push_branch", lambda _, commit, __: sys.exit(commit))
        service.signer.ship(order, tested)
    assert service.main == main
    push = Mirror.push_branch

    def arrive_second(mirror, commit, branch):
        push(mirror, crash.value.code, branch)
        push(mirror, commit, branch)

    monkeypatch.setattr(Mirror, "push_branch", arrive_second)
    assert service.signer.ship(order, tested).commit == crash.value.code == service.main


def test_main_moved_in_other_files_is_rebuilt_and_in_the_same_files_is_a_conflict(service):
    cards = [service.approve("F1", {"app.py": "a\n"}), service.approve("F2", {"app.py": "b\n"})]
    order, stale = service.order(cards[0]), service.tested()
    service.ship("F3")
    assert refusal(service.signer.ship, order, stale) == "main-moved"
    mirror = Mirror(service.folder / "agents.git", str(service.bare))
    mirror.fetch()
    landing = service.signer.prepare_ship("pay", "F1")
    assert {"app.py", "F3.py"} <= set(mirror.entries(build_landing(mirror.path, landing)))
    service.signer.ship(order, passing(landing))
    assert refusal(service.signer.prepare_ship, "pay", "F2") == "conflict"
    assert len(service.judge().history.ships) == 2


def test_a_persons_own_change_lands_exactly_as_git_made_it(service):
    service.sync()
    (service.clone / "app.py").chmod(0o755)
    (service.clone / "lib").rename(service.clone / "lib.d")
    (service.clone / "lib").symlink_to("lib.d")
    (service.clone / os.fsdecode(b"caf\xe9")).write_bytes(b"\0\xff")
    request = service.request(files={"lib-notes/a": "a\n"})
    card = service.card(service.signer.approve(replace(request, review=Review("Tidy up", "engineer"))))
    shipped = service.signer.ship(service.order(card), service.tested())
    assert shipped.record.tested.tree == git(service.clone, "rev-parse", "HEAD^{tree}")
    assert "written by engineer" in summary(service.judge())


def test_a_retry_after_a_lost_race(service, monkeypatch):
    service.install(mode="scoped")
    order, tested = service.order(service.approve()), service.tested()
    push = Branch.push

    def lose_the_race(branch, commit):
        monkeypatch.undo()
        service.sync()
        commit_files(service.clone, {"notes": "first\n"})
        git(service.clone, "push", "-q", "origin", "HEAD:main")
        return push(branch, commit)

    monkeypatch.setattr(Branch, "push", lose_the_race)
    assert refusal(service.signer.ship, order, tested) == "main-moved"
    assert service.signer.ship(order, service.tested()).commit == service.main
    assert service.judge().status == "passed"


def test_one_order_from_several_workers_gives_one_ship(service):
    order, tested = service.order(service.approve()), service.tested()
    with ThreadPoolExecutor(3) as pool:
        commits = {shipped.commit for shipped in pool.map(service.signer.ship, [order] * 3, [tested] * 3)}
    assert commits == {service.main}


def test_a_revert_reopens_the_finding(service):
    signer, early = service.signer, service.order("", text="@shipper revert F1")
    assert refusal(signer.prepare_revert, early) == "not-shipped"
    before = git(service.bare, "rev-parse", "main^{tree}")
    service.ship()
    assert refusal(signer.prepare_revert, early) == "order-too-early"
    assert refusal(signer.approve, service.request()) == "already-shipped"
    order = service.order("", text="@shipper revert F1")
    landing = signer.prepare_revert(order)
    reverted = signer.revert(order, passing(landing))
    assert git(service.bare, "rev-parse", "main^{tree}") == before
    assert (signer.prepare_revert(order), signer.revert(order, passing(landing))) == (landing, reverted)
    approved = signer.approve(service.request())
    signer.ship(
        service.order(service.card(approved), text=f"@shipper ship F1 {approved.candidate}"), service.tested()
    )
    assert [bool(ship.reverted_by) for ship in service.judge().history.ships] == [True, False]


def test_a_finding_reopened_by_its_sunset_ships_again(service):
    first = service.ship()
    approved = service.signer.approve(replace(service.request(), reopened="the sunset has passed"))
    order = service.order(service.card(approved), text=f"@shipper ship F1 {approved.candidate[:8]}")
    assert service.signer.ship(order, service.tested()).approval.reopens.ship == first.commit


def test_a_risk_takes_its_reason_and_date_from_the_post(service):
    order = service.order(
        "", "F3", text="@shipper accept risk F3: ends at <b>a gateway</b>\n## F9, review in 30 days"
    )
    risk = service.signer.accept_risk(order, "Classical TLS")
    assert service.signer.accept_risk(order, "Classical TLS") == risk
    second = service.signer.accept_risk(service.order("", "F4", text="@shipper accept risk F4: later"), "AES")
    assert (risk.record.review_on, second.record.review_on) == ("2027-02-14", "2027-04-15")
    headings = [
        line for line in git(service.bare, "show", f"main:{RISK_FILE}").split("\n") if line[:1] == "#"
    ]
    assert headings == ["# Accepted risks", "## F3: Classical TLS", "## F4: AES"]
    assert service.judge().history.risks == (risk, second)


def test_34_a_takeover_is_on_the_record_and_voids_the_late_verdict(service):
    signer, late = service.signer, service.request()
    signer.approve(late)
    signer.grant_lease(SignerLease("pay", "F1", "backup", 2, "reviewer", "out of quota"))
    assert refusal(signer.prepare_ship, "pay", "F1") == "approval-withdrawn"
    assert refusal(signer.approve, late) == "stale-lease"
    assert refusal(signer.approve, replace(late, token=2)) == "stale-lease"
    assert refusal(signer.grant_lease, SignerLease("pay", "F1", "reviewer", 2)) == "stale-lease"
    assert refusal(signer.grant_lease, SignerLease("pay", "F1", "shipper", 3)) == "unknown-reviewer"
    card = service.card(signer.approve(replace(late, reviewer="backup", token=2)))
    takeover = signer.ship(service.order(card), service.tested()).approval.takeover
    assert (takeover.displaced, takeover.reason) == ("reviewer", "out of quota")


def test_a_reassignment_needs_the_leads_own_order(service):
    def lease(by, name):
        post = service.rooms.say(by, f"@reviewer reassign F1 to {name}")
        return {"reviewer": "backup", "displaced": "reviewer", "order_post": post}

    assert refusal(lambda: service.request(**lease("engineer", "backup"))) == "not-lead"
    assert refusal(lambda: service.request(**lease("lead", "reviewer"))) == "order-mismatch"
    card = service.approve(**lease("lead", "@backup-reviewer"))
    assert (
        service.signer.ship(service.order(card), service.tested()).approval.takeover.order.by.name == "lead"
    )


def test_candidates_that_cannot_be_approved(service):
    request = service.request()
    for code, changes in [
        ("self-review", {"review": Review("Fix", "reviewer")}),
        ("model-unreviewed", {"review": Review("Fix", "migrator", "gemini")}),
        ("record-too-large", {"review": Review("x" * 300_000, "migrator")}),
        ("candidate-missing", {"candidate": "1" * 40}),
        ("candidate-missing", {"candidate": "main"}),
        ("base-not-on-main", {"base": request.candidate}),
        ("empty-change", {"base": git(service.bare, "rev-parse", "main^"), "candidate": request.base}),
        ("bad-name", {"repo": "../pay"}),
        ("not-gated", {"repo": "other"}),
    ]:
        assert refusal(service.signer.approve, replace(request, **changes)) == code
    assert refusal(service.signer.approve, service.request(files={RISK_FILE: "none\n"})) == "protected-path"


def test_40_a_withdrawn_approval_and_bad_tests(service):
    signer, main, request = service.signer, service.main, service.request()
    assert refusal(signer.check_ship, service.order("")) == "not-approved"
    order, tested = service.order(service.card(signer.approve(request))), service.tested()
    assert refusal(signer.ship, order, replace(tested, passed=False)) == "tests-failed"
    assert refusal(signer.ship, order, replace(tested, tree="1" * 40)) == "main-moved"
    rejection = OrderRef("pay", "F1", service.rooms.say("lead", "@shipper reject F1: keep the old reader"))
    signer.reject(rejection)
    assert refusal(signer.ship, order, tested) == "approval-withdrawn"
    assert refusal(signer.approve, request) == "approval-withdrawn"
    service.approve()
    signer.reject(rejection)
    assert signer.prepare_ship("pay", "F1").onto == main
    signer.withdraw_approval("pay", "F1")
    assert refusal(signer.prepare_ship, "pay", "F1") == "approval-withdrawn"
    assert service.main == main


def test_an_unreachable_remote_is_passing_trouble(service):
    order, tested = service.order(service.approve()), service.tested()
    away = service.bare.rename(service.folder / "away")
    with pytest.raises(Unavailable):
        service.signer.ship(order, tested)
    away.rename(service.bare)
    assert service.signer.ship(order, tested).commit == service.main
