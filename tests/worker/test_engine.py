"""The job engine, on both databases."""

import threading
from contextlib import closing
from datetime import timedelta

import pytest

from shiproom.config import Workspace
from shiproom.roles.base import JobHandler
from shiproom.state import jobs
from shiproom.state.database import Database
from shiproom.worker import runner
from shiproom.worker.dispatch import Dispatched
from shiproom.worker.engine import Engine
from shiproom.workflow.transaction import open_transaction
from shiproom.workspace.open import open_worker
from tests.support.endurance import pending
from tests.support.people import eventually
from tests.support.programs import shiproom
from tests.support.workspaces import hashing_service


@pytest.fixture
def database(tmp_path, either_database):
    with closing(Database.open(Workspace(tmp_path))) as opened:
        yield opened


def test_a_job_that_is_not_over_keeps_its_lane_and_runs_again(database):
    ran, ends = [], [OSError("the disk is full"), False, False, True]

    def run(job_id):
        ran.append(job_id)
        if isinstance(end := ends.pop(0), Exception):
            raise end
        return end

    engine = Engine(database, "one", parallel_jobs=2)
    with engine.running(run, lambda: None, 5):
        with database.writing() as db:
            engine.enqueue(db, jobs.Job("first", "fix", "work", "a", "", {"bulk": True}, "trace"))
        eventually(lambda: len(ran) >= 3 or engine.resume_unfinished())
        assert engine.dispatched() == [Dispatched("first", jobs.Pool("work", True), "a", "one")]
    assert ran == ["first"] * 3

    engine = Engine(database, "one", parallel_jobs=2)
    with engine.running(run, lambda: None, 5):
        eventually(lambda: not engine.dispatched())
        engine.prune(timedelta(seconds=-5))
    assert ran == ["first"] * 4
    with database.reading() as db:
        table = "workflow_status" if database.embedded else "dbos.workflow_status"
        assert db.exec_driver_sql(f"SELECT count(*) FROM {table}").scalar() == 0


def test_jobs_start_in_turn_and_a_person_s_passes_bulk_jobs_that_hold_all_their_slots(
    local, either_database, monkeypatch
):
    begun, release = [], threading.Event()

    def run(attempt):
        begun.append(attempt["name"])
        if attempt["bulk"]:
            release.wait(120)
        with attempt.final_transaction():
            pass

    def enqueue(names, bulk, delay=0):
        with open_transaction(rig.service.context, "trace") as tx:
            for name in names:
                payload = {"name": name, "bulk": bulk, "origin": {"person": "lead", "post_id": "post"}}
                tx.schedule(jobs.Job("", "scan", "work", name[0], "", payload, "trace"), delay=delay)

    monkeypatch.setitem(runner.JOBS, "scan", JobHandler(run))
    rig = local()
    rig.configure("limits", parallel_jobs=1)
    rig.start()
    # Names fall, since an engine that ignored our order might sort by them.
    campaign, people = ["z2", "y2", "z1", "x2", "w2", "v2"], ["y9", "d1", "c1", "b1", "a1"]
    enqueue(["y-tomorrow"], bulk=False, delay=86400)
    enqueue(campaign, bulk=True)
    eventually(lambda: begun)
    enqueue(["z9", *people], bulk=False)
    eventually(lambda: len(begun) > len(people))
    release.set()
    rig.settle()
    assert begun[:6] == ["z2", *people]
    assert [name for name in begun if name in campaign and name != "z1"] == ["z2", "y2", "x2", "w2", "v2"]
    assert [name for name in begun if name[0] == "z"] == ["z2", "z9", "z1"] and "y-tomorrow" not in begun


def test_say_loads_the_engine_only_for_a_job_and_a_job_that_it_left_behind_still_runs(local):
    rig = local()
    rig.add_repo("shop", hashing_service("tag"), gate=False, engineer="")

    def say(text):
        profiled = {"PYTHONPROFILEIMPORTTIME": "1"}
        done = shiproom("-C", rig.workspace.root, "say", "--as", "lead", text, env=profiled)
        assert done.returncode == 0, done.stderr
        return done.stdout, "dbos" in done.stderr

    with open_worker(rig.workspace, unattended=False, brief=True) as service:
        service.context.chat.say("lead", "intake", "@scout scan")
        eventually(lambda: pending(rig))
    shown, loaded = say("@scout help")
    assert "1 new finding" in shown and loaded
    shown, loaded = say("@scout status")
    assert "F1" in shown and not loaded
