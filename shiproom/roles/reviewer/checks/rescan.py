"""Check 4: the finding is gone or validly marked, and nothing weak was added."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import replace

from shiproom import scanner
from shiproom.repo import Entry, scratch_folder
from shiproom.roles.reviewer.checks.change import ChangeUnderReview
from shiproom.roles.reviewer.checks.results import CheckResult, Objection, verdict
from shiproom.roles.reviewer.checks.scans import Rescan, by_fingerprint, likeness, phrases, surplus
from shiproom.scanner import KEPT, OPEN, WEAK, ScanReport, Use
from shiproom.scanner.algorithms import PUBLIC_KEY
from shiproom.scanner.compare import RELATIVES
from shiproom.testrun.files import write_files
from shiproom.testrun.manifests import is_lock_file


def check_rescan(change: ChangeUnderReview, rescan: Rescan) -> CheckResult:
    if change.candidate.fingerprint and not rescan.finding:
        return CheckResult(
            "rescan", "error", "The base commit does not have this finding. Scan the repository again."
        )
    found = [
        *_still_open(rescan),
        *_newly_open(change, rescan),
        *_markers(change, rescan),
        *_unseen(change, rescan),
    ]
    found = [item for item in found if not (item.waiver and change.waivers.cover_file(item.waiver))]
    if not rescan.finding:
        return verdict("rescan", found, "Nothing weak is added. A scan cannot confirm this kind of fix.")
    marks = " or ".join(phrases(use.status for use in rescan.added if use.status in KEPT))
    state = f"gone or marked {marks}" if marks else "gone"
    return verdict("rescan", found, f"The finding is {state}, and nothing weak is added.")


def _still_open(rescan: Rescan) -> Iterator[Objection]:
    if not (finding := rescan.finding):
        return
    # All are matched at once, so that a neighbour of the same family is not taken for this one.
    now = scanner.match_findings(by_fingerprint(rescan.before), (*rescan.after.findings, *rescan.after.kept))
    successor = now.pop(finding.fingerprint, None)
    neighbours = {each.fingerprint for each in now.values() if each.path == finding.path}
    others = [use for use in rescan.before.uses if use not in finding.uses]
    own = {likeness(use) for use in finding.uses}
    for use in surplus(rescan.after.uses, others):
        is_own = likeness(use) in own or (successor is not None and use in successor.uses)
        # A key that also served the file's other finding now serves only that.
        is_handed_over = use.purpose == "key" and use.finding in neighbours
        is_copy = use.path in rescan.generated and use.path != finding.path
        if is_own and use.status in OPEN and not (is_handed_over or is_copy):
            yield Objection(f"{_at(use)} is still {use.status}{_why(use) or _needs_marker(use, rescan)}")


def _needs_marker(use: Use, rescan: Rescan) -> str:
    """A shared padding or name is a use of its own, which the marker on a call does not reach."""
    takers = [
        each
        for each in rescan.after.uses
        if each.literal
        and each != use
        and (each.literal.path, each.literal.start_byte) == (use.path, use.start_byte)
    ]
    if not takers or any(each.status not in KEPT for each in takers):
        return ""
    return f" (the marker at {takers[0].path}:{takers[0].line} does not reach this line; mark it too)"


def _newly_open(change: ChangeUnderReview, rescan: Rescan) -> Iterator[Objection]:
    for use in scanner.new_uses(rescan.before, rescan.after):
        if use.path in rescan.generated:
            if use.path in rescan.paths and not use.via and not _may_be_built(change, rescan, use):
                yield Objection(f"{_at(use)} is new in a generated file, and not in its source", use.path)
        elif use.status in WEAK:
            yield Objection(f"{_at(use)} is new and {use.status}{_why(use)}")
        else:
            text = f"{use.path}:{use.line} chooses its algorithm at run time{_why(use)}"
            if use.purpose in ("signature", "key-exchange") and not use.note:
                text += " (check the key's type by name in that function, and the scan will see it)"
            yield Objection(text, use.path)


def _may_be_built(change: ChangeUnderReview, rescan: Rescan, use: Use) -> bool:
    """A build drops comments and names, and a bundle takes in new libraries, which scans do not read."""
    sources = rescan.paths - rescan.generated - {use.path}
    families = {_kin(each) for each in rescan.after.uses if each.path in sources}
    return _kin(use) in families or use.family == "unknown" or bool(change.dependencies)


def _kin(use: Use) -> str:
    return RELATIVES.get(use.family, use.family)


def _markers(change: ChangeUnderReview, rescan: Rescan) -> Iterator[Objection]:
    """A marker can keep what was there. It cannot bring in a weak algorithm, or excuse one unseen."""
    known = {_kin(use) for use in rescan.before.uses if use.status != "ok"}
    # A key of unknown type, once the fix names it, was there all along.
    if rescan.finding and rescan.finding.family == "unknown":
        known |= {_kin(use) for use in rescan.added if use.family in PUBLIC_KEY}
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
        elif use.status in KEPT and use.status != "not-security" and _kin(use) not in known | {"unknown"}:
            yield Objection(f"{_at(use)} is marked {use.status}, but the base never used it", use.path)


def _unseen(change: ChangeUnderReview, rescan: Rescan) -> Iterator[Objection]:
    """A finding also vanishes when its file no longer parses, or now looks vendored or generated."""
    gaps = [
        {gap.path: gap.reason for gap in (*r.files.read_in_part, *r.files.not_assessed)}
        for r in (rescan.before, rescan.after)
    ]
    for path in sorted(rescan.paths & gaps[1].keys() - gaps[0].keys()):
        if not (change.rules.is_test(path) or is_lock_file(path)):
            yield Objection(f"{path} could not be scanned in full ({gaps[1][path]})", path)
    old = _left_out(change, change.old, rescan.paths, rescan.before)
    new = _left_out(change, change.new, rescan.paths, rescan.after)
    for use in surplus(new, old):
        if not (change.is_generated(use.path) and _may_be_built(change, rescan, use)):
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
