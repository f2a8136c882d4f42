"""All that a model can do, and the policy that every call passes first."""

from shiproom.llm.tools.policy import POLICY, ToolPolicy
from shiproom.llm.tools.trail import SessionOutcome

__all__ = ["POLICY", "SessionOutcome", "ToolPolicy"]
