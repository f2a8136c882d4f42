"""Backups, a lost database, and an upgrade with work in flight."""

import json
import shutil
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

import shiproom as package
from shiproom.config import Workspace
from shiproom.errors import ShiproomError
from shiproom.state.database import Database
from shiproom.worker.health import Health
from shiproom.workspace.backup import restore, save_data, save_keys
from shiproom.workspace.open import open_worker
from tests.support.endurance import assert_shipped_once, pending, said
from tests.support.people import eventually
from tests.support.programs import shiproom

NEXT_FORMAT = """import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", "{revision}"


def upgrade():
    op.add_column("jobs", sa.Column("added", sa.Text))
"""


def move_to(rig, root):
    rig.database.close()
    rig.workspace = Workspace(root)
    rig.database = Database.open(rig.workspace)


@contextmanager
def worker(rig):
    """In this process, which saves a start."""
    with open_worker(rig.workspace, unattended=False) as service:
        yield service
        eventually(lambda: not pending(rig), 120, "the jobs to end")


def test_a_backup_of_sqlite_restores_into_postgresql_with_its_job(asking, hold, postgres, monkeypatch):
    rig = asking()
    rig.say("engineer", "@migrator nothing stores these", "F1")
    hold.arm()
    rig.post("engineer", "@migrator go", "F1")
    hold.caught()
    data, keys, root = (rig.folder / name for name in ("data.zip", "keys.zip", "restored"))
    saved = shiproom("-C", rig.workspace.root, "backup", data, "--keys", keys)
    assert saved.returncode == 0, saved.stderr
    rig.stop()
    secrets = [file.read_bytes() for file in (rig.workspace.signer_dir / "keys").iterdir()]
    with zipfile.ZipFile(data) as archive:
        assert secrets and not any(
            key in archive.read(name) for name in archive.namelist() for key in secrets
        )
    assert {file.stat().st_mode & 0o777 for file in (data, keys)} == {0o600}

    shutil.rmtree(rig.workspace.root)
    monkeypatch.setenv("SHIPROOM_DATABASE_URL", postgres.new_database())
    restored = shiproom("restore", data, root, "--keys", keys)
    assert restored.returncode == 0, restored.stderr
    move_to(rig, root)
    assert "is approved at" in rig.start()
    rig.say("lead", "@shipper ship F1")
    assert assert_shipped_once(rig, "F1").approval.review.constraints[0].text == "nothing stores these"


def test_a_password_in_an_address_is_saved_with_the_keys_alone(local, tmp_path):
    rig, address = local(), "https://lead:decoy%40word@git.example/shop.git"
    setup = "pip install -i https://decoy@pip.example/ git+https://git.example/lib@v1"
    rig.configure("repos.shop", url=address, test="true", setup=setup)
    rig.configure("repos.till", url="ssh://git@git.example/till.git", test="true")
    data, keys = tmp_path / "data.zip", tmp_path / "keys.zip"
    assert save_data(rig.workspace, data) == ["https://git.example/shop.git", "https://pip.example/"]
    save_keys(rig.workspace, keys)
    with zipfile.ZipFile(data) as archive:
        assert not any(b"decoy" in archive.read(name) for name in archive.namelist())

    bare, whole = Workspace(tmp_path / "bare"), Workspace(tmp_path / "whole")
    restore(bare, data, None)
    restore(whole, data, keys)
    assert bare.load().repos["shop"].setup == setup.replace("decoy@", "")
    assert bare.load().repos["till"] == rig.workspace.load().repos["till"]
    assert whole.config_file.read_text() == rig.workspace.config_file.read_text()


def test_a_pause_outlives_the_loss_of_the_ledger_or_of_the_database(local, tmp_path):
    rig, data, keys = local(), tmp_path / "data.zip", tmp_path / "keys.zip"
    rig.say("lead", "@shipper pause")
    save_data(rig.workspace, data)
    save_keys(rig.workspace, keys)
    rig.stop()
    restore(Workspace(tmp_path / "moved"), data, keys)
    move_to(rig, tmp_path / "moved")
    rig.start()
    assert rig.service.context.signing.paused().by.name == "lead"

    def lose_database(backup):
        rig.stop()
        rig.database.close()
        for file in rig.workspace.root.glob("shiproom.db*"):
            file.unlink()
        if backup:
            restore(rig.workspace, backup, None)
        move_to(rig, rig.workspace.root)
        rig.start()

    lose_database(None)
    assert rig.status()["paused"] == "lead"
    rig.service.context.signing.resume(rig.post("lead", "@shipper resume"))
    lose_database(data)
    assert not rig.status()["paused"] and not rig.service.context.signing.paused()


