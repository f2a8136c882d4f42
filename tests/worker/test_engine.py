"""The job engine, on both databases."""

import threading
from datetime import timedelta

from shiproom.state import jobs
from shiproom.worker.engine import Engine
from tests.support.people import eventually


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

    engine = Engine(database, "one", parallel_jobs=2)
    with engine.running(run, 5):
        enqueue(database, engine, "tomorrow", "a", delay=86400)
        # Ids fall, since an engine that ignored our order would sort by them.
        wanted = [f"{lane}{number}" for number in (3, 2, 1) for lane in "abc"]
        for job_id in wanted:
            enqueue(database, engine, job_id, job_id[0])
        eventually(lambda: len(begun) == 2)
        assert engine.under_way() == engine.under_way() == {"tomorrow", *wanted}
        release.set()
        eventually(lambda: engine.under_way() == {"tomorrow"})
        engine.prune(timedelta(seconds=-5))
        with database.reading() as db:
            table = "workflow_status" if database.embedded else "dbos.workflow_status"
            assert db.exec_driver_sql(f"SELECT workflow_uuid FROM {table}").scalars().all() == ["tomorrow"]
    assert max(at_once for _, at_once in begun) == 2
    assert sorted(ended, key=lambda job_id: job_id[0]) == sorted(wanted, key=lambda job_id: job_id[0])
