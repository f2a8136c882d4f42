import pytest

from tests.support.adapter import Rig
from tests.support.people import Team, real_server
from tests.support.standin import StandIn

# The real server's half exists only when it can run, so that it is never a silent skip.
SERVERS = ["stand-in", *([pytest.param("real", marks=pytest.mark.mattermost)] if real_server() else [])]


@pytest.fixture(scope="module", params=SERVERS)
def server(request):
    """The URL and an admin's token."""
    if request.param == "real":
        yield real_server()
    else:
        with StandIn() as standin:
            yield standin.url, standin.admin_token


@pytest.fixture
def team(server):
    return Team(*server, unique=True)


@pytest.fixture(scope="module")
def rig(server, tmp_path_factory):
    rig = Rig(Team(*server, unique=True), tmp_path_factory.mktemp("workspace"))
    yield rig
    rig.chat.close()


@pytest.fixture
def standin():
    with StandIn() as standin:
        yield standin
