"""The host of one case's model calls: a workspace's default budget, and no database."""

import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from threading import Event
from typing import TypeVar

from shiproom.config import Budgets
from shiproom.demo.eval.results import EvalCost
from shiproom.errors import Interrupted
from shiproom.llm.providers import ModelFailure, Usage, decide_budget

Result = TypeVar("Result")
WAITS = 3
LONGEST_WAIT_SECONDS = 120


class EvalHooks:
    def __init__(self, case: str, spent_by_all: list[Usage], stop: Event) -> None:
        self.case = case
        self.spent_by_all = spent_by_all
        self.stop = stop
        self.usage: list[Usage] = []
        self.journal: dict[str, str] = {}
        self.started = time.monotonic()

    def cost(self) -> EvalCost:
        models = sorted({f"{usage.provider}:{usage.model}" for usage in self.usage})
        return EvalCost(tokens(self.usage), round(time.monotonic() - self.started, 1), tuple(models))

    def patiently(self, job: Callable[[], Result]) -> Result:
        """Wait out a per-minute limit, as a workspace's queue would. The journal spares what was paid for."""
        for _ in range(WAITS):
            try:
                return job()
            except ModelFailure as failure:
                if failure.retry_after is None or failure.retry_after > LONGEST_WAIT_SECONDS:
                    raise
                self.stop.wait(failure.retry_after)
                self.heartbeat()
        return job()

    def before_request(self, estimate: int) -> None:
        decide_budget(
            Budgets(),
            estimate=estimate,
            day_spent=tokens(self.spent_by_all),
            now=datetime.now(UTC),
            finding=self.case,
            finding_spent=tokens(self.usage),
            extensions=0,
        ).enforce()

    def heartbeat(self) -> None:
        if self.stop.is_set():
            raise Interrupted("The evaluation was stopped.")

    def record(self, event: str, fields: Mapping[str, object]) -> None:
        """An evaluation keeps no event log."""

    def spent(self, usage: Usage) -> None:
        self.usage.append(usage)
        self.spent_by_all.append(usage)

    def recall(self, key: str) -> str | None:
        return self.journal.get(key)

    def remember(self, key: str, response: str) -> None:
        self.journal[key] = response


def tokens(spent: list[Usage]) -> int:
    return sum(usage.tokens for usage in spent)
