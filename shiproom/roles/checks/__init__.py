"""The reviewer's fixed checks. They always run, and no model's verdict overrides them."""

from shiproom.roles.checks.results import Candidate, CheckResult, Review
from shiproom.roles.checks.sequence import run_checks

__all__ = ["Candidate", "CheckResult", "Review", "run_checks"]
