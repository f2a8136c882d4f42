"""The job engine, on both databases."""

import threading
from contextlib import closing
from datetime import timedelta

import pytest

from shiproom.config import Workspace
from shiproom.state import jobs
from shiproom.state.database import Database
from shiproom.worker.engine import Engine
from shiproom.workspace.open import open_worker
from tests.support.endurance import pending
from tests.support.people import eventually
from tests.support.programs import shiproom
from tests.support.workspaces import hashing_service


@pytest.fixture
def database(tmp_path, either_database):
    with closing(Database.open(Workspace(tmp_path))) as opened:
        yield opened


def enqueue(database, engine, job_id, lane, delay=0):
    job = jobs.Job(job_id, "fix", "work", lane, "", {}, "trace")
    with database.writing() as db:
        engine.enqueue(db, job, jobs.add(db, job), delay)
    engine.wake()


def test_lanes_keep_their_order_within_the_cap_and_a_delay_blocks_nothing(database):
    begun, ended, release = [], [], threading.Event()

    def run(job_id):
        begun.append((job_id, len(begun) + 1 - len(ended)))
        release.wait(60)
        ended.append(job_id)
        return True

    engine = Engine(database, "one", parallel_jobs=2)
    with engine.running(run, 5):
        enqueue(database, engine, "tomorrow", "a", delay=86400)
        # Ids fall, since an engine that ignored our order would sort by them.
        wanted = [f"{lane}{number}" for number in (3, 2, 1) for lane in "abc"]
        for job_id in wanted:
            enqueue(database, engine, job_id, job_id[0])
        eventually(lambda: len(begun) == 2)
        assert engine.under_way() == {"tomorrow", *wanted}
        release.set()
        eventually(lambda: engine.under_way() == {"tomorrow"})
        engine.prune(timedelta(seconds=-5))
        with database.reading() as db:
            table = "workflow_status" if database.embedded else "dbos.workflow_status"
            assert db.exec_driver_sql(f"SELECT workflow_uuid FROM {table}").scalars().all() == ["tomorrow"]
    assert max(at_once for _, at_once in begun) == 2
    assert sorted(ended, key=lambda job_id: job_id[0]) == sorted(wanted, key=lambda job_id: job_id[0])


def test_a_job_that_is_not_over_keeps_its_lane_and_runs_again(database):
    ran, ends = [], [OSError("the disk is full"), False, False, True, True]

    def run(job_id):
        ran.append(job_id)
        if isinstance(end := ends.pop(0), Exception):
            raise end
        return end

    engine = Engine(database, "one", parallel_jobs=2)
    with engine.running(run, 5):
        for job_id in ("first", "second"):
            enqueue(database, engine, job_id, "a")
        eventually(lambda: len(ran) >= 3 or engine.resume_unfinished())
    assert ran == ["first"] * 3

    engine = Engine(database, "one", parallel_jobs=2)
    with engine.running(run, 5):
        eventually(lambda: not engine.under_way())
    assert ran == ["first"] * 4 + ["second"]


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
