"""What two scans of one repository have in common."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TypeVar

from shiproom.scanner.model import OPEN, ScanFinding, ScanReport, Use
from shiproom.scanner.sighting import CHOSEN

Id = TypeVar("Id")
RELATIVES = {"ECDSA": "EC", "ECDH": "EC"}


def content(finding: ScanFinding) -> str:
    """Twins in different files share this, and differ by a suffix."""
    return finding.fingerprint.partition("-")[0]


def essence(use: Use) -> tuple[str, str, str]:
    return use.family, use.algorithm, "".join(use.snippet.split())


def match_findings(old: Mapping[Id, ScanFinding], new: Iterable[ScanFinding]) -> dict[Id, ScanFinding]:
    """Each old finding's successor, one to one. An id that is missing from the result is gone."""
    likenesses: list[Callable[[ScanFinding], Hashable]] = [
        lambda each: (content(each), each.path),
        content,
        lambda each: (each.path, each.family, each.purpose),
        lambda each: (each.path, each.family),
        lambda each: (each.path, RELATIVES.get(each.family, each.family)),
    ]
    matched: dict[Id, ScanFinding] = {}
    free = list(new)
    for likeness in likenesses:
        alike = defaultdict(list)
        for finding in reversed(free):
            alike[likeness(finding)].append(finding)
        for key, finding in old.items():
            if key not in matched and alike[likeness(finding)]:
                matched[key] = alike[likeness(finding)].pop()
        taken = {id(each) for each in matched.values()}
        free = [each for each in free if id(each) not in taken]
    return matched


def new_uses(before: ScanReport, after: ScanReport) -> tuple[Use, ...]:
    """Open uses that were not open before. One that only moved, within a file or to another, is not new."""
    known, fresh = (
        [use for use in report.uses if use.finding and use.status in OPEN and use.api != CHOSEN]
        for report in (before, after)
    )
    likenesses: list[Callable[[Use], Hashable]] = [
        lambda use: (use.path, use.scope, essence(use)),
        lambda use: (use.path, essence(use)),
        essence,
        lambda use: (use.path, use.scope, use.algorithm, use.api),
    ]
    for likeness in likenesses:
        known, fresh = without(known, fresh, likeness), without(fresh, known, likeness)
    return tuple(sorted(fresh, key=lambda use: (use.path, use.start_byte)))


def without(uses: list[Use], others: list[Use], likeness: Callable[[Use], Hashable]) -> list[Use]:
    counts, left = Counter(map(likeness, others)), []
    for use in uses:
        counts[likeness(use)] -= 1
        if counts[likeness(use)] < 0:
            left.append(use)
    return left
