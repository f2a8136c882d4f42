"""What an advisor may spend: tokens of its own each day, and a fixed time on a candidate."""

import math
import time
from dataclasses import dataclass

from shiproom.errors import ShiproomError
from shiproom.llm.providers import FailureKind, ModelFailure
from shiproom.roles.model_context import WorkspaceHooks
from shiproom.state import spending

# Unless the template says otherwise, an advisor gets one part in this many of the workspace's day.
PARTS_OF_A_DAY = 10


@dataclass(frozen=True)
class AdvisorHooks(WorkspaceHooks):
    advisor: str
    # On the monotonic clock.
    deadline: float = math.inf

    @property
    def account(self) -> tuple[str, str]:
        """Never a finding's, so that no amount of advice can leave a fix without budget."""
        return self.advisor, ""

    def before_request(self, estimate: int) -> None:
        self.heartbeat()
        context = self.attempt.context
        own = context.template.agents[self.advisor].day_tokens
        allowance = own or context.config.budgets.day_tokens // PARTS_OF_A_DAY
        with context.database.reading() as db:
            spent = spending.tokens(db, day=context.now().date().isoformat(), agent=self.advisor)
        if spent + estimate > allowance:
            raise ModelFailure(
                FailureKind.BUDGET,
                f"{self.advisor} has used {spent:,} of its {allowance:,} tokens for today, and the next "
                f"request needs about {estimate:,}. Ask again after midnight UTC, or raise its `day_tokens` "
                "in the template.",
            )
        super().before_request(estimate)

    def heartbeat(self) -> None:
        super().heartbeat()
        if time.monotonic() > self.deadline:
            raise ShiproomError(f"It took over {self.attempt.context.config.limits.model_seconds} seconds.")
