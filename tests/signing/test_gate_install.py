import json
import os
import shutil
from pathlib import Path

import pytest

from shiproom.errors import ShiproomError
from shiproom.githooks.judge import judge
from shiproom.signing.admin import gate as installer
from shiproom.signing.admin.root_key import RootKeys
from tests.support.trust import (
    Service,
    attempt,
    command,
    commit_files,
    git,
    make_repository,
    refusal,
    write_workspace,
)


@pytest.fixture
def service(tmp_path):
    return Service.create(tmp_path)


def push_to(service, branch, **files):
    service.sync()
    commit_files(service.clone, files or {"edit": branch})
    return attempt(service.clone, "push", "-f", "origin", f"HEAD:refs/heads/{branch}")


def logging_hook(file, log):
    file.parent.mkdir(exist_ok=True)
    file.write_text(
        f"#!/bin/sh\nread old new ref\necho {file.name} $ref >> {log}\n[ $ref != refs/heads/banned ]\n"
    )
    file.chmod(0o755)


def test_installing_on_an_existing_history_twice(service):
    workspace, adopted = write_workspace(service), service.main
    code, words = command("-C", service.folder, "gate", "install", "pay")
    repo, genesis = workspace.load().repos["pay"], service.main
    assert (code, repo.gate) == (0, "enforced") and repo.pin in words
    assert git(service.bare, "rev-parse", "main^") == adopted
    (service.folder / "root.pem").unlink()
    assert command("-C", service.folder, "gate", "install", "pay") == (code, words)
    assert git(service.bare, "for-each-ref", "--format=%(objectname)") == genesis
    assert "[unsigned-commit]" in push_to(service, "main").stderr
    assert json.loads(command("-C", service.folder, "judge", "pay", "--json")[1])["status"] == "passed"


