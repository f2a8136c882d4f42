"""Several workers at once, under a policy. One that fails does not take the others with it."""

import logging
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Generic, TypeVar

from shiproom.errors import Interrupted, Refused, ShiproomError
from shiproom.llm.providers import ModelHooks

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
            return "not known"
        return "asked for twice" if worker in admitted else None


@dataclass(frozen=True)
class Gathered(Generic[Result]):
    """Both are in the order of the request, whichever worker ended first."""

    results: Mapping[str, Result]
    failures: Mapping[str, Exception]


def fan_out(
    policy: FanOut, workers: Iterable[str], work: Callable[[str], Result], host: ModelHooks
) -> Gathered[Result]:
    admitted: list[str] = []
    results: dict[str, Result] = {}
    failures: dict[str, Exception] = {}
    for worker in workers:
        if refusal := policy.refuses(worker, admitted):
            _record(host, "deny", refusal, [worker])
            if worker not in admitted:
                failures[worker] = Refused("unknown-worker", f"{worker} is {refusal}.")
        else:
            admitted.append(worker)
    if len(admitted) > 1:
        _record(host, "allow", f"{policy.most} at once", admitted)
    pool = ThreadPoolExecutor(policy.most, thread_name_prefix="fan-out")
    try:
        for worker, future in [(worker, pool.submit(work, worker)) for worker in admitted]:
            try:
                results[worker] = future.result()
            except Interrupted:
                raise
            except (ShiproomError, OSError) as error:
                failures[worker] = error
            except Exception as error:
                log.exception("The worker %s crashed", worker)
                failures[worker] = ShiproomError(f"It crashed with {type(error).__name__}; see the log.")
    finally:
        pool.shutdown(cancel_futures=True)
    return Gathered(results, failures)


def _record(host: ModelHooks, decision: str, reason: str, workers: list[str]) -> None:
    fields = {"decision": decision, "reason": reason, "policy_version": POLICY_VERSION, "input": workers}
    host.record("fanout.decision", fields)
