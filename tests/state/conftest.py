from contextlib import closing

import pytest

from shiproom.config import Workspace
from shiproom.state.database import Database
from tests.support.postgres import either_database, postgres

__all__ = ["either_database", "postgres"]


@pytest.fixture
def workspace(tmp_path, either_database):
    """Its folder's name holds what a URL would have to quote."""
    folder = tmp_path / "50% done? #1 é"
    folder.mkdir()
    return Workspace(folder)


@pytest.fixture
def database(workspace):
    with closing(Database.open(workspace)) as opened:
        yield opened
