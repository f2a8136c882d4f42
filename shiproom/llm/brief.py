"""What a job is given, and the account that it gives of itself."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from shiproom.config import Repository
from shiproom.contracts import Task
from shiproom.llm.providers import ProviderSpec, Usage, models_in
from shiproom.llm.tools import POLICY, SessionOutcome, ToolPolicy
from shiproom.llm.tools.base import Tool
from shiproom.repo import Mirror

if TYPE_CHECKING:
    from shiproom.scanner.model import ScanReport
    from shiproom.testrun import TestRunner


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
    # What it is for, and what the scanner remarks.
    detail: str = ""


@dataclass(frozen=True)
class BriefFinding:
    """A finding, as far as a model needs to know it."""

    id: str
    title: str
    family: str = ""
    path: str = ""
    uses: tuple[BriefUse, ...] = ()
    notes: str = ""
    fingerprint: str = ""


@dataclass(frozen=True)
class BriefConstraint:
    number: int
    text: str
    author: str
    # The question that it answers, if any.
    question: str = ""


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
    # The migrator's own plan. No other role is shown it.
    plan: str = ""
    unanswered: tuple[str, ...] = ()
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


def fence(text: str) -> str:
    """A block that the text inside cannot close."""
    bar = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{bar}\n{text.rstrip()}\n{bar}"


def one_line(text: str) -> str:
    """Also without control characters, which a terminal would obey."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("shiproom", "templates/prompts"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(fence=fence, one_line=one_line)
    return environment


def render(name: str, block: str, variables: Mapping[str, object]) -> str:
    template = _environment().get_template(f"{name}.md.j2")
    return "".join(template.blocks[block](template.new_context(dict(variables)))).strip()
