"""Migrations, transactions and dumps, on both databases."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from shiproom.config import Workspace
from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.state import database as databases
from shiproom.state import dump, events, findings, jobs, memos, spending, workers
from shiproom.state.database import REVISION, Database, database_url
from shiproom.state.schema import metadata

COUNT, BY = memos.Memo("count", int), memos.Memo("by", str)


def test_the_migrations_make_exactly_the_schema(database):
    config = Config()
    config.set_main_option("script_location", "shiproom.state:migrations")
    assert ScriptDirectory.from_config(config).get_current_head() == database.revision() == REVISION
    with database.reading() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []


def test_a_newer_format_is_refused(database, workspace):
    with database.writing() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(ShiproomError, match="newer shiproom"):
        Database.open(workspace)


def test_a_damaged_file_and_a_wrong_url_are_named(tmp_path, monkeypatch):
    workspace = Workspace(tmp_path)
    workspace.database_file.write_bytes(b"not a database" * 100)
    with pytest.raises(ShiproomError, match=r"damaged.*shiproom restore"):
        Database.open(workspace)
    for url in ("mysql://user:hunter2@host/db", "hunter2", "postgresql://user:hunter2@host:port/db"):
        monkeypatch.setenv("SHIPROOM_DATABASE_URL", url)
        with pytest.raises(ShiproomError, match="must look like") as caught:
            database_url(workspace)
        assert "hunter2" not in str(caught.value)


def test_writers_on_separate_connections_take_turns(database, workspace):
    def count(_):
        with closing(Database.open(workspace)) as own:
            for _ in range(15):
                with own.writing() as db:
                    COUNT.put(db, (COUNT.get(db) or 0) + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(4)))
    with pytest.raises(ZeroDivisionError), database.writing() as db:
        COUNT.put(db, 0)
        raise ZeroDivisionError
    with database.reading() as db:
        assert COUNT.get(db) == 60


def test_a_frozen_writer_loses_the_lock_and_its_changes(postgres, tmp_path, monkeypatch):
    monkeypatch.setenv("SHIPROOM_DATABASE_URL", postgres.new_database())
    lock = databases.WRITE_LOCK["postgresql"]
    with closing(Database.open(Workspace(tmp_path))) as one, closing(Database(one.url)) as other:
        monkeypatch.setitem(databases.WRITE_LOCK, "postgresql", lock.replace("20s", "300ms"))
        with pytest.raises(Unavailable, match="database is not working"), one.writing() as frozen:
            BY.put(frozen, "frozen")
            monkeypatch.setitem(databases.WRITE_LOCK, "postgresql", lock)
            with other.writing() as db:
                BY.put(db, "other")
        with one.reading() as db:
            assert BY.get(db) == "other"


def test_any_text_can_be_stored(database):
    with database.writing() as db:
        findings.add(db, findings.Finding(1, "shop", "hand", "a\0b\udcffc 𝒳"), {"snippet": "\0\udcff"})
        finding = findings.get(db, "F1")
        assert finding.title == "a\ufffdb?c 𝒳"
        assert findings.detail(db, finding) == {"snippet": "\0\udcff"}


@pytest.mark.parametrize("target", ["sqlite", "postgresql"])
def test_a_dump_loads_into_either_database(database, target, tmp_path, request, monkeypatch):
    with database.writing() as db:
        findings.add(
            db, findings.Finding(7, "shop", "scan", "MD5", rank=[1, "a"], present=False), {"a": None}
        )
        spending.add(db, "2030-01-01", "F7", "migrator", "model", 2**33, None)
        for number in range(dump.BATCH + 1):
            events.add(db, events.Event(number, "scan", "trace", "", {"n": number}))
    lines = list(dump.dump(database))
    url = request.getfixturevalue("postgres").new_database() if target == "postgresql" else ""
    monkeypatch.setenv("SHIPROOM_DATABASE_URL", url)
    with closing(Database(database_url(Workspace(tmp_path)))) as copy:
        with pytest.raises(OSError, match="disk"), dump.loading(copy, REVISION, lines):
            raise OSError("disk")
        with dump.loading(copy, REVISION, lines):
            pass
        assert sorted(dump.dump(copy)) == sorted(lines)
        with copy.writing() as db:
            events.add(db, events.Event(0, "later", "trace", "", {}))
            assert list(events.read(db))[-1].event == "later"
        with pytest.raises(ShiproomError, match="not empty"), dump.loading(copy, REVISION, lines):
            pass


def test_one_process_per_worker_and_one_workspace_per_database(database, workspace, tmp_path):
    with workers.exclusively(workspace, database, "one"):
        with pytest.raises(Refused, match="already serving"), workers.exclusively(workspace, database, "two"):
            pass
        if not database.embedded:
            with pytest.raises(Refused, match="SHIPROOM_WORKER"):
                workers.exclusively(Workspace(tmp_path), database, "one").__enter__()
            with workers.exclusively(Workspace(tmp_path), database, "two"):
                pass
    with database.writing() as db:
        workers.require_own_database(db, "ours")
        workers.require_own_database(db, "ours")
        with pytest.raises(ShiproomError, match="another workspace"):
            workers.require_own_database(db, "theirs")


def test_only_the_latest_runner_of_a_job_can_finish_it(database):
    with database.writing() as db:
        for name in ("a", "b"):
            jobs.add(db, jobs.Job(name, "fix", "work", "F1", "F1", {}, "trace"))
        presumed_dead, successor = jobs.claim(db, "a"), jobs.claim(db, "a")
        assert not jobs.wanted(db, presumed_dead) and not jobs.finish(db, presumed_dead)
        assert [jobs.finish(db, successor), jobs.finish(db, successor)] == [True, False]
        running = jobs.claim(db, "b")
        assert jobs.cancel(db, "F1", ("fix",)) == 1
        assert not jobs.finish(db, running) and jobs.claim(db, "b") is None
        jobs.add(db, jobs.Job("c", "fix", "work", "F1", "F1", {}, "trace"))
        jobs.prune(db, int(time.time() * 1000))
        assert db.exec_driver_sql("SELECT id FROM jobs").scalars().all() == ["c"]
