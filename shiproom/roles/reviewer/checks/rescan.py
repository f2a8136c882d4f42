"""Check 4: the finding is gone or validly marked, and nothing weak was added."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import replace

from shiproom import scanner
from shiproom.repo import Entry, scratch_folder
from shiproom.roles.reviewer.checks.change import ChangeUnderReview
from shiproom.roles.reviewer.checks.results import CheckResult, Objection, verdict
from shiproom.roles.reviewer.checks.scans import Rescan, by_fingerprint, likeness, phrases, surplus
from shiproom.scanner import KEPT, OPEN, WEAK, ScanReport, Use
from shiproom.scanner.compare import RELATIVES
from shiproom.testrun.files import write_files


def check_rescan(change: ChangeUnderReview, rescan: Rescan) -> CheckResult:
    if change.candidate.fingerprint and not rescan.finding:
        return CheckResult(
            "rescan", "error", "The base commit does not have this finding. Scan the repository again."
        )
    found = [*_still_open(rescan), *_newly_open(rescan), *_markers(change, rescan), *_unseen(change, rescan)]
    found = [item for item in found if not (item.waiver and change.waivers.cover_file(item.waiver))]
    if not rescan.finding:
        return verdict("rescan", found, "Nothing weak is added. A scan cannot confirm this kind of fix.")
    marks = " and ".join(phrases(use.status for use in rescan.added if use.status in KEPT))
    state = f"gone or marked {marks}" if marks else "gone"
    return verdict("rescan", found, f"The finding is {state}, and nothing weak is added.")


def _still_open(rescan: Rescan) -> Iterator[Objection]:
    if not (finding := rescan.finding):
        return
    # All are matched at once, so that a neighbour of the same family is not taken for this one.
    now = scanner.match_findings(by_fingerprint(rescan.before), (*rescan.after.findings, *rescan.after.kept))
    stayed = now[finding.fingerprint].uses if finding.fingerprint in now else ()
    others = surplus(rescan.before.uses, finding.uses)
    own = {likeness(use) for use in finding.uses}
    moved = [use for use in surplus(rescan.after.uses, others) if likeness(use) in own]
    for use in dict.fromkeys((*stayed, *moved)):
        if use.status in OPEN:
            yield Objection(f"{_at(use)} is still {use.status}{_why(use)}")


def _newly_open(rescan: Rescan) -> Iterator[Objection]:
    for use in scanner.new_uses(rescan.before, rescan.after):
        if use.status in WEAK:
            yield Objection(f"{_at(use)} is new and {use.status}{_why(use)}")
        else:
            yield Objection(f"{use.path}:{use.line} chooses its algorithm at run time", use.path)


def _markers(change: ChangeUnderReview, rescan: Rescan) -> Iterator[Objection]:
    """A marker can keep what was there. It cannot bring in a weak algorithm, or excuse one unseen."""
    known = {RELATIVES.get(use.family, use.family) for use in rescan.before.uses if use.status != "ok"}
    by_agent = change.candidate.written_by != "person"
    # A scan sees no caller outside the repository, so a writer that others call can pass for a reader.
    replaced = any(use.status == "ok" for use in rescan.added)
    for use in rescan.added:
        if use.status == "legacy-read" and by_agent and not replaced:
            yield Objection(f"{_at(use)} is marked legacy-read, but nothing sound takes its place", use.path)
        elif use.status == "not-security" and by_agent:
            yield Objection(
                f"{_at(use)} is declared not to be for security, which a person must confirm", use.path
            )
        elif (
            use.status in ("legacy-read", "dual-sign") and RELATIVES.get(use.family, use.family) not in known
        ):
            yield Objection(f"{_at(use)} is marked {use.status}, but the base never used it", use.path)


def _unseen(change: ChangeUnderReview, rescan: Rescan) -> Iterator[Objection]:
    """A finding also vanishes when its file no longer parses, or now looks vendored or generated."""
    gaps = [
        {gap.path: gap.reason for gap in (*r.files.read_in_part, *r.files.not_assessed)}
        for r in (rescan.before, rescan.after)
    ]
    for path in sorted(rescan.paths & gaps[1].keys() - gaps[0].keys()):
        if not change.rules.is_test(path):
            yield Objection(f"{path} could not be scanned in full ({gaps[1][path]})", path)
    old = _left_out(change, change.old, rescan.paths, rescan.before)
    new = _left_out(change, change.new, rescan.paths, rescan.after)
    for use in surplus(new, old):
        yield Objection(f"{_at(use)} is {use.status}, in a file that scans leave out", use.path)


def _left_out(
    change: ChangeUnderReview, tree: Mapping[str, Entry], paths: Set[str], report: ScanReport
) -> list[Use]:
    unseen = paths - {use.path for use in report.uses}
    rest = change.read({path: tree.get(path) for path in unseen if not change.rules.is_test(path)})
    if not rest:
        return []
    with scratch_folder() as folder:
        write_files(folder, rest)
        uses = scanner.scan(folder, replace(report.options, include_all=True, gitignore=False)).uses
    return [use for use in uses if use.status in WEAK]


def _at(use: Use) -> str:
    return f"{use.algorithm} at {use.path}:{use.line}"


def _why(use: Use) -> str:
    return f" ({use.note.rstrip('.')})" if use.note else ""
