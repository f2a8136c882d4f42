"""Running a repository's tests on a throw-away checkout, and reading what they report."""

from shiproom.testrun.reports import TestResult
from shiproom.testrun.runner import ScriptRun, TestRun, TestRunner

__all__ = ["ScriptRun", "TestResult", "TestRun", "TestRunner"]
