"""The jobs that a model does for an agent. Each takes a brief, and knows nothing else."""

from shiproom.roles.thinking.answering import Answer, answer
from shiproom.roles.thinking.brief import Agent, Brief, Constraint, Run, Source, Subject, Use
from shiproom.roles.thinking.coverage import UNTESTED
from shiproom.roles.thinking.migrating import Fix, Plan, fix, plan
from shiproom.roles.thinking.reviewing import Review, review

__all__ = [
    "UNTESTED",
    "Agent",
    "Answer",
    "Brief",
    "Constraint",
    "Fix",
    "Plan",
    "Review",
    "Run",
    "Source",
    "Subject",
    "Use",
    "answer",
    "fix",
    "plan",
    "review",
]
