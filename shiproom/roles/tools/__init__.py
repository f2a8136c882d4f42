"""All that a model can do, and the policy that every call passes first."""

from shiproom.roles.tools.outcome import Outcome
from shiproom.roles.tools.policy import POLICY, Policy

__all__ = ["POLICY", "Outcome", "Policy"]
