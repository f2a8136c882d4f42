"""The scans of base and candidate, and the cryptography that differs between them."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from shiproom.roles.reviewer.checks.change import ChangeUnderReview
from shiproom.scanner import KEPT, WEAK, ScanFinding, ScanReport, Use
from shiproom.scanner.algorithms import POST_QUANTUM
from shiproom.scanner.compare import essence, without
from shiproom.scanner.output.cbom import HYBRID_NAMES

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

    @property
    def generated(self) -> frozenset[str]:
        """A file that only now says that it is generated is taken for source."""
        return frozenset(self.before.files.generated) & frozenset(self.after.files.generated)

    @property
    def stale(self) -> list[Use]:
        """Copies of the finding's uses that stay open in generated files."""
        mine = self.finding.fingerprint if self.finding else ""
        was = {(use.path, essence(use)) for use in self.before.uses if use.finding == mine}
        return [
            use
            for use in self.after.uses
            if use.path in self.generated - self.paths
            and use.status in WEAK
            and (use.path, essence(use)) in was
        ]

    def cryptography(self) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
        """Before, after, and what stays classical in the files that were changed."""
        # A list of SSH methods is one snippet, so all that stays in it looks replaced as well.
        listed = _ssh_names(self.before) & _ssh_names(self.after)
        removed, added = (
            [use for use in uses if (use.path, use.line, use.algorithm) not in listed]
            for uses in (self.removed, self.added)
        )
        before = phrases(use.algorithm for use in removed)
        after = phrases(_name_of(use) for use in added if use.status == "ok")
        is_tls = {use.purpose for use in removed} == {"tls"}
        if before and not after:
            marked = any(use.status in KEPT for use in self.added)
            unnamed = "TLS without that setting" if is_tls else "nothing that the scanner recognises"
            after = ("no new algorithm" if marked else unnamed,)
        classical = [use for use in self._near(self.after) if use.status in (*WEAK, *KEPT)]
        # The card has room for a few, and what this change keeps matters most.
        classical.sort(key=lambda use: use.status not in KEPT)
        stale = (f"{use.family} in {use.path} (generated, and not rebuilt)" for use in self.stale)
        return before, after, phrases([*stale, *map(_stays, classical), *_beside_hybrid(added, is_tls)])

    def _near(self, report: ScanReport) -> list[Use]:
        paths = self.paths - self.generated | ({self.finding.path} if self.finding else set())
        return [use for use in report.uses if use.path in paths]


def surplus(uses: Iterable[Use], others: Iterable[Use]) -> list[Use]:
    """Those without a twin among the others. A use that only moved has one; the nearest goes first."""
    extra, twins = list(uses), list(others)
    likenesses: list[Callable[[Use], Hashable]] = [
        lambda use: (use.path, use.scope, likeness(use)),
        lambda use: (use.path, likeness(use)),
        likeness,
    ]
    for alike in likenesses:
        extra, twins = without(extra, twins, alike), without(twins, extra, alike)
    return extra


def likeness(use: Use) -> Hashable:
    return use.algorithm, use.status, use.sunset, "".join(use.snippet.split())


def by_fingerprint(report: ScanReport) -> dict[str, ScanFinding]:
    return {finding.fingerprint: finding for finding in (*report.findings, *report.kept)}


def phrases(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))


def _name_of(use: Use) -> str:
    """The scanner has one name for the hybrid, which is the one that TLS uses."""
    is_ssh_hybrid = use.language == "openssh" and use.algorithm == HYBRID_NAMES["TLS"]
    return HYBRID_NAMES["SSH"] if is_ssh_hybrid else use.algorithm


def _stays(use: Use) -> str:
    how = use.status if use.status in KEPT else "still open"
    return f"{use.algorithm} in {use.path} ({how}{f' until {use.sunset}' if use.sunset else ''})"


def _ssh_names(report: ScanReport) -> set[tuple[str, int, str]]:
    return {(use.path, use.line, use.algorithm) for use in report.uses if use.language == "openssh"}


def _beside_hybrid(uses: Iterable[Use], is_tls: bool) -> Iterator[str]:
    """The scanner is content once a hybrid comes first. The lead should know what that leaves."""
    for use in uses:
        if use.purpose == "tls" and use.status == "ok":
            is_tls = True
            if groups := _CLASSICAL_GROUP.findall(use.snippet):
                yield f"{', '.join(groups)} in {use.path} (fallback for older peers)"
        elif use.language == "openssh" and use.family in POST_QUANTUM:
            yield f"the other key exchanges in {use.path} (fallback for older peers), and the SSH keys"
    if is_tls:
        yield "any TLS 1.2 connection, and the certificates"
