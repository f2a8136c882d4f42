"""Whole workspaces with their keys in a store, through the commands."""

import json
import shutil
import zipfile
from contextlib import nullcontext
from pathlib import Path
from threading import Thread

import pytest

from shiproom.config import Workspace
from shiproom.errors import Unavailable
from shiproom.githooks.judge import judge
from shiproom.sandbox.mounts import host_mounts
from shiproom.signing.folder import SignerFolder, private_paths
from shiproom.signing.ledger import Ledger, OrderUse
from shiproom.signing.remote import client
from shiproom.signing.remote.server import SignerServer
from shiproom.signing.stores.uri import parse_store
from shiproom.workspace import signer
from tests.support.tokens import secrets_in
from tests.support.trust import SETUP, Service, command, git, make_repository, write_workspace


def service_in(folder, uri):
    service, store = Service(folder, *make_repository(folder)), parse_store(uri)
    service.home.create(SETUP, None, store, store)
    service.roots = signer.root_keys(service.home)
    service.install()
    return service


def keys_of(service, *words, code=0):
    result = command("keys", *words, "--signer-dir", service.home.path)
    assert result[0] == code, result[1]
    return result[1]


def test_a_workspace_moves_from_files_to_a_token_and_keeps_its_pin_and_ships(tokens, tmp_path):
    service = Service(tmp_path / "pq", *make_repository(tmp_path / "git"))
    service.home.create(SETUP, None, service.home.trial_root_file)
    pin = signer.install_gate(write_workspace(service), "pay").pin
    service.ship()
    assert json.loads(service.home.settings_file.read_text()).keys().isdisjoint({"key_store"})
    assert len(secrets_in(service.folder)) == 4 and service.home.settings().format == 1

    uri, away = tokens.add("daily"), service.bare.rename(tmp_path / "away")
    assert "keep the old root key" in keys_of(service, "move", "--to", uri, code=2)
    away.rename(service.bare)
    service.ship("F2")
    keys_of(service, "publish")
    service.ship("F3")

    git(tmp_path, "clone", "-q", service.bare, "fresh")
    verdict = judge(tmp_path / "fresh", pin)
    assert (verdict.status, len(verdict.history.ships)) == ("passed", 3)
    assert not secrets_in(service.folder) and service.home.settings().format == 2
    assert keys_of(service, "list").count("in the token daily") == 4

    # A new URI for the same token replaces no key.
    moved = tokens.pin_file("daily").rename(tmp_path / "moved.pin")
    keys_of(service, "move", "--to", f"{uri.partition('&')[0]}&pin-source={moved}")
    assert service.main == verdict.history.head and service.home.check_keys()


@pytest.mark.parametrize("written_to", ["root.pem", "pq/signer/root.pem"])
def test_a_move_leaves_an_offline_root_key_which_can_then_replace_a_lost_store(kms, tmp_path, written_to):
    home = SignerFolder(tmp_path / "pq" / "signer")
    root = home.create(SETUP, None, tmp_path / written_to).root
    offline = (tmp_path / written_to).rename(tmp_path / "offline.pem")
    move = ("keys", "move", "--to", kms.uri, "--root-key", offline, "--signer-dir", home.path)
    assert "The root key stays where it is" in command(*move)[1]
    assert home.settings().root == root and len(kms.enabled()) == 6

    kms.keys.clear()
    # The new keys work at once. Only a person can tell a lost store from another account.
    code, said = command(*move)
    assert code == 2 and "in AWS KMS in eu-west-1. Replaced keys are still" in home.check_keys()
    for file in said.partition("first delete: ")[2].split():
        Path(file).unlink()
    assert command("keys", "publish", "--root-key", offline, "--signer-dir", home.path)[0] == 0
    assert command(*move, "--root-to", kms.uri)[0] == 0
    assert home.settings().root != root and len(kms.enabled()) == 8


