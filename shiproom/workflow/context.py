"""Everything that the agents work with."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from shiproom.chat.protocol import Chat
from shiproom.config import Config, Repository, Workspace
from shiproom.errors import Refused
from shiproom.forges.protocol import Forge
from shiproom.repo import Mirror
from shiproom.scanner import Options
from shiproom.signing.protocol import Signing
from shiproom.state.database import Database
from shiproom.state.delivery import OutboxSender
from shiproom.templates.messages import Messages
from shiproom.templates.template import CORE_ROLES, Template
from shiproom.verify.replay import Replay
from shiproom.workflow.job_kinds import JobKind

if TYPE_CHECKING:
    from shiproom.forges.connect import Forges


class Queues(Protocol):
    def wake(self) -> None: ...


class Admission(Protocol):
    """The addressing policy's answer."""

    @property
    def allow(self) -> bool: ...

    @property
    def reason(self) -> str: ...

    @property
    def policy_version(self) -> str: ...


@dataclass
class Context:
    workspace: Workspace
    config: Config
    template: Template
    database: Database
    chat: Chat
    signing: Signing
    queues: Queues
    job_kinds: Mapping[str, JobKind]
    outbox_sender: OutboxSender
    worker: str
    # Whether this agent takes hand-offs from the lead's other agents.
    admits_agents: Callable[[str], Admission]
    clock: Callable[[], float] = time.time
    # Only the demo, with `rules` on the package's own example, may turn this off.
    sandboxed: bool = True
    stopping: threading.Event = field(default_factory=threading.Event)
    # By repository and pin: the histories that the looks at a forge keep up with.
    replays: dict[tuple[str, str], Replay] = field(default_factory=dict)

    @cached_property
    def messages(self) -> Messages:
        by_key = {key: account.name for key, account in self.chat.accounts.items()}
        by_role: dict[str, str] = {role: by_key[self.key(role)] for role in CORE_ROLES}
        return Messages({**by_key, **by_role})

    def key(self, agent: str) -> str:
        """The key of the agent meant by a core role or a key."""
        return next((self.template.agent_for(role).key for role in CORE_ROLES if role == agent), agent)

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.clock(), UTC)

    def repository(self, name: str) -> Repository:
        if name not in self.config.repos:
            raise Refused("no-repository", f"The workspace no longer has a repository called {name}.")
        return self.config.repos[name]

    def mirror(self, repo: str) -> Mirror:
        url = self.repository(repo).url
        return Mirror(self.workspace.mirror_dir(repo), url, self.config.limits.git_seconds)

    def forge(self, repo: str) -> Forge:
        settings = self.repository(repo)
        return self._forges.repository(settings.url, settings)

    @cached_property
    def _forges(self) -> "Forges":
        from shiproom.forges.connect import Forges

        return Forges(self.workspace)

    def scan_options(self) -> Options:
        # What we scan is a commit, and a fix must not hide a tracked file by ignoring it.
        return Options(**self.config.scanning.model_dump(), today=self.now().date(), gitignore=False)
