"""What the released code stored opens whole in this code. The release comes from Git history."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from contextlib import closing
from pathlib import Path

import pytest

from shiproom.config import Workspace
from shiproom.errors import Refused
from shiproom.signing.folder import SignerFolder
from shiproom.signing.ledger import DeputyState, Ledger, OrderUse
from shiproom.workspace.backup import restore
from tests.support.endurance import assert_shipped_once
from tests.support.postgres import either_database, postgres
from tests.support.programs import require_sandbox
from tests.support.repos import git
from tests.support.workspaces import Local

__all__ = ["either_database", "postgres"]

RELEASE = "3185108"
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def released_source(tmp_path_factory):
    require_sandbox()
    folder = tmp_path_factory.mktemp("release")
    archive = [
        "git",
        "-C",
        ROOT,
        "archive",
        "-o",
        folder / "source.tar",
        RELEASE,
        "shiproom",
        "tests/support",
    ]
    if subprocess.run([*archive, "tests/__init__.py"], capture_output=True).returncode:
        pytest.skip(f"needs the commit {RELEASE}; fetch it with: git fetch --unshallow")
    shutil.unpack_archive(folder / "source.tar", folder)
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder / "shiproom"], capture_output=True)
    return folder


def install(environment, source):
    """As `pip install` would. The installed hook names this environment's Python."""
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "shiproom.pth").write_text(f"{source}\n{sysconfig.get_path('purelib')}\n")


def assert_as_left(rig, left):
    status, before = rig.status(), left["status"]
    assert (status["paused"], status["deputy"]) == ("lead", "engineer")
    assert status["repos"][0]["pin"] == before["repos"][0]["pin"]
    for field in ("title", "state", "room", "risk"):
        now, then = ({f["id"]: f[field] for f in each["findings"]} for each in (status, before))
        assert now == then


def test_a_released_workspace_its_backup_and_its_gate_open_whole(
    released_source, tmp_path, either_database, request, monkeypatch
):
    environment = tmp_path / "venv"
    venv.create(environment, symlinks=True)
    install(environment, released_source)
    script = Path(__file__).with_name("made_by_0_1_0.py")
    subprocess.run([environment / "bin/python", script, tmp_path], check=True, timeout=280)
    left = json.loads((tmp_path / "left.json").read_text())
    install(environment, ROOT)

    with closing(Local(tmp_path, existing=Workspace(tmp_path / "workspace"))) as rig:
        rig.remotes["shop"] = tmp_path / "shop.git"
        assert_as_left(rig, left)
        assert "F3 is approved at" in rig.start(), "the job in flight goes on"

        signing, ledger = (
            rig.service.context.signing,
            Ledger(SignerFolder(rig.workspace.signer_dir).ledger_file),
        )
        assert ledger.get(DeputyState).deputy.name == "engineer"
        assert ledger.get(OrderUse, left["resume"]) == OrderUse("resume")
        signing.resume(left["resume"])
        assert signing.paused(), "an order that was used lifts no later pause"
        assert "paused" in rig.say("lead", "@shipper ship F2")

        rig.say("lead", "@shipper resume")
        assert "Shipped F2" in rig.say("engineer", "@shipper ship F2"), "the deputy ships the old approval"
        first = assert_shipped_once(rig, "F1", "F2")
        history = rig.judged("shop").history
        assert history.ships[1].approval.review.constraints[0].text == "nothing stores these"
        assert history.risks[0].record.reason == "it goes in May"
        with pytest.raises(Refused):
            signing.pause(first.record.order.post)

        git(tmp_path, "clone", "shop.git", "work")
        git(tmp_path / "work", "commit", "--allow-empty", "-m", "Unsigned")
        pushed = subprocess.run(["git", "push"], cwd=tmp_path / "work", capture_output=True, text=True)
        assert pushed.returncode and "[unsigned" in pushed.stderr, pushed.stderr

    if either_database == "postgresql":
        monkeypatch.setenv("SHIPROOM_DATABASE_URL", request.getfixturevalue("postgres").new_database())
    restore(Workspace(tmp_path / "restored"), tmp_path / "data.zip", tmp_path / "keys.zip")
    with closing(Local(tmp_path, existing=Workspace(tmp_path / "restored"))) as rig:
        assert_as_left(rig, left)
        rig.start()
        assert rig.state("F2") == "shipped", "Git fills in what is newer than the backup"
        assert "paused" in rig.say("lead", "@shipper ship F3")
