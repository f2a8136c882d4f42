import pytest

from shiproom.config import Repository
from shiproom.testrun import TestRunner
from tests.support.programs import require_sandbox
from tests.support.repos import make_mirror


@pytest.fixture
def make_runner(tmp_path):
    require_sandbox()

    def make(files, test, **settings):
        mirror = make_mirror(tmp_path, files)
        return TestRunner(mirror, Repository(url=mirror.url, test=test, **settings), tmp_path / "cache")

    return make
