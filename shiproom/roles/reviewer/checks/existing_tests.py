"""Check 3: the base's tests still pass on the new code, and none is removed, skipped or weakened.

Three runs are compared: the base, the candidate, and the candidate with the base's test files and
test configuration laid over it. The changed test files are also read, because a test that was
emptied still passes.
"""

from collections import Counter
from collections.abc import Iterator

from shiproom.repo import Change
from shiproom.repo.values import apply, clashes
from shiproom.roles.reviewer.checks.change import ChangeUnderReview
from shiproom.roles.reviewer.checks.outline import WHOLE_FILE, Unit, outline
from shiproom.roles.reviewer.checks.results import CheckResult, Objection, verdict
from shiproom.testrun import TestRun
from shiproom.testrun.excerpts import count, some

NAME = "existing-tests"
# With more objections than this to one file, its waiver is suggested in place of theirs.
_TESTS_NAMED = 3


def check_existing_tests(change: ChangeUnderReview) -> CheckResult:
    restored = [item for item in change.changes if _restores(change, item)]
    entries = apply(change.new, {item.path: item.old for item in restored})
    if both := clashes(entries):
        return CheckResult(NAME, "failed", f"{both[0]} takes the place of existing tests.")
    base = change.run_tests(change.candidate.base)
    overlay = change.run_tests(change.mirror.store_tree(entries), dependencies_of=change.candidate.commit)
    for what, run in (("the base commit", base), ("the new code", overlay)):
        if run.status == "error" and (run is base or run.timed_out):
            detail = f"The base's tests could not be run on {what}. {run.detail}"
            return CheckResult(NAME, "error", detail, run.output, timed_out=run.timed_out)
    files = [item.path for item in restored]
    found = [
        *(objection for item in restored for objection in _edits(change, item, base.executed)),
        *_failures(base, overlay, files),
        *_losses(change, base, overlay, files),
    ]
    found = [Objection(item.text, _with_file(change, item.waiver)) for item in found]
    open_ones = [item for item in found if not (item.waiver and change.waivers.cover_test(item.waiver))]
    summary = f"The base's {count(base.executed, 'test')}" if base.executed else "The base's tests"
    summary += " ran on the new code; none fails, is removed or is skipped"
    lifted = [*_waived_files(change), *(item.waiver for item in found)]
    waived = f", but for the waived {some(lifted)}." if lifted else "."
    summary = "No test runs on the base commit." if base.executed == 0 else summary + waived
    return verdict(NAME, _fewest_waivers(open_ones), summary, "" if overlay.passed else overlay.output)


def check_test_edits(change: ChangeUnderReview) -> CheckResult:
    """The part that runs no code. It can fail the check, but not pass it."""
    restored = (item for item in change.changes if _restores(change, item))
    found = [objection for item in restored for objection in _edits(change, item, executed=None)]
    if open_ones := [item for item in found if not change.waivers.cover_test(item.waiver)]:
        return verdict(NAME, _fewest_waivers(open_ones), "")
    detail = "The base's tests cannot be run here on the new code. The test files were only read for losses."
    return CheckResult(NAME, "not-run", detail)


def _restores(change: ChangeUnderReview, item: Change) -> bool:
    return _affects_tests(change, item) and not change.waivers.cover_file(item.path)


def _waived_files(change: ChangeUnderReview) -> list[str]:
    """A waiver that was given for another check excuses nothing here."""
    paths = (item.path for item in change.changes if _affects_tests(change, item))
    return list(filter(change.waivers.cover_file, paths))


def _affects_tests(change: ChangeUnderReview, item: Change) -> bool:
    """A new helper or fixture stays, since nothing old loads it. A new test could patch the old ones."""
    rules, path = change.rules, item.path
    return change.steers_tests(path) or (rules.is_test(path) if item.old else rules.is_test_module(path))


def _edits(change: ChangeUnderReview, item: Change, executed: int | None) -> Iterator[Objection]:
    path = item.path
    if change.steers_tests(path) and executed is None:
        yield Objection(f"{path} steers the tests, and the command does not say which it ran", path)
    if not item.old or not change.rules.is_test(path):
        return
    if not item.new:
        yield Objection(f"{path} is removed", path)
        return
    if path not in change.old_text or path not in change.new_text:
        yield Objection(f"{path} is changed, and is a link or too large to compare", path)
        return
    old, new = outline(path, change.old_text[path]), outline(path, change.new_text[path])
    if old is None or new is None:
        if set(change.old_text[path].split()) - set(change.new_text[path].split()):
            yield Objection(f"{path} has lost some of its content", path)
        return
    for name, unit in old.items():
        if loss := _weakening(name, unit, new.get(name)):
            test = path if name == WHOLE_FILE else f"{path}::{name}"
            yield Objection(f"{test} {loss}", test)


def _weakening(name: str, old: Unit, new: Unit | None) -> str:
    if new is None:
        return "is removed" if old.assertions or name.rpartition("::")[2].lower().startswith("test") else ""
    if old.assertions - new.assertions:
        return "has an assertion changed or removed"
    if new.skips > old.skips:
        return "is skipped"
    return "can now get past its assertions" if old.assertions and new.exits > old.exits else ""


def _failures(base: TestRun, overlay: TestRun, files: list[str]) -> Iterator[Objection]:
    failed = [case.id for case in overlay.cases if case.outcome == "failed"]
    yield from (Objection(f"{test} fails on the new code", test) for test in failed)
    if not (overlay.passed or failed or base.executed == 0):
        # With all of these waived, the run is the candidate's own, which passed.
        yield from (Objection(f"The base's tests fail on the new code with its own {p}", p) for p in files)


def _losses(
    change: ChangeUnderReview, base: TestRun, overlay: TestRun, files: list[str]
) -> Iterator[Objection]:
    """Tests that ran on the base and no longer do. A failing run may have stopped early, so it waits."""
    failed = [_with_file(change, case.id) for case in overlay.cases if case.outcome == "failed"]
    settled = overlay.passed or (bool(failed) and all(map(change.waivers.cover_test, failed)))
    for run in (change.run_tests(change.candidate.commit), *([overlay] if settled else [])):
        if base.cases:
            lost = _tally(base, "passed") - _tally(run, "passed") - _tally(run, "failed")
            skipped = _tally(run, "skipped")
            for test in lost:
                yield Objection(f"{test} {'is skipped' if test in skipped else 'no longer runs'}", test)
        elif (run.executed or 0) < (base.executed or 0) and run.passed:
            suspects = [item.path for item in change.changes if item.old and item.path in files]
            if suspects or not _waived_files(change):
                text = f"{count(base.executed or 0, 'test')} ran on the base, and {run.executed or 0} now"
                yield from (Objection(text, path) for path in suspects or [""])


def _tally(run: TestRun, outcome: str) -> Counter[str]:
    return Counter(case.id for case in run.cases if case.outcome == outcome)


def _with_file(change: ChangeUnderReview, test: str) -> str:
    """Go and Node print a test's name without its file."""
    if not test or "::" in test or test in change.old or test in change.new:
        return test
    return f"{change.test_homes[test]}::{test}" if test in change.test_homes else test


def _fewest_waivers(objections: list[Objection]) -> list[Objection]:
    waivers = {item.waiver for item in objections}
    per_file = Counter(waiver.partition("::")[0] for waiver in waivers)

    def suggestion(waiver: str) -> str:
        file = waiver.partition("::")[0]
        return file if file in waivers or per_file[file] > _TESTS_NAMED else waiver

    return [Objection(item.text, suggestion(item.waiver)) for item in objections]
