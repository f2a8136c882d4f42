"""Chat, `status`, the board and the report say the same thing, and it is true."""

import json
import shlex
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from shiproom.board.export import export
from shiproom.board.report import write_report
from shiproom.githooks.install import hook_script
from shiproom.signing.admin.gate import recover_branch, uninstall
from shiproom.signing.folder import SignerFolder
from shiproom.state import memos
from shiproom.state.database import Database
from shiproom.verify.records import UPGRADE_HOOK, probe_answer
from shiproom.workflow import gate_state, history_cache, history_status, repo_cache
from shiproom.workspace.doctor import examine
from shiproom.workspace.signer import root_keys
from tests.support.postgres import either_database, postgres
from tests.support.programs import require_sandbox
from tests.support.repos import git, push
from tests.support.scripts import sound_hash
from tests.support.workspaces import hashing_module, hashing_service

__all__ = ["either_database", "postgres"]

PASSWORDS = "\n\ndef store(password):\n    return hashlib.md5(password).hexdigest()\n"
READER = (
    "\n\ndef matches(data, stored):\n    # shiproom: legacy-read until {}-01-01\n"
    "    return stored == hashlib.md5(data).hexdigest()\n"
)


def agreed(rig):
    """The counts that are not zero, once all four have given the same. Leaves the pages in `rig.said`."""
    folder = rig.folder / f"look-{len(list(rig.folder.glob('look-*')))}"
    chat, status = rig.say("lead", "@scout status"), rig.status()
    with closing(Database.open_read_only(rig.workspace)) as database:
        board = export(rig.workspace, database, folder / "board", lambda *_: None)
        write_report(rig.workspace, database, folder / "report", lambda *_: None)
    rig.report = json.loads((folder / "report/report.json").read_text())
    assert status["counts"] == board.counts == rig.report["counts"]
    assert [repo["gate"] for repo in status["repos"]] == [repo["gate"] for repo in rig.report["repos"]]
    counts = {name: number for name, number in board.counts.items() if number}
    assert ", ".join(f"{number} {name}" for name, number in counts.items()) in chat
    pages = (folder / "board/index.html", folder / "report/summary.html")
    rig.said = [chat, json.dumps(status), *(page.read_text() for page in pages)]
    return counts


def lose_database(rig):
    rig.stop()
    rig.database.close()
    for file in rig.workspace.root.glob("shiproom.db*"):
        file.unlink()
    rig.database = Database.open(rig.workspace)
    del rig.conversation
    rig.start()


def bypass(bare, files):
    git(bare, "update-ref", "refs/heads/main", push(bare, files, "hotfix"))


def recover(rig):
    home = SignerFolder(rig.workspace.signer_dir)
    recover_branch(home, "shop", root_keys(home), "a hotfix")


def ship_branch(rig, files, words, finding):
    push(rig.remotes["shop"], files, "mine")
    rig.say("engineer", f"@migrator submit mine {words}")
    assert f"Shipped {finding}" in rig.say("lead", f"@shipper ship {finding}")


@pytest.fixture
def rig(local):
    require_sandbox()
    made = local()
    made.add_repo("shop", hashing_service("tag"), test="true")
    made.say("lead", "@scout scan")
    return made


def test_a_change_is_no_fix_and_a_migration_is_no_untouched_code_even_after_a_lost_database(rig):
    ship_branch(rig, {"NOTES": "x"}, "", "F2")
    reader = READER.format(rig.service.context.now().year + 2)
    ship_branch(rig, {"app/tag.py": sound_hash("tag") + reader}, "for F1", "F1")
    for lost in (False, True):
        if lost:
            lose_database(rig)
            assert rig.finding("F1")["outcome"] == "unconfirmed", "only a scan shows what the ship kept"
            rig.say("lead", "@scout scan")
        assert agreed(rig) == {"migrated": 1}
        assert rig.report["changes"] == rig.status()["changes"] == {"open": 0, "shipped": 1, "dropped": 0}
        assert "1 finding: 1 migrated. Ordinary changes: 1 shipped." in rig.said[0]
        assert all("new data protected by SHA-256" in text for text in rig.said[:3])
        assert ">SHA-256<" in rig.said[3]
        assert rig.finding("F1")["protected_by"] == ["SHA-256"]
        why = rig.say("lead", "@scout why F1")
        assert "It landed as" in why and "Rank" not in why, why
        assert rig.finding("F1")["priority"] == (None if lost else "broken-today")


