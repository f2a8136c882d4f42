"""Several workers at once, under a policy. One that fails does not take the others with it."""

import logging
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Generic, TypeVar

from shiproom.errors import Interrupted, ShiproomError

Result = TypeVar("Result")
POLICY_VERSION = "fanout-1"
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FanOut:
    known: Collection[str]
    # How many may run at once. The others wait their turn.
    most: int = 2

    def refuses(self, worker: str, admitted: Collection[str]) -> str | None:
        if worker not in self.known:
            return "it is not a known worker"
        return "it was asked for twice" if worker in admitted else None


@dataclass(frozen=True)
class Gathered(Generic[Result]):
    """Both are in the order of the request, whichever worker ended first."""

    results: Mapping[str, Result]
    failures: Mapping[str, str]

    @property
    def partial(self) -> bool:
        return bool(self.results and self.failures)

    @property
    def all_failed(self) -> bool:
        return bool(self.failures and not self.results)


def fan_out(
    policy: FanOut,
    workers: Iterable[str],
    work: Callable[[str], Result],
    record: Callable[[str, Mapping[str, object]], None],
) -> Gathered[Result]:
    admitted: list[str] = []
    results, failures = {}, {}
    for worker in workers:
        refusal = policy.refuses(worker, admitted)
        decision = {"decision": "deny" if refusal else "allow", "reason": refusal or "it is a known worker"}
        record("fanout.decision", {**decision, "policy_version": POLICY_VERSION, "input": worker})
        if not refusal:
            admitted.append(worker)
        elif worker not in admitted:
            failures[worker] = f"Refused: {refusal}."
    pool = ThreadPoolExecutor(policy.most, thread_name_prefix="fan-out")
    try:
        for worker, future in [(worker, pool.submit(work, worker)) for worker in admitted]:
            try:
                results[worker] = future.result()
            except Interrupted:
                raise
            except ShiproomError as error:
                failures[worker] = str(error)
            except Exception as error:
                log.exception("The worker %s crashed", worker)
                failures[worker] = f"It crashed with {type(error).__name__}."
    finally:
        pool.shutdown(cancel_futures=True)
    return Gathered(results, failures)
