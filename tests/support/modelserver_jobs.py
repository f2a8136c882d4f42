"""What a test needs to run a model's job without a workspace."""

from contextlib import contextmanager

from shiproom.config import Repository
from shiproom.llm.brief import Brief, BriefAgent, BriefFinding, BriefRepository, BriefUse
from shiproom.llm.providers import ProviderSpec
from tests.support.modelserver import ModelServer

PROVIDERS = ["gemini", "claude", "codex", "local:small-model"]
RECEIPTS = "import hashlib\n\n\ndef digest(data):\n    return hashlib.sha1(data).hexdigest()\n"
FINDING = BriefFinding(
    "F1", "SHA-1 in receipts", "SHA-1", "receipts.py", (BriefUse("receipts.py", 5, "SHA-1", "broken"),)
)


class MemoryHost:
    def __init__(self):
        self.events, self.usage, self.estimates, self.journal = [], [], [], {}

    def before_request(self, estimate):
        self.estimates.append(estimate)

    def heartbeat(self):
        pass

    def record(self, event, fields):
        self.events.append({"event": event, **fields})

    def spent(self, usage):
        self.usage.append(usage)

    def recall(self, key):
        return self.journal.get(key)

    def remember(self, key, response):
        self.journal[key] = response

    def logged(self, event, **wanted):
        return [item for item in self.events if item["event"] == event and wanted.items() <= item.items()]


@contextmanager
def serving(monkeypatch):
    """A model server that this process's SDKs are pointed at, with short pauses between retries."""
    with ModelServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr("shiproom.llm.providers.retries.FIRST_PAUSE_SECONDS", 0.001)
        yield server


def source_of(mirror, commit=None, **settings):
    return BriefRepository(
        "service",
        mirror,
        commit or mirror.head("main"),
        Repository(url=mirror.url, **{"test": "true", **settings}),
    )


def brief_for(source, role, provider="gemini", seconds=60, **fields):
    agent = BriefAgent(role, role, ProviderSpec.parse(provider), seconds=seconds)
    return Brief(agent, **{"person": "engineer", "source": source, "finding": FINDING, **fields})
