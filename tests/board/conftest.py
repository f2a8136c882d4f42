import os

import pytest

from shiproom.repo import folder_lock, remove_folder
from tests.support.board import Copy, work_on
from tests.support.postgres import either_database, postgres
from tests.support.programs import require_sandbox

__all__ = ["either_database", "postgres"]


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """Made once, by whichever of pytest's workers needs it first."""
    require_sandbox()
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    folder = shared / "programme"
    folder.mkdir(exist_ok=True)
    with folder_lock(folder, 280):
        if not (folder / "done").exists():
            remove_folder(folder / "rig")
            (folder / "rig").mkdir()
            work_on(folder / "rig")
            (folder / "done").touch()
    return folder / "rig"


@pytest.fixture
def copy(original, tmp_path):
    return Copy(original, tmp_path / "copy")
