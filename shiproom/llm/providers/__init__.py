"""Providers and budgets. Importing this package loads no model SDK."""

from shiproom.llm.providers.budget import BudgetDecision, decide_budget
from shiproom.llm.providers.failures import FailureKind, ModelFailure
from shiproom.llm.providers.hooks import ModelHooks
from shiproom.llm.providers.spec import ProviderSpec
from shiproom.llm.providers.usage import Usage, format_cost, models_in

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
