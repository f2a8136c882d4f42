"""Running a repository's tests on a throw-away checkout, and reading what they report."""

from shiproom.testrun.installed import InstalledPackage
from shiproom.testrun.manifests import DependencyChange
from shiproom.testrun.reports import TestResult
from shiproom.testrun.runner import CommandRun, ScriptRun, TestRun, TestRunner

__all__ = [
    "CommandRun",
    "DependencyChange",
    "InstalledPackage",
    "ScriptRun",
    "TestResult",
    "TestRun",
    "TestRunner",
]
