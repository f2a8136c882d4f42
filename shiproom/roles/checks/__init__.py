"""The reviewer's fixed checks. They always run, and no model's verdict overrides them."""

from shiproom.roles.checks.results import CheckInput, CheckReport, CheckResult
from shiproom.roles.checks.sequence import run_checks

__all__ = ["CheckInput", "CheckReport", "CheckResult", "run_checks"]
