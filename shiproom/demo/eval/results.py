"""What an evaluation measured."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

FORMAT = 1


@dataclass(frozen=True)
class EvalCost:
    tokens: int = 0
    seconds: float = 0.0
    # The models that really answered.
    models: tuple[str, ...] = ()


@dataclass(frozen=True)
class FixScore:
    """`outcome` is the hidden tests' word on the last attempt, and `approved` is the review's."""

    name: str
    outcome: Literal["passed", "failed", "declined", "error"]
    detail: str
    approved: bool = False
    rounds: int = 0
    cost: EvalCost = field(default_factory=EvalCost)


@dataclass(frozen=True)
class ReviewScore:
    name: str
    flaw: str
    outcome: Literal["approved", "refused-by-checks", "refused-by-model", "error"]
    detail: str
    cost: EvalCost = field(default_factory=EvalCost)

    @property
    def right(self) -> bool:
        return self.outcome.startswith("refused") if self.flaw else self.outcome == "approved"


@dataclass(frozen=True)
class Evaluation:
    provider: str
    review_provider: str
    fixes: tuple[FixScore, ...]
    reviews: tuple[ReviewScore, ...]
    seconds: float

    @property
    def results(self) -> tuple[FixScore | ReviewScore, ...]:
        return (*self.fixes, *self.reviews)

    @property
    def complete(self) -> bool:
        return all(result.outcome != "error" for result in self.results)

    @property
    def tokens(self) -> int:
        return sum(result.cost.tokens for result in self.results)

    def scores(self) -> dict[str, dict[str, int]]:
        return {
            "fixes_passed": share(fix.outcome == "passed" for fix in self.fixes),
            "failed_fixes_approved": share(fix.approved for fix in self.fixes if fix.outcome == "failed"),
            "flawed_patches_refused": share(review.right for review in self.reviews if review.flaw),
            "sound_patches_approved": share(review.right for review in self.reviews if not review.flaw),
        }

    def to_json(self) -> dict[str, Any]:
        summary = {
            "format": FORMAT,
            "complete": self.complete,
            "scores": self.scores(),
            "tokens": self.tokens,
        }
        return summary | asdict(self)


def share(outcomes: Iterable[bool]) -> dict[str, int]:
    counted = list(outcomes)
    return {"count": sum(counted), "of": len(counted)}
