import pytest

from tests.support.trust import Service


@pytest.fixture
def service(tmp_path):
    service = Service.create(tmp_path)
    service.install()
    return service
