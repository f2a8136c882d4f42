"""Check 5: the old commit writes, and the new commit must read.

A pair counts only if its reader can fail: it must refuse damaged data, and it must stop working
when the changed code is broken.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from shiproom.repo import Entry
from shiproom.repo.values import apply
from shiproom.roles.checks.change import ChangeUnderReview
from shiproom.roles.checks.damage import damage
from shiproom.roles.checks.rescan import Rescan
from shiproom.roles.checks.results import CheckResult, Status
from shiproom.roles.paths import COMPAT_FOLDER
from shiproom.roles.testing import ScriptRun
from shiproom.roles.testing.commands import SCRIPT_SUFFIXES
from shiproom.roles.testing.wording import some
from shiproom.scanner.parsers import language_of

NAME = "compatibility"
_NEED_A_PAIR = ("encryption", "key-exchange", "signature", "key")
_NOT_CODE = b"}} broken on purpose {{\n"


@dataclass(frozen=True)
class Pair:
    folder: str
    writer: str
    reader: str
    own: bool


class _Stop(Exception):
    def __init__(self, pair: Pair, text: str, run: ScriptRun | None = None) -> None:
        status: Status = "error" if run and run.status == "error" else "failed"
        output, late = (run.output, run.timed_out) if run else ("", False)
        self.result = CheckResult(NAME, status, f"{pair.folder}: {text}", output, timed_out=late)


def check_compatibility(change: ChangeUnderReview, rescan: Rescan) -> CheckResult:
    try:
        pairs = _pairs(change)
        covering = [pair for pair in pairs if _prove(change, pair)]
    except _Stop as stop:
        return stop.result
    if covering:
        names = some(
            f"{p.folder} ({'from the repository' if p.own else 'written with this fix'})" for p in covering
        )
        return CheckResult(
            NAME, "passed", f"The new code reads what the old code wrote, and refuses it damaged: {names}."
        )
    lack = "No compatibility pair runs the changed code" if pairs else "There is no compatibility pair"
    if change.by_model and any(
        use.purpose in _NEED_A_PAIR and language_of(use.path) for use in rescan.removed
    ):
        advice = (
            f"Add {COMPAT_FOLDER}/NAME/ with a write script that runs on the old code and a read script that "
            "runs on the new; each gets a data folder as its argument."
        )
        return CheckResult(NAME, "failed", f"{lack}, and this fix needs one. {advice}")
    return CheckResult(NAME, "not-run", f"{lack}, so nothing shows that old data or old peers still work.")


def _pairs(change: ChangeUnderReview) -> list[Pair]:
    def scripts(entries: Mapping[str, Entry]) -> dict[tuple[str, str], str]:
        paths = [PurePosixPath(path) for path in entries if path.startswith(f"{COMPAT_FOLDER}/")]
        paths = [p for p in paths if str(p.parent.parent) == COMPAT_FOLDER and p.suffix in SCRIPT_SUFFIXES]
        return {(str(path.parent), path.stem): str(path) for path in paths if path.stem in ("write", "read")}

    own = scripts(change.old)
    found = scripts(_scripts_in_force(change))
    pairs = []
    for folder in sorted({folder for folder, _ in found}):
        pair = Pair(
            folder, found.get((folder, "write"), ""), found.get((folder, "read"), ""), (folder, "read") in own
        )
        if not (pair.writer and pair.reader):
            raise _Stop(pair, "it needs both a write and a read script.")
        pairs.append(pair)
    return pairs


def _scripts_in_force(change: ChangeUnderReview) -> dict[str, Entry]:
    """The base's version of every file of the pairs, unless a person has waived it."""
    kept = {path: entry for path, entry in change.old.items() if not change.waivers.cover_file(path)}
    return {
        path: entry for path, entry in (change.new | kept).items() if path.startswith(f"{COMPAT_FOLDER}/")
    }


def _prove(change: ChangeUnderReview, pair: Pair) -> bool:
    """Whether the pair says anything about this change. Raises if it says no."""
    runner, mirror, scripts = change.runner, change.mirror, _scripts_in_force(change)
    old, new = (mirror.store_tree(apply(entries, scripts)) for entries in (change.old, change.new))
    written = runner.run_script(old, pair.writer, {})
    if written.status != "passed":
        raise _Stop(pair, f"on the old commit, the writer {written.detail}", written)
    if not any(written.data.values()):
        raise _Stop(pair, "the writer left no data in the folder it was given.")
    read = runner.run_script(new, pair.reader, written.data)
    if read.status != "passed":
        raise _Stop(pair, f"the new code cannot read what the old code wrote. The reader {read.detail}", read)
    broken = mirror.write_tree(new, dict.fromkeys(_subjects(change), _NOT_CODE))
    if _passes(pair, runner.run_script(broken, pair.reader, written.data)):
        return False
    damaged = {name: damage(content) for name, content in written.data.items()}
    if _passes(pair, runner.run_script(new, pair.reader, damaged)):
        raise _Stop(pair, "the reader also passes on damaged data, so it proves nothing.")
    return True


def _passes(pair: Pair, run: ScriptRun) -> bool:
    if run.timed_out:
        raise _Stop(pair, f"the reader {run.detail}", run)
    return run.status == "passed"


def _subjects(change: ChangeUnderReview) -> list[str]:
    """The code that a pair has to run: the finding's file if the fix changed it, else any changed source."""
    paths = [item.path for item in change.changes if item.new and item.new.is_file]
    sources = [path for path in paths if not (change.rules.is_test(path) or change.steers_tests(path))]
    return [change.candidate.path] if change.candidate.path in sources else sources
