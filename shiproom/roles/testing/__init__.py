"""Running a repository's tests on a throw-away checkout, and reading what they report."""

from shiproom.roles.testing.digests import refresh_digests
from shiproom.roles.testing.reports import TestResult
from shiproom.roles.testing.runner import ScriptRun, TestRun, TestRunner

__all__ = ["ScriptRun", "TestResult", "TestRun", "TestRunner", "refresh_digests"]
