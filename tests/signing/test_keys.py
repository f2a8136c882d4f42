"""Trust over time, through `shiproom keys`."""

import stat
from contextlib import nullcontext
from dataclasses import replace

import pytest

from shiproom.chat.model import Person
from shiproom.errors import ShiproomError
from shiproom.signing.admin.root_key import outdated
from shiproom.signing.keys import KeyPair
from shiproom.verify.records import Account
from shiproom.workspace import signer
from tests.support.trust import SETUP, Service, command, git, refusal, write_workspace


@pytest.fixture
def keys(service, monkeypatch):
    write_workspace(service)
    monkeypatch.setattr(signer, "chat_reader", lambda *_: nullcontext(service.rooms))
    return lambda *words: command("-C", service.folder, "keys", *words)


def test_daily_work_needs_no_root_key_and_a_change_does(service, keys):
    offline = (service.folder / "root.pem").rename(service.folder / "offline.pem")
    service.ship()
    before = keys("list")
    code, words = keys("rotate", "ship")
    assert code == 2 and "--root-key" in words and keys("list") == before
    assert keys("rotate", "ship", "--root-key", offline)[0] == 0
    service.ship("F2")
    assert len(service.judge().history.ships) == 2
    assert [stat.S_IMODE(file.stat().st_mode) for file in service.home.keys.path.iterdir()] == [0o600] * 3


def test_a_revoked_reviewers_approval_no_longer_ships(service, keys):
    order = service.order(service.approve(reviewer="backup"))
    assert keys("revoke", "backup")[0] == 0
    assert refusal(service.signer.check_ship, order) == "approval-stale"
    assert refusal(lambda: service.request(reviewer="backup")) == "unknown-reviewer"
    assert keys("revoke", "reviewer")[0] == 0
    service.rooms.people["third-id"] = Person("third-id", "third", is_bot=True)
    assert keys("add", "third")[0] == 0
    service.signer.ship(service.order(service.approve("F2", reviewer="third"), "F2"), service.tested("F2"))
    assert len(service.judge().history.policy_changes) == 3


def test_a_root_rotation_that_missed_a_repository_is_finished_later(service, keys):
    away = service.bare.rename(service.folder / "away")
    code, words = keys("rotate", "root", "--to", service.folder / "new.pem")
    assert code == 2 and "keys publish" in words
    away.rename(service.bare)
    assert keys("publish", "--root-key", service.folder / "root.pem")[0] == 0
    (service.folder / "root.pem").unlink()
    assert keys("rotate", "reviewer")[0] == 0
    assert service.judge().status == "passed"


def test_a_change_of_lead_ends_the_old_leads_orders_and_delegation(service, keys):
    service.ship()
    service.signer.delegate("pay", service.rooms.say("lead", "@shipper delegate to @deputy until 2027-02-01"))
    assert "not an active person" in keys("lead", "shipper")[1]
    assert keys("lead", "@Engineer")[0] == 0
    card = service.approve("F2")
    for name in ("lead", "deputy"):
        assert refusal(service.signer.check_ship, service.order(card, "F2", name)) == "not-lead"
    service.signer.ship(service.order(card, "F2", "engineer"), service.tested("F2"))
    assert [ship.record.order.by.name for ship in service.judge().history.ships] == ["lead", "engineer"]


def test_a_lead_who_returns_does_not_revive_a_delegation_that_the_repository_lacks(service, keys):
    order = service.rooms.say("lead", "@shipper delegate to @deputy until 2027-02-01")
    with pytest.raises(ShiproomError):
        service.signer.delegate("not-gated-yet", order)
    assert keys("lead", "engineer")[0] == keys("lead", "lead")[0] == 0
    card = service.approve("F2")
    assert refusal(service.signer.check_ship, service.order(card, "F2", "deputy")) == "not-lead"


def test_a_local_trial_moves_to_a_server_with_new_keys(tmp_path):
    service = Service.create(tmp_path, setup=replace(SETUP, chat="local"))
    trial_root = (tmp_path / "root.pem").rename(service.home.trial_root_file)
    workspace, trial_keys = write_workspace(service), set(service.home.keys.path.iterdir())
    service.rooms.origin = "local"
    signer.install_gate(workspace, "pay")
    service.ship()
    service.rooms.origin = SETUP.chat
    signer.create_signer(
        workspace, replace(SETUP, lead=Account("deputy-id", "deputy")), root=tmp_path / "new.pem"
    )
    assert refusal(service.ship, "F2", None, "deputy") == "wrong-chat"
    assert command("-C", tmp_path, "keys", "publish")[0] == 0
    service.ship("F3", by="deputy")
    assert [ship["order_authenticated"] for ship in service.judge().to_json()["shipped"]] == [False, True]
    assert not any(file.exists() for file in (trial_root, *trial_keys))


def test_a_key_file_survives_an_editor_and_a_damaged_one_is_named(tmp_path):
    pair, file = KeyPair.generate("root", "root", "ML-DSA-65"), tmp_path / "root.pem"
    pair.write(file)
    text = file.read_text()
    file.write_bytes(("\ufeffkept offline\n" + text.replace("\n", " \n  ")).replace("\n", "\r\n").encode())
    assert KeyPair.read("root", "root", file).identity == pair.identity
    file.write_text(text[:-40])
    with pytest.raises(ShiproomError, match="not a key file"):
        KeyPair.read("root", "root", file)


