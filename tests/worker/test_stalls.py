"""Reviewers, providers and test runs that stand still."""

import threading
from dataclasses import replace

import pytest

from shiproom.errors import Refused, Unavailable
from shiproom.llm.providers import FailureKind, ModelFailure
from shiproom.roles.base import JobHandler
from shiproom.signing.signer import Signer
from shiproom.state import jobs, leases
from shiproom.worker import runner
from shiproom.workflow.retries import PATIENCE, decide_retry
from shiproom.workflow.transaction import open_transaction
from tests.support.endurance import alive, assert_shipped_once, pending, with_backup
from tests.support.modelserver import Fail, approve, in_order
from tests.support.people import eventually


def run_out_lease(rig):
    with rig.database.writing() as db:
        assert leases.renew(db, leases.last(db, "F1"), 0)


def test_a_backup_takes_over_from_a_reviewer_out_of_quota(asking, model):
    server = model(lambda request: Fail("quota") if request.model == "spent" else approve(request))
    rig = asking(with_backup("gemini:fresh"), review_provider="gemini:spent")
    told = rig.say("engineer", "@migrator go", "F1")
    assert "I am taking over the review of F1 from reviewer" in told and "spent its quota" in told
    rig.say("lead", "@shipper ship F1")
    approval = assert_shipped_once(rig, "F1").approval
    assert (approval.reviewer, approval.takeover.displaced) == ("backup", "reviewer")
    assert "quota" in approval.takeover.reason
    assert [request.model for request in server.requests] == ["spent", "fresh"]


def test_a_spent_quota_parks_the_job_across_a_restart_and_leaves_the_room_free(asking, model):
    server = model(in_order(Fail("quota"), approve))
    rig = asking(review_provider="gemini")
    told = rig.say("engineer", "@migrator go", "F1")
    assert "has to wait" in told and "It resets by" in told
    (parked,) = pending(rig)
    rig.restart()
    why = rig.say("engineer", "@scout why F1", "F1")
    assert "spent its quota" in why and "@migrator retry F1" in why
    assert pending(rig) == [parked] and len(server.requests) == 1
    with rig.database.reading() as db:
        assert leases.holder(db, "F1") == ""
    assert "is approved at" in rig.say("engineer", "@migrator retry F1", "F1")


def test_a_test_run_that_hangs_once_is_ended_and_run_again(asking, hold):
    """The lease is shorter than the hang, which a run's own deadline covers."""
    rig = asking(limits={"lease_seconds": 6}, settings={"test_seconds": 8})
    for person, text in (("engineer", "@migrator go"), ("lead", "@shipper ship F1")):
        hold.arm()
        post = rig.post(person, text, "F1")
        hung = hold.caught()
        rig.settle(post)
        assert not alive(hung)
    assert_shipped_once(rig, "F1")


@pytest.mark.parametrize("template", [with_backup(), None], ids=["backup", "alone"])
def test_a_hung_reviewer_loses_the_role_and_its_late_verdict_is_void(asking, monkeypatch, template):
    hung, wake, outcomes, sign = threading.Event(), threading.Event(), [], Signer.approve

    def hanging_once(signer, request):
        if hung.is_set():
            return sign(signer, request)
        hung.set()
        wake.wait(200)
        with pytest.raises(Refused) as refusal:
            sign(signer, request)
        outcomes.append(refusal.value.code)
        raise refusal.value

    monkeypatch.setattr(Signer, "approve", hanging_once)
    rig = asking(template)
    rig.post("engineer", "@migrator go", "F1")
    assert hung.wait(120)
    run_out_lease(rig)
    told = rig.settle()
    wake.set()
    assert "reviewer made no progress before its deadline" in told and "is approved at" in told
    assert eventually(lambda: outcomes) == ["stale-lease"]
    rig.say("lead", "@shipper ship F1")
    assert assert_shipped_once(rig, "F1").approval.reviewer == ("backup" if template else "reviewer")


