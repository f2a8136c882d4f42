"""The signer in another process, under another user, or on another machine."""

import json
import os
import pwd
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Thread

import pytest

from shiproom.errors import ShiproomError, Unavailable
from shiproom.signing.folder import AgentAccount, Setup
from shiproom.signing.protocol import OrderRef
from shiproom.signing.remote import client
from shiproom.signing.remote.server import SignerServer
from shiproom.verify import codec
from shiproom.verify.records import Account
from shiproom.workspace.signer import create_signer, install_gate, open_signing
from tests.support.people import any_team
from tests.support.trust import Service, issue_certificates, make_repository, refusal, write_workspace


@contextmanager
def serving(server):
    with server:
        thread = Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


@pytest.fixture
def open_folder():
    """A short path, which a socket needs, and one that another user can enter."""
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


def test_results_and_errors_cross_the_socket_unchanged(service, open_folder):
    path, direct = open_folder / "socket", service.signer
    with serving(SignerServer.on_socket(direct, path)):
        with pytest.raises(ShiproomError, match="already listens"):
            SignerServer.on_socket(direct, path)
        service.signer = remote = client.over_socket(path)
        card = service.card(remote.approve(service.branch_request()))
        assert len(remote.ship(service.order(card), service.tested()).approval.commits) == 2
        remote.accept_risk(service.order("", "F3", text="@shipper accept risk F3: é"), title="TLS")
        assert remote.history("pay") == direct.history("pay")
        assert (remote.paused(), remote.gate("pay").state) == (None, "enforced")
        assert refusal(remote.prepare_ship, "pay", "F2") == "not-approved"
        service.rooms.down = True
        with pytest.raises(Unavailable, match="chat server is down"):
            remote.pause("post")
        for request in (b"nonsense", b"[]", codec.dump({"version": 1, "verb": "_key", "arguments": []})):
            with socket.socket(socket.AF_UNIX) as connection:
                connection.connect(str(path))
                connection.sendall(request + b"\n")
                assert b"cannot read the request" in connection.recv(1000)
    with pytest.raises(Unavailable, match="did not answer"):
        remote.paused()


def test_one_signer_serves_two_workers_over_mutual_tls_and_nobody_else(service):
    own, *workers = issue_certificates(service.folder / "tls", "signer", "one", "two")
    (stranger,) = issue_certificates(service.folder / "other", "stranger")
    with serving(SignerServer.on_tls(service.signer, "127.0.0.1:0", own)) as server:
        address = f"127.0.0.1:{server.server_address[1]}"
        one, two = (client.over_tls(address, credentials) for credentials in workers)
        service.signer = one
        order, tested = service.order(service.approve()), service.tested()
        for credentials in (
            replace(stranger, ca_file=own.ca_file),
            replace(workers[0], ca_file=stranger.ca_file),
        ):
            with pytest.raises(Unavailable):
                client.over_tls(address, credentials).ship(order, tested)
        assert service.judge().history.ships == ()
        assert two.ship(order, tested) == one.ship(order, tested)
    assert len(service.judge().history.ships) == 1


def test_a_mattermost_workspace_spawns_a_signer_that_reads_the_server(tmp_path, monkeypatch):
    service, started = Service(tmp_path, *make_repository(tmp_path)), []
    popen = subprocess.Popen
    monkeypatch.setattr(
        client.subprocess, "Popen", lambda *a, **k: started.append(popen(*a, **k)) or started[-1]
    )
    with any_team() as team:
        lead, reviewer, shipper = team.person("lead"), team.bot("reviewer"), team.bot("shipper")
        room = shipper.create_room(team.prefix + "intake", lead.id, reviewer.id)
        agents = (
            AgentAccount("reviewer", "reviewer", reviewer.id, reviewer.name),
            AgentAccount("shipper", "shipper", shipper.id, shipper.name),
        )
        workspace = write_workspace(service)
        with workspace.editing() as document:
            document["mattermost"] = {"url": team.url, "team": team.name, "team_id": team.id}
        create_signer(
            workspace,
            Setup("ws", team.url, Account(lead.id, lead.name), room, agents),
            chat_token=shipper.token,
        )
        install_gate(workspace, "pay")
        with open_signing(workspace, None) as service.signer:
            card = reviewer.say(room, service.signer.approve(service.request()).card_line)
            tested, text = service.tested(), f"@{shipper.name} ship F1"
            hooked = lead.say_by_webhook(room, text)
            assert (
                refusal(service.signer.ship, OrderRef("pay", "F1", hooked["id"], card["id"]), tested)
                == "order-not-human"
            )
            (first,) = (process for process in started if "--attached" in process.args)
            first.kill()
            first.wait()
            shipped = service.signer.ship(
                OrderRef("pay", "F1", lead.say(room, text)["id"], card["id"]), tested
            )
    assert shipped.commit == service.main
    assert [process.poll() for process in started if "--attached" in process.args] == [-9, 0]


