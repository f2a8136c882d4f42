import gc
import os

import pytest

# No test may reach a hosted model or a user's database, whatever the shell holds.
OUTSIDE = ("GOOGLE_", "GEMINI_", "ANTHROPIC_", "OPENAI_", "SHIPROOM_DATABASE_URL", "SHIPROOM_MATTERMOST_")
OUTSIDE += ("SHIPROOM_FORGE_",)
for name in [name for name in os.environ if name.startswith(OUTSIDE)]:
    del os.environ[name]

# As in the `shiproom` command. With Python's own 700, a tenth of a run goes on searching for garbage.
gc.set_threshold(50_000)

SLOW_FOLDERS = ("worker", "workflow", "cli", "demo", "migrator", "reviewer", "testrun", "audit")
SLOW_FOLDERS += ("forges", "workspace", "advisor")
QUICK_FOLDERS = ("chat", "contracts", "guard", "repo", "sandbox", "scanner", "state", "verify")


def pytest_collection_modifyitems(items):
    """The slow tests start first and the quick ones last, so that no worker is left to finish alone."""
    items.sort(key=lambda item: _turn(item.path.parent.name))


def _turn(folder):
    return 0 if folder in SLOW_FOLDERS else 2 if folder in QUICK_FOLDERS else 1


def pytest_collection_finish():
    """The modules and the tests last for the whole run."""
    gc.freeze()


@pytest.fixture(autouse=True, scope="session")
def _scan_cache(tmp_path_factory):
    """No test uses or fills the user's own."""
    os.environ["SHIPROOM_SCAN_CACHE"] = str(tmp_path_factory.mktemp("scans"))


@pytest.fixture
def local(tmp_path):
    """Makes a workspace with local rooms, and closes it afterwards."""
    from tests.support.workspaces import Local

    made = []

    def make(template=None, **params):
        made.append(Local(tmp_path, template, **params))
        return made[-1]

    yield make
    for rig in made:
        rig.close()


@pytest.fixture
def model(monkeypatch):
    """Starts a loopback model with a script, and points the providers at it."""
    from contextlib import ExitStack

    from tests.support.modelserver import ModelServer

    with ExitStack() as stack:

        def start(script):
            server = stack.enter_context(ModelServer(script))
            for name, value in server.env.items():
                monkeypatch.setenv(name, value)
            return server

        yield start