def test_cancel_retry_and_reassign_end_the_running_tests(asking, hold):
    rig = asking(with_backup())
    hold.arm()
    rig.post("engineer", "@migrator go", "F1")
    hung = hold.caught()
    assert "Stopped the review job" in rig.say("engineer", "@migrator cancel F1", "F1")
    eventually(lambda: not alive(hung), 30, "the tests to end")
    assert "Only the lead or" in rig.say("visitor", "@migrator retry F1")
    assert "@migrator retry F1" in rig.say("visitor", "@scout why F1")

    hold.arm()
    rig.post("engineer", "@migrator retry F1", "F1")
    hung = hold.caught()
    refused, moved = (rig.post("lead", f"@reviewer reassign F1 to {name}") for name in ("migrator", "backup"))
    assert "migrator cannot review F1" in rig.settle(refused) + rig.settle(moved)
    eventually(lambda: not alive(hung), 30, "the tests to end")
    rig.say("lead", "@shipper ship F1")
    assert assert_shipped_once(rig, "F1").approval.takeover.order.post == moved


def test_the_watchdog_reports_a_finding_that_waits_on_nobody(asking, hold):
    rig = asking()
    hold.arm()
    rig.post("engineer", "@migrator go", "F1")
    hold.caught()
    with rig.database.writing() as db:
        jobs.cancel(db, "F1", ("review",))
    eventually(lambda: rig.state("F1") == "stuck", 30, "the watchdog")
    told = rig.settle()
    assert "nobody was working on it" in told and "@engineer can help" in told
    assert "is approved at" in rig.say("engineer", "@migrator retry F1", "F1")


def test_jobs_that_cannot_run_end_with_a_reason(asking, monkeypatch):
    rig = asking()
    monkeypatch.setitem(runner.JOBS, "fix", JobHandler(lambda run: {}["secret detail"]))
    told = rig.say("engineer", "@migrator go", "F1")
    assert "F1 is stuck" in told and "fault in shiproom" in told and "secret detail" not in told

    origin = {"origin": {"person": "lead", "room_id": "intake"}}
    job = jobs.Job("", "scan", "work", "scan", "", {**origin, "repos": ["shop"]}, "trace")
    with open_transaction(rig.service.context, "trace") as tx:
        tx.schedule(job, starts=runner.MOST_STARTS)
        tx.schedule(replace(job, kind="from-the-future"))
    told = rig.settle()
    assert "cut off 12 times" in told and "Another release of shiproom" in told


def test_a_sender_past_the_rate_is_told_and_others_are_not_held_up(asking):
    rig = asking(limits={"requests_per_minute": 2})
    told = [rig.say("visitor", f"@scout open note {number}") for number in range(3)]
    assert ["Raised" in text for text in told] == [True, True, False] and "more than 2 requests" in told[2]
    assert "F1 is asking" in rig.say("visitor", "@scout why F1")
    assert all("Raised" in rig.say(name, "@scout open one more") for name in ("engineer", "lead"))


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (Unavailable("busy", retry_after=0.3), "outage"),
        (OSError(28, "No space left on device"), "outage"),
        (ModelFailure(FailureKind.UNREACHABLE, "down", 60), "provider"),
        (ModelFailure(FailureKind.QUOTA, "spent", 3600), "quota"),
    ],
)
def test_retries_are_bounded_and_counted_by_cause(error, cause):
    failures, waits = {other: 1000 for other in PATIENCE if other != cause}, []
    while (retry := decide_retry(error, failures, "trace")).action == "wait":
        failures = retry.failures
        waits.append(retry)
    assert len(waits) == PATIENCE[cause].tries - 1
    assert sum(wait.delay for wait in waits) > (900 if cause == "provider" else 23 * 3600)
    assert sum(wait.tell for wait in waits) == (len(waits) if cause == "quota" else 1)


def test_a_scan_that_finds_the_ship_first_leaves_the_answer_to_its_job(asking, monkeypatch):
    sign = Signer.ship

    def losing_the_answer(*arguments):
        sign(*arguments)
        raise Unavailable("The signer did not answer.", retry_after=3600)

    monkeypatch.setattr(Signer, "ship", losing_the_answer)
    rig = asking()
    rig.say("engineer", "@migrator go", "F1")
    rig.say("lead", "@shipper ship F1")
    rig.say("lead", "@scout scan")
    assert "Shipped F1" in rig.say("lead", "@migrator retry F1")
    assert_shipped_once(rig, "F1")
