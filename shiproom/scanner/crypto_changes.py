"""Whether two scans differ in their cryptography. The gate's `crypto` and `scoped` modes rest on this.

"No change" is transitive. So pushes that pass one by one also pass when `judge` compares only their ends.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Literal

from shiproom.scanner.algorithms import POST_QUANTUM
from shiproom.scanner.compare import without
from shiproom.scanner.model import KEPT, ScanReport, Use
from shiproom.scanner.parsers import language_of
from shiproom.scanner.sighting import CHOSEN

# What a formatter changes: spaces, a comma before a closing bracket, a semicolon, and the kind of quote.
LAYOUT = re.compile(r"\s+|,(?=\s*[)\]}])|[;\"'`]")
# A snippet is cut at a fixed length before the layout is taken out, so its end is not compared.
COMPARED_LENGTH = 100


@dataclass(frozen=True)
class CryptoChange:
    """The place is in the new tree, except for a removed use. `line` is 0 for a whole file."""

    kind: Literal["added", "removed", "altered", "unreadable"]
    path: str
    line: int
    description: str

    def __str__(self) -> str:
        return f"{self.path}{f':{self.line}' if self.line else ''}: {self.description}"


def crypto_changes(before: ScanReport, after: ScanReport) -> list[CryptoChange]:
    """A use that only moved, to another line, function or file, is no change."""
    (old, old_forms), (new, new_forms) = watched(before), watched(after)
    forms = old_forms | new_forms
    gone, come = unmatched(old, new, lambda use: forms[id(use)])
    changes = [*differences(gone, come, after), *newly_unread(before, after)]
    if not changes:
        changes += newly_in_part(before, after, old, new, lambda use: forms[id(use)])
    return sorted(set(changes), key=lambda each: (each.path, each.line, each.description))


def watched(report: ScanReport) -> tuple[list[Use], dict[int, Hashable]]:
    """The uses that count, and by `id` what must stay the same of each. A note marks half of a hybrid."""
    uses = [use for use in report.uses if use.status != "ok" or use.family in POST_QUANTUM or use.note]
    # A chosen name changes only with the call that takes it, which is named.
    uses = [use for use in uses if use.api != CHOSEN]
    generated = frozenset(report.files.generated)

    def form(use: Use) -> Hashable:
        # Each build may name its variables anew.
        code = "" if use.path in generated else LAYOUT.sub("", use.snippet)[:COMPARED_LENGTH]
        return use.family, use.algorithm, use.api, use.side, use.status, use.sunset, bool(use.note), code

    return uses, {id(use): form(use) for use in uses}


def unmatched(old: list[Use], new: list[Use], form: Callable[[Use], Hashable]) -> tuple[list[Use], list[Use]]:
    """Among equal uses, those that kept their place are matched first, so that the right one is named."""
    likenesses: list[Callable[[Use], Hashable]] = [
        lambda use: (form(use), use.path, use.scope),
        lambda use: (form(use), use.path),
        form,
    ]
    for likeness in likenesses:
        old, new = without(old, new, likeness), without(new, old, likeness)
    return old, new


def differences(gone: list[Use], come: list[Use], after: ScanReport) -> Iterator[CryptoChange]:
    earlier: dict[Hashable, list[Use]] = {}
    for use in reversed(gone):
        earlier.setdefault((use.path, use.scope, use.family), []).append(use)
    for use in come:
        if alike := earlier.get((use.path, use.scope, use.family)):
            old, new = named(alike.pop()), named(use)
            words = f"alters {old}" if old == new else f"changes {old} to {new}"
            yield CryptoChange("altered", use.path, use.line, words)
        else:
            yield CryptoChange("added", use.path, use.line, f"adds {named(use)}")
    unread = {gap.path: gap.reason for gap in after.files.not_assessed}
    for use in (use for uses in earlier.values() for use in uses):
        if use.path in unread:
            yield unreadable(use.path, unread[use.path])
        else:
            yield CryptoChange("removed", use.path, use.line, f"removes {named(use)}")


def newly_unread(before: ScanReport, after: ScanReport) -> Iterator[CryptoChange]:
    """Code in a language that we read must not get in by being too large or too odd for the scanner."""
    old, new = (
        {gap.path: gap.reason for gap in report.files.not_assessed if language_of(gap.path)}
        for report in (before, after)
    )
    if len(new) > len(old):
        yield from (unreadable(path, reason) for path, reason in new.items() if path not in old)


def newly_in_part(
    before: ScanReport, after: ScanReport, old: list[Use], new: list[Use], form: Callable[[Use], Hashable]
) -> Iterator[CryptoChange]:
    """The use is still seen, but the rest of its file no longer is."""
    was, now = ({gap.path: gap.reason for gap in report.files.read_in_part} for report in (before, after))
    more = Counter(form(use) for use in new if use.path in now)
    more -= Counter(form(use) for use in old if use.path in was)
    found = {use.path for use in new if use.path in now and more[form(use)]}
    yield from (unreadable(path, now[path]) for path in found.difference(was) or found)


def unreadable(path: str, reason: str) -> CryptoChange:
    return CryptoChange("unreadable", path, 0, f"cannot be scanned: {reason}")


def named(use: Use) -> str:
    name = f"an algorithm {use.algorithm}" if use.algorithm.startswith("chosen") else use.algorithm
    if use.status in KEPT:
        return f"{name} ({use.status}{f' until {use.sunset}' if use.sunset else ''})"
    return name if use.status == "ok" else f"{name} ({use.status})"
