"""Typed hand-offs between the agents, and the checks that tie them together."""

from shiproom.roles.contracts.handoffs import Handoffs
from shiproom.roles.contracts.links import ReadFile, authorize, quote_problem
from shiproom.roles.contracts.messages import (
    ActionResult,
    Approval,
    Contract,
    Decision,
    Envelope,
    Evidence,
    Party,
    Quote,
    Task,
    json_schemas,
)

__all__ = [
    "ActionResult",
    "Approval",
    "Contract",
    "Decision",
    "Envelope",
    "Evidence",
    "Handoffs",
    "Party",
    "Quote",
    "ReadFile",
    "Task",
    "authorize",
    "json_schemas",
    "quote_problem",
]
