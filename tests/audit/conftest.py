import pytest

from tests.support.modelserver_jobs import MemoryHost, serving


@pytest.fixture
def server(monkeypatch):
    with serving(monkeypatch) as server:
        yield server


@pytest.fixture
def host():
    return MemoryHost()
