"""The scans of base and candidate, and the cryptography that differs between them."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from shiproom.roles.reviewer.checks.change import ChangeUnderReview
from shiproom.scanner import KEPT, WEAK, ScanFinding, ScanReport, Use

Scan = Callable[[Path], ScanReport]
_CLASSICAL_GROUP = re.compile(r"\b(?:x25519|x448|prime256v1|secp\d+r1|(?:curve)?p-?\d{3}|ffdhe\d+)\b", re.I)


@dataclass(frozen=True)
class Rescan:
    before: ScanReport
    after: ScanReport
    finding: ScanFinding | None
    paths: frozenset[str]

    @classmethod
    def of(cls, change: ChangeUnderReview, scan: Scan) -> "Rescan":
        reports = []
        for commit in (change.candidate.base, change.candidate.commit):
            with change.mirror.checkout(commit) as folder:
                reports.append(scan(folder))
        before, after = reports
        finding = by_fingerprint(before).get(change.candidate.fingerprint)
        paths = {item.path for item in change.changes} | ({finding.path} if finding else set())
        return cls(before, after, finding, frozenset(paths))

    @property
    def removed(self) -> list[Use]:
        """What the change replaced or marked."""
        gone = surplus(self._near(self.before), self._near(self.after))
        return [*(self.finding.uses if self.finding else ()), *(use for use in gone if use.status in WEAK)]

    @property
    def added(self) -> list[Use]:
        return surplus(self._near(self.after), self._near(self.before))

    def cryptography(self) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
        """Before, after, and what stays classical in the files that were changed."""
        before = phrases(use.algorithm for use in self.removed)
        after = phrases(use.algorithm for use in self.added if use.status == "ok")
        if before and not after:
            marked = any(use.status in KEPT for use in self.added)
            after = ("no new algorithm" if marked else "nothing that the scanner recognises",)
        classical = [use for use in self._near(self.after) if use.status in (*WEAK, *KEPT)]
        return before, after, phrases([*map(_stays, classical), *_beside_hybrid_tls(self.added)])

    def _near(self, report: ScanReport) -> list[Use]:
        return [use for use in report.uses if use.path in self.paths]


def surplus(uses: Iterable[Use], others: Iterable[Use]) -> list[Use]:
    """Those without a twin among the others. A use that only moved has one."""
    twins = Counter(map(likeness, others))
    extra = []
    for use in uses:
        twins[likeness(use)] -= 1
        if twins[likeness(use)] < 0:
            extra.append(use)
    return extra


def likeness(use: Use) -> Hashable:
    return use.algorithm, use.status, use.sunset, "".join(use.snippet.split())


def by_fingerprint(report: ScanReport) -> dict[str, ScanFinding]:
    return {finding.fingerprint: finding for finding in (*report.findings, *report.kept)}


def phrases(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))


def _stays(use: Use) -> str:
    how = use.status if use.status in KEPT else "still open"
    return f"{use.algorithm} in {use.path} ({how}{f' until {use.sunset}' if use.sunset else ''})"


def _beside_hybrid_tls(uses: Iterable[Use]) -> Iterator[str]:
    """The scanner is content once a hybrid group comes first. The lead should know what that leaves."""
    for use in uses:
        if use.purpose == "tls" and use.status == "ok":
            if groups := _CLASSICAL_GROUP.findall(use.snippet):
                yield f"{', '.join(groups)} in {use.path} (fallback for older peers)"
            yield "any TLS 1.2 connection, and the certificates"
