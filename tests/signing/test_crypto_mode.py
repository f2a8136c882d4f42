"""Installing crypto mode, and shipping and recovering under it."""

from dataclasses import replace

import pytest

from shiproom.errors import ShiproomError
from shiproom.signing.admin import gate
from shiproom.signing.admin.gate import GateOptions, recover_branch
from shiproom.signing.admin.root_key import outdated
from shiproom.verify.records import Policy, probe_answer
from tests.support.trust import SETUP, Service, attempt, command, commit_files, git, write_workspace

MD5 = "import hashlib\nhashlib.md5(b'')\n"


@pytest.fixture
def service(tmp_path):
    return Service.create(tmp_path)


def push(service, files):
    service.sync()
    commit_files(service.clone, files)
    return attempt(service.clone, "push", "origin", "HEAD:main")


def test_a_ship_lands_although_ordinary_commits_moved_main(service):
    service.install(mode="scoped")
    assert service.install(mode="crypto").state == "enforced"
    order = service.order(service.approve(files={"etag.py": MD5}))
    assert push(service, {".github/ci.yml": "edited\n", "feature.py": "x = 1\n"}).returncode == 0
    assert service.signer.ship(order, service.tested()).commit == service.main
    assert push(service, {"etag.py": f"# A shipped file is free to edit.\n{MD5}"}).returncode == 0
    assert "[unsigned-crypto]" in push(service, {"etag.py": ""}).stderr
    assert service.judge(rescan=True).status == "passed"


def test_entering_crypto_mode_frees_the_ci_files_and_keeps_the_rest():
    released = Policy(SETUP.chat, SETUP.lead, (), "scoped", (".ci", ".gitlab-ci.yml", "Jenkinsfile", "lib"))
    scoped = GateOptions(protect=("*.pem",)).shape(released)
    assert scoped.scan == "nist" and not outdated(None, scoped)
    crypto = GateOptions("crypto", ("/.github",)).shape(scoped)
    assert crypto.protected == ("lib", "/**/*.pem", "/.github")
    assert GateOptions().shape(crypto) == crypto and not outdated(None, crypto)
    assert GateOptions("strict").shape(crypto).scan is None


def test_a_change_that_got_past_the_hook_fails_a_rescan_until_it_is_recovered(service):
    pin = service.install(mode="crypto").pin
    with pytest.raises(ShiproomError, match="nothing to recover"):
        recover_branch(service.home, "pay", service.roots, "a slip")
    service.bypass({"etag.py": MD5})
    service.ship()
    assert command("judge", service.bare, "--trust", pin)[0] == 0
    code, words = command("judge", service.bare, "--trust", pin, "--rescan")
    assert code == 1 and "[unsigned-crypto]" in words
    recover_branch(service.home, "pay", service.roots, "a hotfix")
    code, words = command("judge", service.bare, "--trust", pin, "--rescan")
    assert code == 0 and "before a recovery" in words and "etag.py:2" in words


def test_a_servers_old_hook_is_noticed_before_anything_is_signed(service, monkeypatch):
    pin = service.install().pin
    answer = probe_answer(pin, "refs/heads/main")
    (service.bare / "hooks/pre-receive").write_text(f"#!/bin/sh\necho '{answer}'\nexit 1\n")
    # As on a server, the hook is out of our reach.
    probe = gate.probe
    monkeypatch.setattr(gate, "probe", lambda url: replace(probe(url), local=None))
    before = service.main
    with pytest.raises(ShiproomError, match="hook is too old"):
        service.install(mode="crypto")
    assert (service.main, service.install().state) == (before, "enforced")


def test_a_dry_run_shows_each_mode(service):
    write_workspace(service)
    push(service, {"etag.py": MD5})
    push(service, {".github/ci.yml": "edited\n"})
    code, words = command("-C", service.folder, "gate", "install", "pay", "--dry-run")
    assert code == 0 and "refused  refused  refused  A change (etag.py:2: adds MD5 (broken))" in words
    assert "Of 3, scoped would have let 0 through, and crypto 2." in words
    assert git(service.bare, "log", "-1", "--format=%s") == "A change"
