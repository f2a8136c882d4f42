"""What the checks are given and what they answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from shiproom.testrun.excerpts import some

Status = Literal["passed", "failed", "error", "not-run"]


@dataclass(frozen=True)
class CheckInput:
    base: str
    commit: str
    written_by: Literal["model", "rules", "person"]
    # Empty for a finding that was raised by hand or by an audit.
    fingerprint: str = ""
    path: str = ""
    waivers: tuple[str, ...] = ()
    claimed_tests: tuple[str, ...] = ()
    # Of a person's branch. `commit` is this one, or a merge of `base` and it.
    tip: str = ""


@dataclass(frozen=True)
class CheckResult:
    name: str
    status: Status
    detail: str
    output: str = ""
    # In a report, set only when the checks were seen to pass with all of its waivers.
    waivable: tuple[str, ...] = ()
    timed_out: bool = False
    # The base commit fails this check in the same way, so the change is not to blame.
    inherited: bool = False


@dataclass(frozen=True)
class CheckReport:
    results: tuple[CheckResult, ...]
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    classical: tuple[str, ...] = ()

    @property
    def problems(self) -> tuple[CheckResult, ...]:
        return tuple(result for result in self.results if result.status in ("failed", "error"))

    @property
    def status(self) -> Literal["passed", "failed", "error"]:
        if any(result.status == "failed" for result in self.results):
            return "failed"
        return "error" if self.problems or not self.results else "passed"

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def waivable(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for result in self.problems for name in result.waivable))

    @property
    def only_needs_waivers(self) -> bool:
        return bool(self.problems) and all(result.waivable for result in self.problems)

    @property
    def timed_out(self) -> bool:
        return any(result.timed_out for result in self.results)


@dataclass(frozen=True)
class Objection:
    text: str
    # What a person may waive to lift it; empty if nobody can.
    waiver: str = ""


def verdict(name: str, objections: Sequence[Objection], otherwise: str, output: str = "") -> CheckResult:
    if not objections:
        return CheckResult(name, "passed", otherwise)
    texts = list(dict.fromkeys(objection.text for objection in objections))
    final = [objection.text for objection in objections if not objection.waiver]
    waivable = () if final else tuple(dict.fromkeys(objection.waiver for objection in objections))
    detail = f"{some(final or texts, 4, '; ')}."
    return CheckResult(name, "failed", detail, "\n".join([*texts, output]).strip(), waivable)


def with_offer(result: CheckResult, waivers: tuple[str, ...]) -> CheckResult:
    words = some(f"`@migrator waive {waiver}`" for waiver in waivers)
    offer = f"If that is meant, a person other than the change's author can say {words}."
    return replace(result, detail=f"{result.detail} {offer}", waivable=waivers)
