"""Who goes first, and what a long job says meanwhile."""

import threading
from contextlib import nullcontext
from dataclasses import replace
from itertools import pairwise

import pytest

from shiproom.roles.base import JobHandler
from shiproom.state import findings, jobs, outbox
from shiproom.state.findings import Finding
from shiproom.worker import runner
from shiproom.workflow import assign, progress_pace, work_limit
from shiproom.workflow.artifacts import Candidate
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.transaction import Origin, open_transaction
from tests.support.people import eventually
from tests.support.workspaces import Local


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    rig = Local(tmp_path_factory.mktemp("fairness"))
    rig.configure("limits", findings_in_progress=1)
    rig.start()
    yield rig
    rig.close()


@pytest.fixture
def tx(rig):
    """It is rolled back, so no job runs."""
    with open_transaction(rig.service.context, "trace") as tx, tx.db.begin_nested() as savepoint:
        yield tx
        savepoint.rollback()


def add(tx, number, **values):
    finding = Finding(number, "shop", "scan", "MD5", f"{number}.py", "MD5", "broken-today", **values)
    findings.add(tx.db, finding, {})
    return finding


def test_a_person_s_branch_and_its_review_are_no_bulk_jobs_in_a_campaign(tx):
    def is_bulk(finding, kind):
        assign.assign(tx, finding, kind, Origin("lead"), bulk=True)
        (job,) = jobs.pending(tx.db, finding=finding.id)
        return job.pool.is_bulk

    member, words = add(tx, 1, campaign=1), dict.fromkeys(("base", "commit", "author", "summary", "diff"), "")
    tx.save("F1", Candidate(written_by="rules", paths=(), **words))
    assert all(is_bulk(member, kind) for kind in ("plan", "fix", "review"))
    assert not is_bulk(member, "submit") and not is_bulk(add(tx, 2), "fix")
    tx.save("F1", Candidate(written_by="person", paths=(), **words))
    assert not is_bulk(member, "review")


def test_a_free_place_goes_to_the_first_in_line_and_a_campaign_needs_none(tx):
    first, second, newcomer = add(tx, 1, queued=1), add(tx, 2, queued=2), add(tx, 3)
    add(tx, 4, queued=3, campaign=1)
    assert work_limit.in_the_way(tx, first) is None
    for later in (second, newcomer):
        assert [each.id for each in work_limit.in_the_way(tx, later).findings] == ["F1"]
    assert [each.id for each in work_limit.may_start(tx.db, 1)] == ["F1", "F4"]


def test_an_hour_in_one_stage_is_shown_each_minute_or_sooner_and_a_stream_of_stages_calmly():
    def shown(is_new_stage):
        times = [None]
        for second in range(3600):
            times += [second] * progress_pace.is_due(second, times[-1], is_new_stage)
        return times[1], [later - earlier for earlier, later in pairwise(times[1:])]

    first, pauses = shown(False)
    assert (first, min(pauses), max(pauses)) == (8, 10, 60) and len(pauses) < 75
    assert set(shown(True)[1]) == {3}


def test_a_job_that_waits_in_one_call_keeps_editing_one_post(rig, monkeypatch):
    release = threading.Event()

    def run(attempt):
        attempt.stage("asking the model")
        release.wait(120)
        with attempt.final_transaction():
            pass

    monkeypatch.setitem(runner.JOBS, "scan", JobHandler(run))
    monkeypatch.setattr(progress_pace, "is_due", lambda *_: True)
    chat, edits = rig.service.context.chat, []
    monkeypatch.setattr(chat, "edit", lambda post_id, message: edits.append((post_id, message.text)))
    with open_transaction(rig.service.context, "trace") as tx:
        tx.enqueue("scan", "scan", Origin("lead", post_id="post"))
    eventually(lambda: len(edits) >= 2)
    release.set()
    assert rig.settle().count("asking the model") == 1
    assert len({post_id for post_id, _ in edits}) == 1 and "finished after" in edits[-1][1]


@pytest.mark.parametrize(
    ("finding", "post", "posts"), [("F1", "post", 1), ("F2", "post", 0), ("F3", "post", 0), ("", "", 0)]
)
def test_edits_do_not_pile_up_and_campaigns_and_routine_jobs_make_none(tx, monkeypatch, finding, post, posts):
    add(tx, 1)
    add(tx, 2, campaign=1)
    add(tx, 3, campaign=1, room_id="its-own")
    tx.enqueue("ship", "shop", Origin("lead", post_id=post, room_id="shared"), finding)
    attempt = JobAttempt(tx.context, replace(jobs.pending(tx.db, kind="ship")[0], id="job"))
    monkeypatch.setattr(attempt, "transaction", lambda: nullcontext(tx))
    monkeypatch.setattr(attempt, "check", lambda: None)
    attempt.stage("testing")
    for seconds in (70, 140, 210):
        attempt.update_progress(seconds)
    assert outbox.count_waiting(tx.db, slot="progress:job") == posts
    assert all(item.text.endswith("testing, 1 min 10 s in.") for item in tx.outgoing)