def test_the_root_keys_first_place_may_be_out_of_reach(service, keys):
    # Root may look anywhere, so a name that is too long stands in for another user's folder.
    settings = service.home.settings()
    service.home.save(replace(settings, root_file=str(service.folder / ("x" * 300))))
    code, words = keys("rotate", "ship")
    assert code == 2 and "--root-key" in words
    assert keys("rotate", "ship", "--root-key", service.folder / "root.pem")[0] == 0
    assert len(service.judge().history.policy_changes) == 1


def test_a_workspace_whose_signer_has_moved_says_where_to_run_it(service, keys):
    service.home.path.rename(service.folder / "moved")
    with (service.folder / "shiproom.toml").open("a") as file:
        file.write('\n[signer]\nsocket = "signer.sock"\n')
    code, words = keys("list")
    assert code == 2 and "As its user" in words


def test_a_recovery_after_a_rewind_keeps_the_current_keys_lead_and_mode(service, keys):
    service.install(mode="scoped")
    old_tip, old_policy = service.main, service.judge().history.policy
    assert keys("revoke", "ship")[0] == keys("lead", "engineer")[0] == 0
    service.install(mode="strict", protect=("lib",))
    current = service.judge().history.policy
    git(service.bare, "update-ref", "refs/heads/main", old_tip)
    assert "trusts a ship key that is not the signer's" in outdated(service.home.settings(), old_policy)
    assert command("-C", service.folder, "gate", "recover", "pay", "--reason", "restored")[0] == 0
    assert service.judge().history.policy == current != old_policy
    service.ship(by="engineer")
    assert service.judge().status == "passed"


def test_a_recovery_that_lacks_a_root_key_pushes_nothing(service, keys):
    old_tip = service.main
    assert keys("rotate", "root", "--to", service.folder / "new.pem")[0] == 0
    git(service.bare, "update-ref", "refs/heads/main", old_tip)
    offline = (service.folder / "new.pem").rename(service.folder / "offline.pem")
    recover = ("-C", service.folder, "gate", "recover", "pay", "--reason", "restored")
    recover += ("--root-key", service.folder / "root.pem")
    assert "needs the root key" in command(*recover)[1] and service.main == old_tip
    assert command(*recover, "--root-key", offline)[0] == 0
    assert service.judge().history.policy.identities == service.home.settings().identities


def test_settings_from_an_old_backup_bring_back_no_key_and_no_lead(service, keys):
    backup = service.home.settings()
    assert keys("revoke", "ship")[0] == keys("lead", "engineer")[0] == 0
    service.home.save(backup)
    before = service.main
    assert "has retired: ship" in keys("publish")[1]
    with pytest.raises(ShiproomError, match="has retired"):
        service.install()
    assert "handed the lead's role" in keys("rotate", "ship")[1] and service.main == before
    assert keys("lead", "lead")[0] == 0


def test_setting_up_again_brings_back_no_revoked_reviewer_and_changes_no_lead(service, keys):
    assert keys("revoke", "backup")[0] == 0
    settings = service.home.settings()
    assert service.home.create(SETUP, None, service.folder / "root.pem") == settings
    with pytest.raises(ShiproomError, match="keys lead"):
        service.home.create(
            replace(SETUP, lead=Account("other-id", "lead")), None, service.folder / "root.pem"
        )


def test_every_key_can_move_to_the_larger_parameter_set(service, keys):
    service.ship()
    assert keys("algorithm", "ml-dsa-87", "--to", service.folder / "new.pem")[0] == 0
    service.ship("F2")
    verdict = service.judge()
    assert (verdict.status, len(list(service.home.keys.path.iterdir()))) == ("passed", 3)
    assert {key.algorithm for key in verdict.history.policy.identities} == {"ML-DSA-87"}


def test_init_run_again_refuses_what_it_cannot_change_and_says_how(tmp_path):
    init = ("init", tmp_path / "pq", "--lead", "lead")
    assert command(*init)[0] == command(*init, "--algorithm", "ML-DSA-65")[0] == 0
    code, words = command(*init, "--algorithm", "ML-DSA-87", "--param", "provider=gemini")
    assert code == 2 and "shiproom keys algorithm ML-DSA-87" in words
    assert "gemini" not in (tmp_path / "pq" / "shiproom.toml").read_text()
    assert "keys rotate root" in command(*init, "--root-key", tmp_path / "other.pem")[1]
    assert (
        command("-C", tmp_path / "pq", "keys", "algorithm", "ML-DSA-87", "--to", tmp_path / "87.pem")[0] == 0
    )
    assert command(*init)[0] == 0
    assert "keys algorithm ML-DSA-65" in command(*init, "--algorithm", "ML-DSA-65")[1]


def test_init_run_again_makes_no_second_signer(tmp_path):
    init, folder = ("init", tmp_path / "pq", "--lead", "lead"), tmp_path / "pq" / "signer"
    command(*init)
    folder.rename(tmp_path / "moved")
    with (tmp_path / "pq" / "shiproom.toml").open("a") as file:
        file.write('\n[signer]\nsocket = "signer.sock"\n')
    assert command(*init)[0] == 0 and not folder.exists()
    assert "runs elsewhere" in command(*init, "--algorithm", "ML-DSA-87")[1]