def test_a_fix_is_unconfirmed_after_a_bypass_until_it_is_scanned_again(rig):
    rig.ship("F1")
    rig.say("engineer", "@scout open the salt is fixed")
    ship_branch(rig, {"app/salt.py": "SALT = None\n"}, "for F2", "F2")
    bypass(rig.remotes["shop"], {"app/tag.py": hashing_module("tag"), "app/salt.py": "SALT = 1\n"})
    assert "2 unconfirmed" in rig.say("lead", "@scout status")
    recover(rig)
    assert (agreed(rig), rig.report["status"]) == ({"unconfirmed": 2}, "error")
    assert "commits bypassed the gate" in rig.say("lead", "@scout why F1")
    said = rig.say("lead", "@scout scan")
    assert "**F1** is open again: it is back" in said and "**F2** is open again: commits that" in said
    assert (agreed(rig), rig.report["status"]) == ({"to do": 2}, "passed")


def test_every_outlet_gives_the_gates_present_state(rig):
    hook = rig.remotes["shop"] / "hooks/pre-receive"
    assert rig.status()["repos"][0]["gate"] == "enforced"
    hook.chmod(0o644)
    agreed(rig)
    assert rig.report["repos"][0]["gate"] == "audited"
    assert all("No hook enforces the gate" in text for text in rig.said)
    hook.chmod(0o755)
    script = hook.read_text()
    hook.write_text(script.replace(sys.executable, "/removed/bin/python"))
    agreed(rig)
    assert all("hook is broken" in text and "not stopped" not in text for text in rig.said)
    hook.write_text(script)
    assert rig.status()["repos"][0]["gate"] == "enforced"

    uninstall(SignerFolder(rig.workspace.signer_dir), "shop")
    rig.configure("repos.shop", gate="none")
    agreed(rig)
    assert all("The gate was uninstalled" in text for text in rig.said)
    push(rig.remotes["shop"], {"app/b.py": hashing_module("b")})
    assert "1 new finding" in rig.say("lead", "@scout scan")


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_tag_that_poses_as_the_branch_fails_the_history_everywhere(local, monkeypatch, elsewhere):
    rig = local()
    bare = rig.add_repo("shop", hashing_service("tag"))
    if elsewhere:
        for module in (gate_state, history_cache, history_status, repo_cache):
            monkeypatch.setattr(module, "bare_folder", lambda url: None)
        monkeypatch.setattr(repo_cache, "time", SimpleNamespace(time=lambda: minute * 60))
    minute = 0
    assert rig.status()["repos"][0]["history"] == "verified"
    git(bare, "tag", "origin/main", "main^")
    minute = 1
    assert rig.status()["repos"][0]["history"] == "failed"
    with closing(Database.open_read_only(rig.workspace)) as database:
        write_report(rig.workspace, database, rig.folder / "report", lambda *_: None)
    assert "Git could take refs/tags/origin/main" in (rig.folder / "report/summary.html").read_text()
    git(bare, "tag", "-d", "origin/main")
    minute = 2
    assert rig.status()["repos"][0]["history"] == "verified"


def test_a_hook_that_has_lost_its_python_is_no_longer_called_enforced(local, tmp_path):
    rig, python = local(), tmp_path / "python"
    hook = rig.add_repo("shop", hashing_service("tag")) / "hooks/pre-receive"
    python.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    python.chmod(0o755)
    hook.write_text(hook_script(rig.workspace.load().repos["shop"].pin, "main", str(python)))
    assert rig.status()["repos"][0]["gate"] == "enforced"
    python.unlink()
    assert rig.status()["repos"][0]["gate"] == "audited"