# Imports come first, because the other user may be unable to read this Python.
AS_THE_BOT = """
import json, os, sqlite3, sys
from pathlib import Path
from shiproom.errors import Refused
from shiproom.signing.protocol import OrderRef
from shiproom.signing.remote import client
from shiproom.verify import codec
from shiproom.verify.records import Tested

job = json.load(sys.stdin)
os.setgroups([]); os.setgid(job["gid"]); os.setuid(job["uid"])
Path(job["workspace"], "shiproom.toml").write_text('lead = "engineer"\\nlead_id = "engineer-id"\\n')
with sqlite3.connect(Path(job["workspace"], "shiproom.db")) as database:
    database.execute("CREATE TABLE local_posts (id, author_id, text)")
    database.execute("INSERT INTO local_posts VALUES ('invented', 'lead-id', '@shipper ship F1')")
answers = [path for path in job["secrets"] if os.access(path, os.R_OK)]
answers += [path for path in job["guarded"] if os.access(path, os.W_OK)]
signer = client.over_socket(job["socket"])
for order in job["orders"]:
    try:
        signer.ship(codec.build(OrderRef, order), codec.build(Tested, job["tested"]))
        answers.append("shipped")
    except Refused as refusal:
        answers.append(refusal.code)
print(json.dumps(answers))
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as a second user")
def test_the_bots_user_reads_no_key_and_ships_nothing_without_a_real_order(open_folder):
    service, bot = Service.create(open_folder), pwd.getpwnam("nobody")
    service.install()
    for_another_commit = service.order(service.approve())
    approved = service.signer.approve(service.request())
    card, words = service.card(approved), f"@shipper ship F1 {approved.candidate}"
    attempts = {
        "order-missing": OrderRef("pay", "F1", "invented", card),
        "not-lead": service.order(card, by="engineer", text=words),
        "order-not-human": service.order(card, by="shipper", text=words),
        "bad-card": for_another_commit,
        "order-too-early": replace(for_another_commit, card=card),
        "shipped": service.order(card, text=words),
    }
    workspace, path = open_folder / "workspace", open_folder / "socket"
    workspace.mkdir()
    os.chown(workspace, bot.pw_uid, bot.pw_gid)
    secrets = [open_folder / "root.pem", *service.home.path.rglob("*.pem"), service.home.ledger_file]
    job = {
        "uid": bot.pw_uid,
        "gid": bot.pw_gid,
        "workspace": str(workspace),
        "socket": str(path),
        "secrets": list(map(str, secrets)),
        "guarded": list(map(str, (service.home.path, service.home.settings_file, service.bare / "hooks"))),
        "orders": list(attempts.values()),
        "tested": service.tested(),
    }
    with serving(SignerServer.on_socket(service.signer, path)):
        os.chown(path, -1, bot.pw_gid)
        result = subprocess.run(
            [sys.executable, "-c", AS_THE_BOT], input=codec.dump(job), capture_output=True
        )
    assert len(secrets) == 5 and result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == list(attempts)
    assert [ship.record.order.post for ship in service.judge().history.ships] == [attempts["shipped"].post]
