"""Typed hand-offs between the agents, and the checks that tie them together."""

from shiproom.contracts.handoffs import Handoffs
from shiproom.contracts.links import ReadFile, authorize, quote_problem
from shiproom.contracts.messages import (
    ActionResult,
    ApprovalNote,
    Contract,
    Decision,
    Evidence,
    Handoff,
    Party,
    Quote,
    Task,
    json_schemas,
)

__all__ = [
    "ActionResult",
    "ApprovalNote",
    "Contract",
    "Decision",
    "Evidence",
    "Handoff",
    "Handoffs",
    "Party",
    "Quote",
    "ReadFile",
    "Task",
    "authorize",
    "json_schemas",
    "quote_problem",
]
