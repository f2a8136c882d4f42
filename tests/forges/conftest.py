import pytest

from tests.support.gitea import running_gitea


@pytest.fixture(scope="session")
def gitea():
    with running_gitea() as server:
        yield server
