"""What the gate must let through."""

import subprocess
import sys

import pytest

from shiproom.githooks.checkpoint import FILE_NAME
from shiproom.githooks.judge import judge
from shiproom.verify.changes import RawEntry
from shiproom.verify.records import RISK_FILE, Reopening, Takeover
from tests.support.forgery import DEPUTY, LEAD, MAIN, Forge
from tests.support.trust import git

FIX = {"app.py": "sha256\n"}


def test_one_ship_and_then_several_in_one_push(forge):
    assert len(forge.passes(forge.ship()).ships) == 1
    forge.on(forge.ship({"b": "b"}, "F2"))
    forge.on(forge.risk())
    history = forge.passes(forge.ship({"c": "c"}, "F4"))
    assert [ship.record.finding for ship in history.ships] == ["F1", "F2", "F4"]


def test_a_candidate_based_on_the_adopted_commit_after_main_moved_elsewhere(forge):
    candidate = forge.plain(FIX, (forge.adopted,))
    forge.on(forge.ship({"lib/vault.py": "ml-kem\n"}, "F2"))
    assert len(forge.passes(forge.ship(FIX, candidate=candidate)).ships) == 2


def test_a_revert_and_then_a_new_fix(forge):
    ship = forge.on(forge.ship(FIX))
    revert = forge.on(forge.revert(ship, {"app.py": "sha1\n"}))
    history = forge.passes(forge.ship())
    assert [shipped.reverted_by for shipped in history.ships] == [revert, ""]


def test_a_reopened_finding_ships_again_and_reverts_in_order(forge):
    first = forge.on(forge.ship(FIX))
    second = forge.on(forge.ship_approved(reopens=Reopening(first, "sunset")))
    forge.on(forge.revert(second, FIX))
    assert forge.passes(forge.revert(first, {"app.py": "sha1\n"})).standing_ship("F1") is None


def test_every_kind_of_approved_change(forge):
    files = {
        "added/deep/file": "new\n",
        "lib/old.py": None,
        "lib/renamed.py": "md5\n",
        "app.py": (b"100755", b"sha1\n"),
        "link": (b"120000", b"app.py"),
        "vendor": RawEntry(b"160000", "1" * 40),
        "blob.bin": (b"100644", bytes(range(256)) * 9000),
        b"caf\xe9 \n.txt": "not UTF-8\n",
        "README": None,
        "README/index": "a file became a folder\n",
        ".github/ci.yml": None,
        ".github": "a folder became a file\n",
    }
    forge.passes(forge.ship(files))
    git(forge.bare, "fsck", "--strict")


def test_risks_a_takeover_and_a_deputy(forge):
    forge.on(forge.risk())
    forge.on(forge.risk("## F4\n", {RISK_FILE: "## F3\n## F4\n"}))
    forge.on(forge.ship_approved(reviewer="backup", takeover=Takeover("reviewer", "quota", forge.order())))
    forge.on(forge.delegation())
    history = forge.passes(
        forge.ship({"b": "b"}, "F2", record={"order": forge.order(by=DEPUTY, deputy_of=LEAD)})
    )
    assert (len(history.risks), len(history.ships), history.delegation.deputy) == (2, 2, DEPUTY)


def test_earlier_ships_stay_valid_through_key_and_root_rotation(forge):
    forge.on(forge.ship())
    for name in ("ship", "root", "reviewer"):
        forge.rotate(name)
    history = forge.passes(forge.ship({"b": "b"}, "F2"))
    assert (len(history.ships), len(history.policy_changes)) == (2, 3)


def test_work_goes_on_after_a_recovery_which_stays_on_the_record(forge):
    good = forge.land(forge.ship())
    forge.on(forge.plain({"hotfix": "1"}))
    forge.bypass(forge.plain({"hotfix": "2"}))
    forge.land(forge.recovery(good))
    history = forge.passes(forge.ship({"b": "b"}, "F2"))
    assert [recovery.record.last_good for recovery in history.recoveries] == [good]


