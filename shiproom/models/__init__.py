"""Providers and budgets. Importing this package loads no model SDK."""

from shiproom.models.budget import BudgetDecision, decide_budget
from shiproom.models.failures import FailureKind, ModelFailure
from shiproom.models.host import ModelHooks
from shiproom.models.spec import ProviderSpec
from shiproom.models.usage import Usage, format_cost, models_in

__all__ = [
    "BudgetDecision",
    "FailureKind",
    "ModelFailure",
    "ModelHooks",
    "ProviderSpec",
    "Usage",
    "decide_budget",
    "format_cost",
    "models_in",
]
