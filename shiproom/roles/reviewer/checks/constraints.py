"""Check 6: a test that is said to cover a constraint exists, and ran."""

from collections.abc import Iterator

from shiproom.repo.paths import COMPAT_FOLDER
from shiproom.roles.reviewer.checks.change import ChangeUnderReview
from shiproom.roles.reviewer.checks.outline import outline
from shiproom.roles.reviewer.checks.results import CheckResult, Objection, verdict
from shiproom.roles.reviewer.checks.waivers import Waivers
from shiproom.testrun.excerpts import some
from shiproom.testrun.reports import TestResult

NAME = "constraint-tests"


def check_constraint_tests(change: ChangeUnderReview) -> CheckResult:
    claims = [claim for claim in change.candidate.claimed_tests if claim != "untested"]
    if not claims:
        return CheckResult(NAME, "not-run", "No test is claimed for a constraint.")
    # The forge's CI does not say which tests it ran.
    cases = () if change.runner.config.ci else change.run_tests(change.candidate.commit).cases
    found = [objection for claim in claims for objection in _doubts(change, claim, cases)]
    return verdict(NAME, found, f"The tests claimed for constraints exist: {some(claims)}.")


def _doubts(change: ChangeUnderReview, claim: str, cases: tuple[TestResult, ...]) -> Iterator[Objection]:
    path, _, name = claim.partition("::")
    if path.startswith(f"{COMPAT_FOLDER}/"):
        if not any(f"{file}/".startswith(f"{path.rstrip('/')}/") for file in change.new):
            yield Objection(f"{claim} does not exist")
        return
    names = Waivers((claim,))
    outcomes = {case.outcome for case in cases if names.cover_test(case.id)}
    if "passed" in outcomes:
        return
    source = change.read({path: change.new.get(path)}).get(path)
    if source is None or not change.rules.is_test(path) or not _defines(path, source, name):
        yield Objection(f"{claim} is not a test in the candidate")
        return
    outcomes |= {case.outcome for case in cases if case.id == name.partition("/")[0] or case.id == name}
    knows_files = any("::" in case.id for case in cases)
    # Go lists its test functions, but not the specs that one of them runs.
    would_be_listed = knows_files or (cases and path.endswith(".go") and name.startswith("Test"))
    if "passed" not in outcomes and (outcomes or would_be_listed):
        yield Objection(f"{claim} exists, but the test command skips it or does not run it")


def _defines(path: str, source: bytes, name: str) -> bool:
    units = outline(path, source)
    if not name or units is None:
        return name.encode() in source
    return any(
        Waivers((name,)).cover_test(f"{path}::{unit}") or name.startswith(f"{unit}/")
        for unit in units
        if unit
    )