def test_work_branches_tags_and_forge_refs(forge):
    one, other = forge.plain(FIX), forge.plain({"b": "b"})
    refs = (
        "refs/heads/work",
        "refs/heads/main-next",
        "refs/tags/v1",
        "refs/pull/1/head",
        "refs/notes/commits",
    )
    for source in (one, other, ""):
        assert forge.push(*(f"{source}:{ref}" for ref in refs)).returncode == 0


def test_scoped_mode_counts_unprotected_edits(scoped):
    scoped.on(scoped.plain({"README": "edited\n", ".github-notes": "x"}))
    scoped.on(scoped.plain({"b": "b"}, (scoped.tip, scoped.plain({"b": "b"}))))
    history = scoped.passes(scoped.ship())
    assert (history.unsigned, len(history.ships)) == (2, 1)


def test_a_push_from_a_shallow_clone(forge):
    forge.land(forge.ship())
    shallow = forge.folder / "shallow.git"
    git(forge.folder, "clone", "-q", "--bare", "--depth=1", f"file://{forge.bare}", shallow)
    ship = forge.ship({"b": "b"}, "F2")
    git(forge.work, "push", "-q", shallow, f"{ship}:{MAIN}")
    assert forge.push("main", source=shallow).returncode == 0
    assert forge.main == ship


def test_a_repository_with_sha256_ids(tmp_path):
    forge = Forge(tmp_path, algorithm="sha256")
    forge.rejects("unsigned-commit", forge.plain(FIX))
    assert len(forge.passes(forge.ship()).ships[0].commit) == 64


@pytest.mark.parametrize("damage", ["missing", "garbage", "folder"])
def test_a_lost_checkpoint_means_a_full_replay(forge, damage):
    order = forge.order()
    forge.land(forge.ship(record={"order": order}))
    forge.land(forge.risk())
    (forge.bare / FILE_NAME).unlink()
    if damage == "garbage":
        (forge.bare / FILE_NAME).write_text("not a database" * 100)
    if damage == "folder":
        (forge.bare / FILE_NAME).mkdir()
    forge.rejects("order-used", forge.ship({"b": "b"}, "F2", record={"order": order}))
    forge.passes(forge.ship({"b": "b"}, "F2"))


def test_a_checkpoint_from_another_line_is_not_used(forge):
    forge.land(forge.ship())
    forge.land(forge.risk())
    forge.bypass(forge.genesis)
    forge.passes(forge.ship())


def test_the_same_verdict_from_a_clone_mirror_or_bundle_under_any_config(forge, monkeypatch):
    forge.on(
        forge.ship({"lib/old.py": None, "lib/new.py": "md5\n", ".gitattributes": "* -diff merge=ours\n"})
    )
    forge.land(forge.risk())
    expected = judge(forge.bare, forge.pin).to_json()
    folder = forge.folder
    git(folder, "clone", "-q", forge.bare, "clone")
    git(folder, "clone", "-q", "--mirror", "--no-local", forge.bare, "mirror.git")
    git(forge.bare, "bundle", "create", folder / "main.bundle", "main")
    git(folder / "clone", "checkout", "-qb", "elsewhere", forge.first)
    git(folder / "mirror.git", "gc", "-q", "--aggressive", "--prune=now")
    settings = (
        "[merge]\ndefault = ours\n[diff]\nrenames = copies\nexternal = false\n[core]\nautocrlf = true\n"
    )
    (folder / ".gitconfig").write_text(settings)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("GIT_DIR", str(forge.work))
    assert expected["status"] == "passed"
    for name in ("clone", "mirror.git", "main.bundle"):
        assert judge(folder / name, forge.pin).to_json() == expected


def test_the_hook_imports_nothing_heavy():
    script = "import sys, shiproom.githooks.hook; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.run(
        [sys.executable, "-I", "-c", script], capture_output=True, text=True
    ).stdout.split()
    assert "cryptography" in loaded
    assert not {"pydantic", "git", "typer", "sqlalchemy", "markdown_it"} & set(loaded)
