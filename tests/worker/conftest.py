from contextlib import ExitStack

import pytest

from tests.support.endurance import Hold
from tests.support.people import Team
from tests.support.postgres import either_database, postgres
from tests.support.programs import require_sandbox
from tests.support.standin import StandIn
from tests.support.workspaces import served

__all__ = ["either_database", "postgres"]


@pytest.fixture
def hold(tmp_path):
    require_sandbox()
    return Hold(tmp_path / "hold")


@pytest.fixture
def server():
    with StandIn() as standin:
        yield standin


@pytest.fixture
def serve(tmp_path, server, hold):
    """Makes a workspace on the stand-in, with the repository `shop`. No worker is up yet."""
    with ExitStack() as stack:

        def make(*names):
            rig = stack.enter_context(served(tmp_path, Team(server.url, server.admin_token)))
            hold.add_repo(rig, "shop", *names)
            return rig

        yield make


@pytest.fixture
def asking(local, hold):
    """Makes a workspace in local rooms whose F1 waits for `go`."""

    def make(template=None, limits=None, settings=None, **params):
        rig = local(template, **params)
        hold.add_repo(rig, "shop", "tag", **settings or {})
        rig.configure("limits", **limits or {})
        rig.say("lead", "@scout scan")
        rig.say("lead", "@scout start F1")
        return rig

    return make
