"""What the workers of one audit share: its folder of artifacts, and the count of what each has spent."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from shiproom.config import write_private
from shiproom.contracts.messages import digest
from shiproom.guard import mask_values
from shiproom.llm.brief import Brief
from shiproom.llm.providers import ModelHooks, Usage
from shiproom.llm.session import ModelSession
from shiproom.llm.tools.base import Tool

Artifact = TypeVar("Artifact", bound=BaseModel)
ARTIFACT_FORMAT = 1
ROLES = {"recon": "recon", "context": "context", "hunt": "hunter", "validate": "validator"}


@dataclass
class WorkerHooks:
    """One worker's view of the host. It counts as it goes, so a result that is dropped still costs."""

    host: ModelHooks
    worker: str
    requests: int = 0
    usage: list[Usage] = field(default_factory=list)

    def before_request(self, estimate: int) -> None:
        self.host.before_request(estimate)
        self.requests += 1

    def spent(self, usage: Usage) -> None:
        self.usage.append(usage)
        self.host.spent(usage)

    def record(self, event: str, fields: Mapping[str, object]) -> None:
        self.host.record(event, {**fields, "worker": self.worker})

    def heartbeat(self) -> None:
        self.host.heartbeat()

    def recall(self, key: str) -> str | None:
        return self.host.recall(key)

    def remember(self, key: str, response: str) -> None:
        self.host.remember(key, response)


@dataclass
class AuditWorkers:
    brief: Brief
    host: ModelHooks
    folder: Path
    hired: dict[str, tuple[ModelSession, WorkerHooks]] = field(default_factory=dict)

    def hire(
        self,
        stage: str,
        subject: str,
        tools: Sequence[type[Tool]],
        scenarios: Mapping[str, Callable[[], str]] | None = None,
    ) -> ModelSession:
        meter = WorkerHooks(self.host, worker_name(stage, subject))
        brief = replace(self.brief, agent=replace(self.brief.agent, role=ROLES[stage]))
        job = ModelSession(stage, brief, meter, tools, scenarios=scenarios)
        self.hired[meter.worker] = job, meter
        return job

    def kept(
        self, stage: str, subject: str, kind: type[Artifact], inputs: object, make: Callable[[], Artifact]
    ) -> Artifact:
        """The artifact that these same inputs gave before, or else a new one, which is kept."""
        path = self.folder / f"{worker_name(stage, subject)}.json"
        commit = self.brief.source.commit
        header = {"format": ARTIFACT_FORMAT, "commit": commit, "inputs": digest(ascii(inputs))}
        with suppress(FileNotFoundError, ValueError, TypeError, KeyError):
            stored = json.loads(path.read_bytes())
            if all(stored[key] == value for key, value in header.items()):
                return kind.model_validate(stored["artifact"])
        content = mask_values(make().model_dump(mode="json"))
        write_private(path, json.dumps(header | {"artifact": content}, indent=2, ensure_ascii=False).encode())
        return kind.model_validate(content)


def worker_name(stage: str, subject: str) -> str:
    return f"{stage}.{subject}" if subject else stage