def test_doctor_names_a_hook_that_is_too_old(local):
    rig = local()
    hook = rig.add_repo("shop", hashing_service("tag")) / "hooks/pre-receive"
    answer = probe_answer(rig.workspace.load().repos["shop"].pin, "refs/heads/main")
    hook.write_text(f"#!/bin/sh\necho '{answer}'\nexit 1\n")
    assert UPGRADE_HOOK in [check.detail for check in examine(rig.workspace) if not check.ok]


def test_a_repository_elsewhere_is_asked_again_after_a_minute_or_by_doctor(local, monkeypatch):
    rig = local()
    hook = rig.add_repo("shop", hashing_service("tag")) / "hooks/pre-receive"
    now = [0]
    monkeypatch.setattr(repo_cache, "local_path", lambda url: None)
    monkeypatch.setattr(repo_cache, "time", SimpleNamespace(time=lambda: now[0]))

    def state():
        return tuple(rig.status()["repos"][0][name] for name in ("gate", "history"))

    assert state() == ("enforced", "verified")
    hook.chmod(0o644)
    push(rig.remotes["shop"], {"NOTES": "x"})
    assert state() == ("enforced", "verified")
    assert not next(check for check in examine(rig.workspace) if check.name == "gate shop").ok
    assert state() == ("audited", "verified")
    now[0] += 60
    assert state() == ("audited", "failed")


def test_a_dismissal_covers_the_uses_that_the_lead_saw(either_database, local):
    rig = local()
    bare = rig.add_repo("shop", hashing_service("key"), gate=False)
    rig.say("lead", "@scout scan")
    rig.say("lead", "@shipper dismiss F1: a cache key")
    push(bare, {"app/key.py": None, "lib/key.py": "\n\n" + hashing_module("key")})
    assert "open again" not in rig.say("lead", "@scout scan")
    push(bare, {"lib/key.py": hashing_module("key") + PASSWORDS})
    assert "its dismissal does not cover the new use at lib/key.py:9" in rig.say("lead", "@scout scan")
    assert rig.finding("F1")["outcome"] == "to do"
    rig.say("lead", "@shipper dismiss F1: both are fine")
    assert "open again" not in rig.say("lead", "@scout scan")
    push(bare, {"login.py": "from lib.key import key\n\nkey(input())\n"})
    assert "the new use at login.py:3" in rig.say("lead", "@scout scan")


def test_a_use_that_an_earlier_release_let_into_a_dismissal_comes_open(local, monkeypatch):
    rig = local()
    bare = rig.add_repo("shop", hashing_service("key"), gate=False)
    rig.say("lead", "@scout scan")
    rig.say("lead", "@shipper dismiss F1: a cache key")
    push(bare, {"app/key.py": hashing_module("key") + PASSWORDS})
    with monkeypatch.context() as earlier:
        earlier.setattr("shiproom.roles.scout.decisions.uncovered", lambda *_: ())
        earlier.setattr("shiproom.roles.scout.decisions.unsettled", lambda *_: ())
        rig.say("lead", "@scout scan")
    with rig.database.reading() as db:
        assert (rig.state("F1"), memos.SEEN_USES.every(db)) == ("dismissed", {})
    assert "does not cover the new use at app/key.py:9" in rig.say("lead", "@scout scan")


def test_a_risk_covers_the_uses_that_the_lead_saw_even_after_a_lost_database(rig):
    rig.say("lead", "@shipper accept risk F1: a cache key")
    bypass(rig.remotes["shop"], {"app/tag.py": hashing_module("tag") + PASSWORDS})
    recover(rig)
    for lost in (False, True):
        if lost:
            lose_database(rig)
        said = rig.say("lead", "@scout scan")
        assert "its accepted risk does not cover the new use at app/tag.py:9" in said
        assert "`@scout start F1`" in said
    assert agreed(rig) == {"to do": 1} and all("app/tag.py:9" in rig.said[at] for at in (1, 3))
    rig.say("lead", "@shipper accept risk F1: both go in May")
    assert rig.finding("F1")["outcome"] == "accepted"