def test_an_installation_cut_off_after_its_push_is_finished(service, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(installer, "_check_ownership", lambda *_: 1 / 0)
        service.install()
    genesis = service.main
    assert (service.install().state, service.main) == ("enforced", genesis)


def test_a_dry_run_changes_nothing(service):
    write_workspace(service)
    assert push_to(service, "main").returncode == 0
    before = service.main
    code, words = command("-C", service.folder, "gate", "install", "pay", "--dry-run")
    assert (
        code == 0
        and "refused  passed   passed   A change" in words
        and "refused  refused  passed   Begin ('.github/ci.yml')" in words
    )
    assert service.main == before and not (service.bare / "hooks").exists()


def test_all_goes_on_past_a_failing_repository(service):
    workspace = write_workspace(service, gone=service.folder / "gone.git", copy=service.clone)
    with workspace.editing() as document:
        document["repos"]["last"] = {
            "url": str(make_repository(service.folder / "b", "trunk")[0]),
            "test": "t",
            "branch": "trunk",
        }
    code, words = command("-C", service.folder, "gate", "install", "--all")
    assert code == 2 and "gone: Cannot reach" in words and "is a working copy" in words
    assert [repo.gate for repo in workspace.load().repos.values()] == ["enforced", "none", "none", "enforced"]


def test_an_existing_hook_keeps_running_and_comes_back(service):
    log, hook = service.folder / "log", service.bare / "hooks" / "pre-receive"
    logging_hook(hook, log)
    original = hook.read_text()
    write_workspace(service)
    service.install()
    service.install()
    assert push_to(service, "work").returncode == 0 and "refs/heads/work" in log.read_text()
    assert push_to(service, "banned").returncode != 0
    assert command("-C", service.folder, "gate", "uninstall", "pay")[0] == 0
    assert hook.read_text() == original
    assert push_to(service, "main").returncode == 0
    assert refusal(service.install) == "history-broken"


@pytest.mark.parametrize("scope", ["--local", "--global"])
def test_a_shared_hooks_folder_is_left_alone_and_still_runs(service, monkeypatch, scope):
    log, shared = service.folder / "log", service.folder / "shared"
    for name in ("pre-receive", "post-receive"):
        logging_hook(shared / name, log)
    monkeypatch.setenv("HOME", str(service.folder))
    git(
        service.bare,
        "config",
        scope,
        "core.hooksPath",
        shared,
        env={"GIT_CONFIG_GLOBAL": str(service.folder / ".gitconfig")},
    )
    settings = (service.bare / "config").read_text()
    assert service.install().state == service.install().state == "enforced"
    assert push_to(service, "work").returncode == 0
    assert log.read_text().endswith("pre-receive refs/heads/work\npost-receive refs/heads/work\n")
    assert len(list(shared.iterdir())) == 2
    installer.uninstall(service.home, "pay")
    assert (service.bare / "config").read_text() == settings


def test_a_hook_that_cannot_be_executed_fails_the_installation(service, monkeypatch):
    monkeypatch.setattr(Path, "chmod", lambda *_: None)
    with pytest.raises(ShiproomError, match="noexec"):
        service.install()
    assert service.signer.gate("pay").state == "audited"


def test_another_workspaces_history_is_taken_over_only_with_its_root(service):
    pin = service.install().pin
    service.ship()
    other = Service(service.folder / "other", service.bare, service.clone, service.rooms)
    other.home.create(service.home.settings().setup, "ML-DSA-87", other.folder / "root.pem")
    with pytest.raises(ShiproomError, match="--trust PIN"):
        other.install()
    with pytest.raises(ShiproomError, match="--root-key"):
        other.install(pin=pin)
    other.roots = RootKeys((*other.roots.files, *service.roots.files))
    assert other.install(pin=pin).pin == pin
    other.ship("F2")
    assert len(judge(service.bare, pin).history.ships) == 2
    assert refusal(service.ship, "F3") == "key-missing"
    assert service.install(new_history=True).pin != pin
    assert service.judge().status == "passed"


def test_a_bypass_stops_the_signer_until_the_root_recovers(service):
    write_workspace(service)
    command("-C", service.folder, "gate", "install", "pay")
    recover = ("-C", service.folder, "gate", "recover", "pay", "--reason", "hotfix in an outage")
    assert "nothing to recover" in command(*recover)[1]
    bad = service.bypass({"hotfix": "x"})
    assert service.signer.history("pay").problem.commit == bad
    assert refusal(service.approve) == "history-broken"
    assert "in your own words" in command(*recover[:-1], "REASON")[1]
    assert command(*recover)[0] == 0
    service.ship()
    code, words = command("-C", service.folder, "judge", "pay")
    assert code == 0 and "RECOVERY" in words and "hotfix in an outage" in words


def test_the_signer_notices_a_rewind_that_a_replay_cannot(service):
    service.install()
    genesis, order, tested = service.main, service.order(service.approve()), service.tested()
    service.signer.ship(order, tested)
    git(service.bare, "update-ref", "refs/heads/main", genesis)
    service.restart()
    assert refusal(service.signer.ship, order, tested) == "history-rewound"
    installer.recover_branch(service.home, "pay", service.roots, "restored from an old backup")
    assert service.signer.history("pay").problem is None


def test_a_ref_that_poses_as_the_branch_stops_the_installation(service):
    git(service.bare, "tag", "origin/main")
    assert push_to(service, "main").returncode == 0
    before = service.main
    with pytest.raises(ShiproomError, match="--delete refs/tags/origin/main"):
        service.install()
    assert service.main == before


def test_a_new_history_does_not_take_its_mode_from_a_strangers(service):
    stranger = Service(service.folder / "other", service.bare, service.clone)
    stranger.home.create(service.home.settings().setup, None, stranger.folder / "root.pem")
    stranger.install(mode="scoped")
    service.install(new_history=True)
    assert service.judge().history.policy.mode == "strict"


def test_the_gate_and_the_judge_work_under_the_defaults_of_git_3(service, monkeypatch):
    wrapper = service.folder / "bin" / "git"
    wrapper.parent.mkdir()
    defaults = f"GIT_DEFAULT_HASH=sha256 exec {shutil.which('git')} -c safe.bareRepository=explicit"
    wrapper.write_text(f'#!/bin/sh\n{defaults} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}:{os.environ['PATH']}")
    assert attempt(service.bare, "rev-parse", "HEAD").returncode != 0
    assert service.install().state == "enforced"
    service.ship()
    assert service.judge().status == "passed"


def test_a_separate_signer_gates_a_list_and_one_bad_row_stops_no_other(service):
    make_repository(service.folder / "second", "trunk")
    listing = service.folder / "services.csv"
    listing.write_text("name,url,branch\npay,service.git,\ngone,gone.git,\ntill,second/service.git,trunk\n")
    code, words = command("gate", "install", "--from", listing, "--signer-dir", service.home.path)
    assert code == 2 and "gone: Cannot reach" in words
    assert {name: service.home.enrolment(name).branch for name in service.home.repositories()} == {
        "pay": "main",
        "till": "trunk",
    }
    assert "Give --signer-dir" in command("gate", "install", "--from", listing)[1]