def test_every_change_of_keys_works_in_a_token_and_the_root_can_be_out_of_reach(
    tokens, tmp_path, monkeypatch
):
    daily, safe = tokens.add("daily"), tokens.add("safe")
    service = service_in(tmp_path / "pq", daily)
    monkeypatch.setattr(signer, "chat_reader", lambda *_: nullcontext(service.rooms))
    assert "whatever can sign a ship can use it too" in keys_of(service, "list")
    keys_of(service, "revoke", "backup")
    keys_of(service, "add", "backup")
    keys_of(service, "rotate", "root", "--to", safe)
    keys_of(service, "algorithm", "ML-DSA-87")
    # The roots that were replaced stay.
    names = ("backup", "reviewer", "root", "ship")
    assert tokens.private_keys("daily") == sorted(f"shiproom ws {name}" for name in names * 2)
    assert tokens.private_keys("safe") == ["shiproom ws root"] * 4

    offline = tokens.pin_file("safe").rename(tmp_path / "offline.pin")
    service.ship()
    before = keys_of(service, "list")
    assert service.home.check_keys() and "no PIN to read" in keys_of(service, "rotate", "ship", code=2)
    assert keys_of(service, "list") == before
    # The URI alone finds the root, as after the loss of the signer's folder.
    service.home.keys.reference_file(service.home.settings().root).unlink()
    keys_of(service, "rotate", "ship", "--root-key", f"{safe.partition('&')[0]}&pin-source={offline}")
    assert service.judge().status == "passed"


def test_a_store_that_fails_in_the_middle_of_a_ship_moves_nothing_and_loses_nothing(kms, tmp_path):
    service = service_in(tmp_path, kms.uri)
    order, tested, before = service.order(service.approve()), service.tested(), service.main
    for kms.faults in ({"Sign": "wrong"}, {"GenerateMac": "wrong"}, {"GenerateMac": "DisabledException"}):
        with pytest.raises(Unavailable):
            service.signer.ship(order, tested)
    assert service.main == before and Ledger(service.home.ledger_file).get(OrderUse, order.post) is None
    kms.faults = {}
    assert service.signer.ship(order, tested).commit == service.main
    assert "cannot hold the Ed25519 half" in keys_of(service, "list")
    assert not secrets_in(service.home.path)

    # A key that the store will not destroy still leaves the policy.
    kms.faults = {"ScheduleKeyDeletion": "AccessDeniedException"}
    assert "not destroyed yet" in keys_of(service, "revoke", "backup", code=2)
    assert "backup" not in [key.name for key in service.judge().history.policy.identities]
    kms.faults = {}
    keys_of(service, "publish")
    assert len(kms.enabled()) == 6


def test_a_separate_signer_outlives_the_removal_of_its_token(tokens, tmp_path):
    service = service_in(tmp_path / "pq", tokens.add("daily"))
    with SignerServer.on_socket(service.signer, tmp_path / "s") as server:
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        service.signer = remote = client.over_socket(tmp_path / "s")
        order, tested, before = service.order(service.approve()), service.tested(), service.main
        with tokens.removed("daily"):
            for call in (lambda: remote.ship(order, tested), service.tested, remote.check_keys):
                with pytest.raises(Unavailable, match="the token daily"):
                    call()
        assert service.main == before and "in the token daily" in remote.check_keys()
        assert remote.ship(order, tested).commit == service.main
        server.shutdown()


def test_a_backup_restores_a_workspace_whose_keys_stay_in_the_token(tokens, tmp_path):
    uri, folder = tokens.add("daily"), tmp_path / "pq"
    init = ("init", folder, "--lead", "lead")
    assert command(*init, "--key-store", uri)[0] == command(*init, "--key-store", uri)[0] == 0
    assert "keys move --to" in command(*init, "--key-store", tokens.add("other"))[1]
    assert command(*init)[0] == 0 and len(tokens.private_keys("daily")) == 6

    data, keys = tmp_path / "data.zip", tmp_path / "keys.zip"
    assert "no signing key and no PIN" in command("-C", folder, "backup", data, "--keys", keys)[1]
    for backup in (data, keys):
        zipfile.ZipFile(backup).extractall(tmp_path / "unpacked")
    assert not secrets_in(tmp_path / "unpacked")
    shutil.rmtree(folder)
    assert command("restore", data, folder, "--keys", keys)[0] == 0
    assert "in the token daily" in SignerFolder(folder / "signer").check_keys()
    tokens.pin_file("daily").write_text("a-wrong-pin")
    code, said = command("-C", folder, "doctor")
    assert code == 1 and "Write the right PIN" in " ".join(said.split())

    mounts = " ".join(host_mounts([tokens.folder], private_paths(Workspace(folder))))
    assert f"--ro-bind /dev/null {tokens.pin_file('daily')}" in mounts
