"""The jobs that a model does for an agent. Each takes a brief, and knows nothing else."""

from shiproom.roles.thinking.answering import Answer, answer_with_model
from shiproom.roles.thinking.brief import (
    Brief,
    BriefAgent,
    BriefConstraint,
    BriefFinding,
    BriefRepository,
    BriefUse,
    SessionSummary,
)
from shiproom.roles.thinking.coverage import UNTESTED
from shiproom.roles.thinking.migrating import ModelFix, ModelPlan, fix_with_model, plan_with_model
from shiproom.roles.thinking.reviewing import ModelReview, review_with_model

__all__ = [
    "UNTESTED",
    "Answer",
    "Brief",
    "BriefAgent",
    "BriefConstraint",
    "BriefFinding",
    "BriefRepository",
    "BriefUse",
    "ModelFix",
    "ModelPlan",
    "ModelReview",
    "SessionSummary",
    "answer_with_model",
    "fix_with_model",
    "plan_with_model",
    "review_with_model",
]
