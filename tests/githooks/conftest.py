import pytest

from tests.support.forgery import Forge


@pytest.fixture
def forge(tmp_path):
    return Forge(tmp_path)


@pytest.fixture
def scoped(tmp_path):
    return Forge(tmp_path, mode="scoped")