def test_a_bad_backup_is_named_and_nothing_is_written(local, tmp_path):
    rig = local()
    data, keys, bad, root = (tmp_path / name for name in ("data.zip", "keys.zip", "bad.zip", "new"))
    save_data(rig.workspace, data)
    save_keys(rig.workspace, keys)

    def changed(source, extra="", **manifest):
        with zipfile.ZipFile(source) as old, zipfile.ZipFile(bad, "w") as new:
            new.writestr("manifest.json", json.dumps(json.loads(old.read("manifest.json")) | manifest))
            new.writestr(extra or "database.jsonl", "")
        return bad

    def refusal(source, key_file=None, into=root):
        with pytest.raises(ShiproomError) as caught:
            restore(Workspace(into), source, key_file)
        assert not (root / "shiproom.toml").exists()
        return str(caught.value)

    for content in (b"", data.read_bytes()[:-30]):
        bad.write_bytes(content)
        assert "not a whole" in refusal(bad)
    assert "keys, not its data" in refusal(keys)
    assert "keys of another workspace" in refusal(data, changed(keys, workspace="other"))
    assert "outside the workspace" in refusal(data, changed(keys, "../stray"))
    assert "Upgrade shiproom" in refusal(changed(data, format=2))
    assert "Upgrade shiproom" in refusal(changed(data, revision="9999"))
    assert "another workspace" in refusal(changed(data, workspace="other"), into=rig.workspace.root)
    assert "not empty" in refusal(data, into=rig.workspace.root)
    assert "never overwrites" in shiproom("-C", rig.workspace.root, "backup", data).stderr


def test_git_fills_in_what_a_lost_or_old_database_lacks_and_old_posts_are_not_obeyed(serve, server):
    rig = serve("mark", "tag")
    old = rig.folder / "old.zip"
    with worker(rig):
        rig.ask(rig.lead, rig.intake, "@scout scan", "Scanned")
        save_data(rig.workspace, old)
        rig.lead.say(rig.intake, "@scout start F1")
        rig.lead.wait_for(rig.room("F1"), "Plan for", seconds=90)
        rig.ask(rig.author, rig.room("F1"), "@migrator go", "is approved at")
        rig.ask(rig.lead, rig.intake, "@shipper ship F1", "Shipped F1")
        rig.ask(rig.lead, rig.intake, "@shipper accept risk F2: it goes in May", "F2")
        rig.ask(rig.author, rig.intake, "@scout open said just before the loss", "Raised")

    for backup in (old, None):
        rig.database.close()
        for file in rig.workspace.root.glob("shiproom.db*"):
            file.unlink()
        if backup:
            restore(rig.workspace, backup, None)
        move_to(rig, rig.workspace.root)
        before = len(said(rig, rig.intake))
        away = rig.remotes["shop"].rename(rig.folder / "away")
        with worker(rig) as service:
            eventually(lambda: any(job.note for job in pending(rig)), 60, "the remote to be missed")
            health = Health()
            health.service = service
            assert {job["reason"] for job in health.report()["waiting"]} == {"outage"}, "and no address"
            away.rename(rig.remotes["shop"])
            rig.reach("F1", "shipped")
            rig.ask(rig.lead, rig.intake, "@scout why F2", "it goes in May")
        assert [found["id"] for found in rig.status()["findings"]] in (["F1", "F2"], ["F2", "F1"])
        assert [event["sender"] for event in rig.events("addressing.decision")][bool(backup) :] == ["lead"]
        assert any(
            "I will not act on anything posted before" in text for text in said(rig, rig.intake)[before:]
        )
    assert_shipped_once(rig, "F1")


def test_a_move_with_catch_up_answers_what_was_posted_meanwhile(serve):
    rig = serve("tag")
    data, keys, root = (rig.folder / name for name in ("data.zip", "keys.zip", "moved"))
    save_data(rig.workspace, data)
    save_keys(rig.workspace, keys)
    post = rig.lead.say(rig.intake, "@scout status")
    restore(Workspace(root), data, keys, catch_up=True)
    move_to(rig, root)
    with worker(rig):
        assert rig.lead.wait_for(rig.intake, lambda reply: reply["root_id"] == post["id"], seconds=60)


def test_a_job_in_flight_survives_new_code_and_a_new_format(asking, hold):
    rig = asking()
    rig.stop()
    release = rig.folder / "release"
    source = shutil.copytree(Path(package.__file__).parent, release / "shiproom")
    state, revision = source / "state", rig.database.revision()
    (state / "migrations/versions/9000_next.py").write_text(NEXT_FORMAT.format(revision=revision))
    for file, old, new in (
        (state / "database.py", f'REVISION = "{revision}"', 'REVISION = "9000"'),
        (source / "worker/engine.py", "step(job_id)", "step(str(job_id))"),
    ):
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    hold.arm()
    command = [sys.executable, "-m", "shiproom", "-C", rig.workspace.root, "say", "--as", "engineer"]
    with subprocess.Popen(
        [*command, "--room", "F1", "@migrator go"], stdout=subprocess.DEVNULL
    ) as old_release:
        hold.caught()
        old_release.kill()
    shown = shiproom("-C", rig.workspace.root, "say", "--as", "lead", "@scout help", cwd=release)
    assert "is approved at" in shown.stdout, shown.stderr
    assert rig.database.revision() == "9000"
