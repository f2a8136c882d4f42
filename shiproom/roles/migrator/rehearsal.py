"""The reviewer's fixed checks, run for the migrator's model before it submits. The review runs them again."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from shiproom.llm.brief import Brief
from shiproom.llm.tools.running import both_ends
from shiproom.llm.tools.worktree import ToolError
from shiproom.repo import Edits, GitAuthor
from shiproom.roles.reviewer.checks import CheckInput, run_checks, run_rescan
from shiproom.scanner import ScanReport
from shiproom.testrun import TestRunner

AUTHOR = GitAuthor("draft", "draft@shiproom.invalid")
LONG_AGO = datetime.fromtimestamp(0, UTC)


def all_checks(brief: Brief, edits: Edits) -> str:
    report = run_checks(*_arguments(brief, edits))
    verdict = {
        "passed": "passed: the fixed checks have no objection.",
        "failed": "failed: the reviewer would send this back.",
        "error": "error: a check could not finish.",
    }[report.status]
    if report.only_needs_waivers:
        verdict = (
            "failed: only a person's waiver is missing. Avoid the need if you soundly can. "
            "If not, submit, and say in the summary what must be waived and why."
        )
    lines = [f"{result.name}: {result.status}. {result.detail}" for result in report.results]
    outputs = [
        f"\n== {item.name} ==\n{both_ends(item.output, 8000)}" for item in report.problems if item.output
    ]
    return "\n".join([verdict, *lines, *outputs])


def rescan(brief: Brief, edits: Edits) -> str:
    result = run_rescan(*_arguments(brief, edits))
    return f"{result.status}. {result.detail}"


def _arguments(brief: Brief, edits: Edits) -> tuple[CheckInput, TestRunner, Callable[[Path], ScanReport]]:
    source, finding = brief.source, brief.finding
    if not (source.tests and source.scan and finding):
        raise ToolError("The checks cannot be run in this job.")
    commit = source.mirror.commit(source.commit, edits, "Draft", AUTHOR, LONG_AGO)
    return (
        CheckInput(source.commit, commit, "model", finding.fingerprint, finding.path),
        source.tests,
        source.scan,
    )
