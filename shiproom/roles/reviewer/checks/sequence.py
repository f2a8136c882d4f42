"""The checks, in order.

1. scope             the change stays where its author may go
2. tests             the repository's test command passes on the candidate
3. existing-tests    the base's tests pass on the new code; none is removed, skipped or weakened
4. rescan            the finding is gone or validly marked, and nothing weak is added
5. compatibility     the new commit reads what the old commit wrote
6. constraint-tests  each test claimed for a constraint exists
7. commits           a person's branch leaves no secret in the history that its net change hides

A check that breaks is an `error`, never a pass. One is `not-run` only if it has nothing to check,
or an earlier one has already failed the review, or it would run code where the forge's CI does that.
"""

import logging
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from shiproom.config import NO_TESTS
from shiproom.errors import Interrupted, Refused, ShiproomError, Unavailable
from shiproom.guard.repository import secrets_of
from shiproom.roles.reviewer.checks.change import ChangeUnderReview
from shiproom.roles.reviewer.checks.commits import Leftovers, check_commits
from shiproom.roles.reviewer.checks.compatibility import check_compatibility
from shiproom.roles.reviewer.checks.constraints import check_constraint_tests
from shiproom.roles.reviewer.checks.existing_tests import check_existing_tests, check_test_edits
from shiproom.roles.reviewer.checks.rescan import check_rescan
from shiproom.roles.reviewer.checks.results import CheckInput, CheckReport, CheckResult, with_offer
from shiproom.roles.reviewer.checks.scans import Rescan, Scan
from shiproom.roles.reviewer.checks.scope import check_scope
from shiproom.testrun import TestRunner
from shiproom.testrun.excerpts import plain

log = logging.getLogger(__name__)
MAX_WAIVER_TRIALS = 3
NO_OLD_DATA_READ = "It needs our sandbox, so nothing shows that old data or old peers still work."
Results = dict[str, CheckResult]


def run_checks(candidate: CheckInput, runner: TestRunner, scan: Scan) -> CheckReport:
    change = ChangeUnderReview(candidate, runner)
    rescan = cache(lambda: Rescan.of(change, scan))
    leftovers = cache(lambda: Leftovers.of(change, rescan(), scan))
    results = _with_sure_waivers(change, lambda waived: _run_each(waived, rescan, leftovers))
    secrets = secrets_of(runner.mirror, candidate.base, candidate.commit)
    for name, result in results.items():
        detail, output = (secrets.mask(_printable(text)) for text in (result.detail, result.output))
        results[name] = replace(result, detail=" ".join(detail.split()), output=output)
    scanned = results["rescan"].status in ("passed", "failed")
    return CheckReport(tuple(results.values()), *(rescan().cryptography() if scanned else ()))


def _with_sure_waivers(change: ChangeUnderReview, run: Callable[[ChangeUnderReview], Results]) -> Results:
    """A waiver is offered only once the checks have passed with it. What it uncovers is said at once."""
    waivers: dict[str, tuple[str, ...]] = defaultdict(tuple)
    told = run(change)
    trial = CheckReport(tuple(told.values()))
    for _ in range(MAX_WAIVER_TRIALS):
        if not trial.only_needs_waivers:
            break
        for each in trial.problems:
            waivers[each.name] = tuple(dict.fromkeys((*waivers[each.name], *each.waivable)))
        change = change.with_waivers(trial.waivable)
        trial = CheckReport(tuple(run(change).values()))
        told |= {each.name: _joined(told[each.name], each) for each in trial.problems}
    if trial.passed:
        return told | {name: with_offer(told[name], words) for name, words in waivers.items()}
    return {name: replace(result, waivable=()) for name, result in told.items()}


def _joined(first: CheckResult, later: CheckResult) -> CheckResult:
    if first.status != "failed":
        return later
    if later.detail in first.detail:
        return first
    return replace(first, detail=f"{first.detail} {later.detail}", output=f"{first.output}\n{later.output}")


def _run_each(
    change: ChangeUnderReview, rescan: Callable[[], Rescan], leftovers: Callable[[], Leftovers]
) -> Results:
    results: Results = {}
    checks: tuple[tuple[str, Callable[[], CheckResult], tuple[str, ...]], ...] = (
        ("scope", lambda: check_scope(change), ()),
        ("tests", lambda: _check_tests(change), ("scope",)),
        ("existing-tests", lambda: check_existing_tests(change), ("scope", "tests")),
        ("rescan", lambda: check_rescan(change, rescan()), ("scope",)),
        ("compatibility", lambda: check_compatibility(change, rescan()), ("scope", "tests")),
        ("constraint-tests", lambda: check_constraint_tests(change), ("scope", "tests")),
    )
    if change.runner.config.ci:
        checks = (
            ("scope", lambda: check_scope(change), ()),
            ("tests", lambda: CheckResult("tests", "not-run", "The forge's CI runs them instead."), ()),
            ("existing-tests", lambda: check_test_edits(change), ("scope",)),
            ("rescan", lambda: check_rescan(change, rescan()), ("scope",)),
            ("compatibility", lambda: CheckResult("compatibility", "not-run", NO_OLD_DATA_READ), ()),
            ("constraint-tests", lambda: check_constraint_tests(change), ("scope",)),
        )
    if change.candidate.tip:
        checks += (("commits", lambda: check_commits(change, leftovers()), ("scope",)),)
    for name, check, needs in checks:
        # What only waits for a waiver holds nothing up, so that people are asked for all at once.
        if failed := [
            need for need in needs if results[need].status != "passed" and not results[need].waivable
        ]:
            results[name] = CheckResult(name, "not-run", f"The {failed[0]} check did not pass.")
        else:
            results[name] = _closed(name, check)
    # The approval lists the checks that passed, and an auditor must not read these there.
    for name in ("tests", "existing-tests") if change.runner.config.test == NO_TESTS else ():
        if results[name].status == "passed" and not change.runner.config.ci:
            results[name] = replace(results[name], status="not-run")
    return results


def run_rescan(candidate: CheckInput, runner: TestRunner, scan: Scan) -> CheckResult:
    """The one check that runs no code, and so is quick."""
    change = ChangeUnderReview(candidate, runner)
    return _closed("rescan", lambda: check_rescan(change, Rescan.of(change, scan)))


def _check_tests(change: ChangeUnderReview) -> CheckResult:
    run = change.run_tests(change.candidate.commit)
    detail, inherited = run.detail, False
    if run.status == "failed":
        base = change.run_tests(change.candidate.base)
        inherited = base.status == "failed" and base.detail == run.detail
        if inherited:
            detail += " The base commit fails the same way: see to the test and set-up commands first."
            if run.executed == 0:
                detail += f" For a repository without tests, the test command is `{NO_TESTS}`."
        elif not change.by_model:
            detail += (
                " A waiver does not let a failing test ship. If it is meant to change, update it on a branch"
                " together with the fix, and say `@migrator submit BRANCH`."
            )
    return CheckResult("tests", run.status, detail, run.output, timed_out=run.timed_out, inherited=inherited)


def _closed(name: str, check: Callable[[], CheckResult]) -> CheckResult:
    try:
        return check()
    except (Interrupted, Unavailable):
        raise
    except ShiproomError as error:
        if isinstance(error, Refused) and error.code == "no-sandbox":
            raise
        return CheckResult(name, "error", str(error))
    except Exception as error:
        log.exception("The %s check broke", name)
        return CheckResult(name, "error", f"The check broke ({type(error).__name__}); the log has the trace.")


def _printable(text: str) -> str:
    """A path that is not UTF-8 could not be stored or posted."""
    return plain(text.encode(errors="replace").decode())
