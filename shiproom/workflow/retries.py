"""How long a failed job waits, how often, and when the room hears of it. No I/O."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from shiproom.errors import Interrupted, ShiproomError, Unavailable
from shiproom.llm.providers import FailureKind, ModelFailure


class RoleExpired(Interrupted):
    """A reviewer's lease ran out."""


class CiRunning(Unavailable):
    """The forge's CI has no result yet."""


@dataclass(frozen=True, slots=True)
class RetryPolicy:
    tries: int
    # The pause doubles from the first to the longest, unless the other side asks for more.
    first_pause: float
    longest_pause: float
    # The room is told once, at this failure. A blink is not news.
    tell_at: int = 1


PATIENCE = {
    # About a day.
    "outage": RetryPolicy(1440, 0.5, 60, tell_at=3),
    "ci": RetryPolicy(1440, 2, 60),
    "provider": RetryPolicy(10, 2, 600),
    # Each pause lasts until the reset.
    "quota": RetryPolicy(48, 0, 0),
    "deadline": RetryPolicy(3, 0, 0),
}


@dataclass(frozen=True, slots=True)
class RetryDecision:
    action: Literal["wait", "give up"]
    reason: str
    delay: float = 0
    tell: bool = True
    # Counted by cause, so that a long outage does not use up a model's tries.
    failures: dict[str, int] = field(default_factory=dict)


def decide_retry(error: Exception, failures: Mapping[str, int], trace: str) -> RetryDecision:
    if not isinstance(error, ShiproomError | OSError):
        return RetryDecision(
            "give up", f"This is a fault in shiproom. Its log has the details under trace {trace}."
        )
    cause = _passing_cause(error)
    count = failures.get(cause, 0) + 1
    if not cause or count >= PATIENCE[cause].tries:
        return RetryDecision("give up", str(error))
    patience = PATIENCE[cause]
    asked = error.retry_after if isinstance(error, ModelFailure | Unavailable) else None
    pause = min(patience.longest_pause, patience.first_pause * 2 ** min(count - 1, 20))
    delay = max(pause, asked or 0)
    tell = count == patience.tell_at or cause == "quota"
    return RetryDecision("wait", str(error), delay, tell, {**failures, cause: count})


def is_over_budget(error: Exception) -> bool:
    return isinstance(error, ModelFailure) and error.kind == FailureKind.BUDGET


def calls_for_backup(error: Exception) -> bool:
    """Another reviewer would share our budget, our remote and our disk, but not the provider."""
    return isinstance(error, ModelFailure | RoleExpired) and not is_over_budget(error)


def _passing_cause(error: Exception) -> str:
    """Empty where waiting does not help."""
    if isinstance(error, ModelFailure) and error.retry_after is not None:
        return "quota" if error.kind in (FailureKind.QUOTA, FailureKind.BUDGET) else "provider"
    if isinstance(error, RoleExpired):
        return "deadline"
    if isinstance(error, CiRunning):
        return "ci"
    return "outage" if isinstance(error, Unavailable | OSError) else ""
