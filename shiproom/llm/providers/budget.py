"""May one more request be sent? No I/O."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from shiproom.config import Budgets
from shiproom.llm.providers.failures import FailureKind, ModelFailure


@dataclass(frozen=True)
class BudgetDecision:
    reason: str
    exceeded: Literal["finding", "day"] | None = None
    retry_after: float | None = None

    @property
    def allowed(self) -> bool:
        return self.exceeded is None

    def enforce(self) -> None:
        if not self.allowed:
            raise ModelFailure(FailureKind.BUDGET, self.reason, self.retry_after)


def decide_budget(
    budgets: Budgets,
    *,
    estimate: int,
    day_spent: int,
    now: datetime,
    finding: str = "",
    finding_spent: int = 0,
    extensions: int = 0,
) -> BudgetDecision:
    """Each extension grants the finding one more whole budget. A day runs from midnight UTC."""
    allowance = budgets.finding_tokens * (1 + extensions)
    if finding and finding_spent + estimate > allowance:
        return BudgetDecision(
            f"{finding} has used {finding_spent:,} of its {allowance:,} tokens, and the next request needs "
            f"about {estimate:,}. The lead can say `@shipper extend {finding}`.",
            "finding",
        )
    if estimate > budgets.day_tokens:
        return BudgetDecision(
            f"The next request needs about {estimate:,} tokens, more than the {budgets.day_tokens:,} of a "
            "whole day. Raise budgets.day_tokens in shiproom.toml.",
            "day",
        )
    if day_spent + estimate > budgets.day_tokens:
        midnight = now.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)
        return BudgetDecision(
            f"The agents have used {day_spent:,} of today's {budgets.day_tokens:,} tokens, and the next "
            f"request needs about {estimate:,}. Wait for midnight UTC, or raise budgets.day_tokens in "
            "shiproom.toml.",
            "day",
            (midnight - now).total_seconds(),
        )
    return BudgetDecision("within budget")
