"""What a job is given, and the account that it gives of itself."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from shiproom.config import Repository
from shiproom.models import ProviderSpec, Usage, models_in
from shiproom.repo import Mirror
from shiproom.roles.contracts import Task
from shiproom.roles.tools import POLICY, SessionOutcome, ToolPolicy
from shiproom.roles.tools.base import Tool

if TYPE_CHECKING:
    from shiproom.roles.testing import TestRunner
    from shiproom.scanner.model import ScanReport


@dataclass(frozen=True)
class BriefAgent:
    key: str
    role: str
    provider: ProviderSpec
    instructions: str = ""
    # For each request.
    seconds: float = 300


@dataclass(frozen=True)
class BriefRepository:
    repo: str
    mirror: Mirror
    commit: str
    config: Repository
    tests: "TestRunner | None" = None
    scan: "Callable[[Path], ScanReport] | None" = None


@dataclass(frozen=True)
class BriefUse:
    path: str
    line: int
    algorithm: str
    status: str = ""


@dataclass(frozen=True)
class BriefFinding:
    """A finding, as far as a model needs to know it."""

    id: str
    title: str
    family: str = ""
    path: str = ""
    uses: tuple[BriefUse, ...] = ()
    notes: str = ""


@dataclass(frozen=True)
class BriefConstraint:
    number: int
    text: str
    author: str


@dataclass(frozen=True)
class Brief:
    agent: BriefAgent
    # Whose post caused the run.
    person: str
    source: BriefRepository
    finding: BriefFinding | None = None
    constraints: tuple[BriefConstraint, ...] = ()
    playbook: str = ""
    task: Task | None = None
    today: date | None = None
    # No setting reaches these two.
    policy: ToolPolicy = POLICY
    more_tools: tuple[type[Tool], ...] = ()


@dataclass(frozen=True)
class SessionSummary:
    provider: str
    # Replayed responses included.
    usage: tuple[Usage, ...]
    outcome: SessionOutcome
    denials: tuple[str, ...]

    @property
    def model(self) -> str:
        return models_in(self.usage)

    @property
    def tokens(self) -> int:
        return sum(usage.tokens for usage in self.usage)
