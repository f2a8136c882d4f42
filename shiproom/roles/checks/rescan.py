"""Check 4: the finding is gone or validly marked, and nothing weak was added."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from shiproom import scanner
from shiproom.repo import scratch_folder
from shiproom.roles.checks.change import ChangeUnderReview
from shiproom.roles.checks.results import CheckResult, Objection, verdict
from shiproom.roles.testing.files import write_files
from shiproom.scanner import KEPT, OPEN, WEAK, Finding, Report, Use
from shiproom.scanner.compare import RELATIVES

Scan = Callable[[Path], Report]


@dataclass(frozen=True)
class Rescan:
    before: Report
    after: Report
    finding: Finding | None
    paths: frozenset[str]

    @classmethod
    def of(cls, change: ChangeUnderReview, scan: Scan) -> "Rescan":
        reports = []
        for commit in (change.candidate.base, change.candidate.commit):
            with change.mirror.checkout(commit) as folder:
                reports.append(scan(folder))
        before, after = reports
        finding = _by_fingerprint(before).get(change.candidate.fingerprint)
        paths = {item.path for item in change.changes} | ({finding.path} if finding else set())
        return cls(before, after, finding, frozenset(paths))

    @property
    def removed(self) -> list[Use]:
        """What the change replaced or marked."""
        gone = _surplus(self._near(self.before), self._near(self.after))
        return [*(self.finding.uses if self.finding else ()), *(use for use in gone if use.status in WEAK)]

    @property
    def added(self) -> list[Use]:
        return _surplus(self._near(self.after), self._near(self.before))

    def cryptography(self) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
        """Before, after, and what stays classical in the files that were changed."""
        before = _phrases(use.algorithm for use in self.removed)
        after = _phrases(use.algorithm for use in self.added if use.status == "ok")
        if before and not after:
            marked = any(use.status in KEPT for use in self.added)
            after = ("no new algorithm" if marked else "nothing that the scanner recognises",)
        classical = [use for use in self._near(self.after) if use.status in (*WEAK, *KEPT)]
        return before, after, _phrases(map(_stays, classical))

    def _near(self, report: Report) -> list[Use]:
        return [use for use in report.uses if use.path in self.paths]


def check_rescan(change: ChangeUnderReview, rescan: Rescan) -> CheckResult:
    if change.candidate.fingerprint and not rescan.finding:
        return CheckResult(
            "rescan", "error", "The base commit does not have this finding. Scan the repository again."
        )
    found = [*_still_open(rescan), *_newly_open(rescan), *_markers(change, rescan), *_unseen(change, rescan)]
    found = [item for item in found if not (item.waiver and change.waivers.cover_file(item.waiver))]
    marked = _phrases(_stays(use) for use in rescan.added if use.status in KEPT)
    if rescan.finding:
        summary = f"Nothing weak is added, and {rescan.finding.algorithm} is closed in {rescan.finding.path}."
    else:
        summary = "Nothing weak is added. This is no scanner finding, so a scan cannot confirm the fix."
    return verdict("rescan", found, summary + (f" Kept on purpose: {'; '.join(marked)}." if marked else ""))


def _still_open(rescan: Rescan) -> Iterator[Objection]:
    if not (finding := rescan.finding):
        return
    # All are matched at once, so that a neighbour of the same family is not taken for this one.
    now = scanner.match_findings(_by_fingerprint(rescan.before), (*rescan.after.findings, *rescan.after.kept))
    stayed = now[finding.fingerprint].uses if finding.fingerprint in now else ()
    others = _surplus(rescan.before.uses, finding.uses)
    own = {_likeness(use) for use in finding.uses}
    moved = [use for use in _surplus(rescan.after.uses, others) if _likeness(use) in own]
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
    for use in rescan.added:
        if use.status == "not-security" and change.candidate.written_by != "person":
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
    old, new = (
        _left_out(change, files, report)
        for files, report in ((change.old_text, rescan.before), (change.new_text, rescan.after))
    )
    for use in _surplus(new, old):
        yield Objection(f"{_at(use)} is {use.status}, in a file that scans leave out", use.path)


def _left_out(change: ChangeUnderReview, files: Mapping[str, bytes], report: Report) -> list[Use]:
    seen = {use.path for use in report.uses}
    rest = {path: text for path, text in files.items() if path not in seen and not change.rules.is_test(path)}
    if not rest:
        return []
    with scratch_folder() as folder:
        write_files(folder, rest)
        uses = scanner.scan(folder, replace(report.options, include_all=True)).uses
    return [use for use in uses if use.status in WEAK]


def _surplus(uses: Iterable[Use], others: Iterable[Use]) -> list[Use]:
    """Those without a twin among the others. A use that only moved has one."""
    twins = Counter(map(_likeness, others))
    extra = []
    for use in uses:
        twins[_likeness(use)] -= 1
        if twins[_likeness(use)] < 0:
            extra.append(use)
    return extra


def _likeness(use: Use) -> Hashable:
    return use.algorithm, use.status, use.sunset, "".join(use.snippet.split())


def _by_fingerprint(report: Report) -> dict[str, Finding]:
    return {finding.fingerprint: finding for finding in (*report.findings, *report.kept)}


def _phrases(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))


def _at(use: Use) -> str:
    return f"{use.algorithm} at {use.path}:{use.line}"


def _why(use: Use) -> str:
    return f" ({use.note.rstrip('.')})" if use.note else ""


def _stays(use: Use) -> str:
    how = use.status if use.status in KEPT else "still open"
    return f"{use.algorithm} in {use.path} ({how}{f' until {use.sunset}' if use.sunset else ''})"
