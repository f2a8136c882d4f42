"""A whole scan: list the files, read them on as many cores as pay off, and rank what they hold."""

import os
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from shiproom.errors import Interrupted, ShiproomError
from shiproom.scanner.files import Listing, ScanFile
from shiproom.scanner.grouping import build_report
from shiproom.scanner.lifetimes import Lifetimes
from shiproom.scanner.model import Coverage, Gap, Location, Options, ScanReport, Use
from shiproom.scanner.reader import FileResult, Reader, package_of
from shiproom.scanner.runtimes.inventory import take_inventory
from shiproom.scanner.sighting import NAMED, NAMES, OFFERED, PASSED
from shiproom.scanner.source import MAX_BYTES

# Below this much source, starting a worker costs more than it saves.
BYTES_PER_WORKER = 6_000_000


def scan(
    folder: Path,
    options: Options | None = None,
    *,
    only: Sequence[str] = ("",),
    progress: Callable[[int, int], None] | None = None,
    should_stop: Callable[[], bool] | None = None,
    seconds: float = 1800,
) -> ScanReport:
    """Safe from any thread. `only` names files and folders within `folder`."""
    if not folder.is_dir():
        raise ShiproomError(f"There is no folder {folder}.")
    deadline = time.monotonic() + seconds
    listing = Listing(folder.resolve(), options or Options())
    for path in only:
        listing.add(path)
    unique = {entry.path: entry for entry in listing.entries}.values()
    entries = sorted(
        (each for each in unique if each.kind != "prose"), key=lambda each: (package_of(each), each.path)
    )
    outcomes = []
    with closing(read_all(listing, entries)) as results:
        for outcome in results:
            if should_stop and should_stop():
                raise Interrupted("The scan was stopped.")
            if time.monotonic() > deadline:
                raise ShiproomError(
                    f"The scan of {folder} took more than {seconds:.0f} seconds. Scan a part of it."
                )
            outcomes += outcome
            if progress:
                progress(len(outcomes), len(entries))
    lifetimes = Lifetimes(
        listing.root, [each.path for each in unique if each.kind == "prose"], listing.options.today
    )
    uses, sites = distinct_uses(outcomes), {each.path: each.sites for each in outcomes if each.sites}
    pinned = take_inventory(listing.root, listing.pin_files, sites, uses, listing.options)
    report = build_report(
        uses + pinned.uses, coverage(listing, entries, outcomes), listing.options, lifetimes.of
    )
    return replace(report, protocols=pinned.protocols, libraries=pinned.libraries)


def read_all(listing: Listing, entries: list[ScanFile]) -> Generator[list[FileResult], None, None]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, sum(min(each.size, MAX_BYTES) for each in entries) // BYTES_PER_WORKER)
    if workers > 1:
        from shiproom.scanner.workers import read_in_parallel

        yield from read_in_parallel(listing.root, entries, listing.options, workers)
    else:
        reader = Reader(listing.root, entries, listing.options)
        yield from ([reader.read(entry)] for entry in entries)


def distinct_uses(outcomes: list[FileResult]) -> list[Use]:
    """A name that a known call takes its algorithm from is counted at that call.

    It keeps a place of its own in a list, and where it is passed to a helper in another file.
    Passed to any other helper, it is listed as a call of a wrapper.
    """
    uses = [use for outcome in outcomes for use in outcome.uses]
    settings = {location for outcome in outcomes for location in outcome.claimed}
    calls = [use for use in uses if use.api not in NAMES]
    counted: dict[str, set[Location | None]] = {
        OFFERED: set(),
        NAMED: {use.literal for use in calls},
        PASSED: {use.literal for use in calls if use.literal and use.literal.path == use.path},
    }
    names = [use for use in uses if use.api in NAMES and use.literal not in settings]
    return calls + [use for use in names if use.via or use.literal not in counted[use.api]]


def coverage(listing: Listing, entries: list[ScanFile], outcomes: list[FileResult]) -> Coverage:
    """Data files are only searched for keys, so they count only when they hold one or cannot be read."""
    data = {each.path for each in entries if each.kind == "data"}
    counted = [each for each in outcomes if each.uses or each.unread or each.path not in data]
    unread = [*listing.gaps, *(Gap(each.path, each.unread) for each in counted if each.unread)]
    in_part = [Gap(each.path, each.in_part) for each in counted if each.in_part]
    return Coverage(
        read=sum(not each.unread for each in counted),
        read_in_part=tuple(sorted(in_part, key=lambda gap: gap.path)),
        not_assessed=tuple(sorted(set(unread), key=lambda gap: gap.path)),
        left_out=len(listing.left_out),
        left_out_paths=tuple(sorted(listing.left_out)),
        generated=tuple(sorted(each.path for each in outcomes if each.is_generated)),
    )
