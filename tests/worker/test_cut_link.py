"""What a worker needs when its network fails without a word. `scripts/bench apart` cuts a real link."""

import socket
from contextlib import closing, suppress

import pytest

from shiproom.bot.mattermost.address import locate
from shiproom.config import Limits, Workspace
from shiproom.errors import Refused, Unavailable
from shiproom.signing.remote.client import over_tls
from shiproom.state import outbox, workers
from shiproom.state.database import Database
from shiproom.worker import watchdog
from shiproom.worker.queues import JobQueues
from shiproom.workspace.open import open_worker
from tests.support.people import eventually
from tests.support.trust import issue_certificates


def test_a_call_to_the_chat_or_the_signer_gives_up_before_another_worker_takes_over(
    server, tmp_path, monkeypatch
):
    limits, send = [], socket.socket.sendall

    def note(connection):
        is_probed = connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        limits.append(is_probed and connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT) / 1000)

    def sending(connection, data):
        if bytes(data).startswith(b"GET"):
            note(connection)
        return send(connection, data)

    def shaking_hands(connection):
        note(connection)
        raise ConnectionResetError

    monkeypatch.setattr(socket.socket, "sendall", sending)
    monkeypatch.setattr("ssl.SSLSocket.do_handshake", shaking_hands)
    locate(server.url, None)
    (credentials,) = issue_certificates(tmp_path / "tls", "worker")
    with socket.create_server(("127.0.0.1", 0)) as signer, pytest.raises(Unavailable):
        over_tls(f"127.0.0.1:{signer.getsockname()[1]}", credentials).paused()
    assert len(limits) == 2 and all(0 < limit <= Limits().worker_silence_seconds / 2 for limit in limits)


def test_a_worker_takes_its_name_again_once_its_connection_is_back(tmp_path, postgres, monkeypatch):
    monkeypatch.setenv("SHIPROOM_DATABASE_URL", postgres.new_database())
    (tmp_path / "other").mkdir()
    ours, other = Workspace(tmp_path), Workspace(tmp_path / "other")
    with closing(Database.open(ours)) as database, workers.exclusively(ours, database, "one") as hold_name:
        hold_name()
        with database.reading() as db:
            limit = "SELECT source FROM pg_settings WHERE name = 'tcp_user_timeout'"
            assert db.exec_driver_sql(limit).scalar() == "session"
            db.exec_driver_sql(
                "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
                "WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )
        with pytest.raises(Unavailable):
            hold_name()
        with workers.exclusively(other, database, "one"), pytest.raises(Refused, match="already up"):
            hold_name()
        eventually(lambda: succeeds(hold_name))
        with pytest.raises(Refused, match="already up"), workers.exclusively(other, database, "one"):
            pass


def succeeds(call):
    """PostgreSQL frees a lock a moment after its connection closes."""
    with suppress(Refused):
        call()
        return True


def test_work_that_a_replaced_worker_took_on_without_a_beat_is_watched_again(local, monkeypatch):
    with open_worker(local().workspace, unattended=False, brief=True) as service:
        context, queues = service.context, JobQueues()
        monkeypatch.setattr(queues, "busy_workers", lambda: {"with-a-job"})
        with context.database.writing() as db:
            outbox.add(db, outbox.OutboxItem("key", "post", "scout", "room", "text"), "with-a-post")
        watchdog.beat(context, queues)
        with context.database.reading() as db:
            assert set(workers.silences(db)) == {"main", "with-a-job", "with-a-post"}
