"""The reviewer's fixed checks. They always run, and no model's verdict overrides them."""

from shiproom.roles.reviewer.checks.results import CheckInput, CheckReport, CheckResult
from shiproom.roles.reviewer.checks.sequence import run_checks, run_rescan

__all__ = ["CheckInput", "CheckReport", "CheckResult", "run_checks", "run_rescan"]
