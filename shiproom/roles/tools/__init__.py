"""All that a model can do, and the policy that every call passes first."""

from shiproom.roles.tools.outcome import SessionOutcome
from shiproom.roles.tools.policy import POLICY, ToolPolicy

__all__ = ["POLICY", "SessionOutcome", "ToolPolicy"]
