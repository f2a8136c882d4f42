"""A whole scan: list the files, read those that the cache cannot answer for, and rank what they hold."""

import os
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from shiproom.errors import Interrupted, ShiproomError
from shiproom.scanner.cache.results import CachedResults
from shiproom.scanner.cache.store import CacheFolder
from shiproom.scanner.files import Listing, ScanFile
from shiproom.scanner.grouping import build_report
from shiproom.scanner.inputs import Dependency, Inputs
from shiproom.scanner.lifetimes import Lifetimes
from shiproom.scanner.model import Coverage, Gap, Location, Options, ScanReport, Use
from shiproom.scanner.reader import FileResult, Reader, package_of
from shiproom.scanner.runtimes.inventory import take_inventory
from shiproom.scanner.sighting import CHOSEN, NAMED, NAMES, OFFERED, PASSED
from shiproom.scanner.tree import MAX_BYTES, FolderTree, Tree
from shiproom.scanner.wrappers import choices

# Below this much source, starting a worker costs more than it saves.
BYTES_PER_WORKER = 6_000_000


def scan(
    folder: Path | Tree,
    options: Options | None = None,
    *,
    only: Sequence[str] = ("",),
    cache: Path | None = None,
    progress: Callable[[int, int], None] | None = None,
    should_stop: Callable[[], bool] | None = None,
    seconds: float = 1800,
) -> ScanReport:
    """Safe from any thread. `only` names files and folders within `folder`; `cache` is a private folder."""
    if isinstance(folder, Path) and not folder.is_dir():
        raise ShiproomError(f"There is no folder {folder}.")
    tree = FolderTree(folder) if isinstance(folder, Path) else folder
    deadline = time.monotonic() + seconds

    def go_on() -> None:
        if should_stop and should_stop():
            raise Interrupted("The scan was stopped.")
        if time.monotonic() > deadline:
            what = tree.folder or "the commit"
            raise ShiproomError(
                f"The scan of {what} took more than {seconds:.0f} seconds. Scan a part of it."
            )

    listing = Listing(tree, options or Options())
    for path in only:
        listing.add(path)
    listed = {entry.path: entry for entry in listing.entries}
    entries = sorted(
        (each for each in listed.values() if each.kind != "prose"),
        key=lambda each: (package_of(each), each.path),
    )
    inputs = Inputs(tree, {*listed, *listing.pin_files}, listing.options)
    reader = Reader(inputs, entries)
    store, ids = None, dict.fromkeys(listed, "")
    if cache and CacheFolder.is_usable(cache, tree.folder):
        ids = {each.path: tree.content_id(each.path) for each in entries}
        store = CacheFolder(cache, ids.values())
    cached = CachedResults(store and store.load(), entries, ids, inputs, reader)
    results = {each.path: result for each in entries if (result := cached.earlier(each))}
    pending = [each for each in entries if each.path not in results]
    go_on()
    with closing(read_all(tree, reader, entries, pending)) as batches:
        for batch in batches:
            go_on()
            for result, dependencies in batch:
                results[result.path] = result
                if store:
                    cached.keep(result, dependencies)
            if progress:
                progress(len(results), len(entries))
    outcomes = [results[each.path] for each in entries]
    documents = [each.path for each in listed.values() if each.kind == "prose"]
    lifetimes = Lifetimes(inputs, documents, cached.remember)
    uses, sites = distinct_uses(outcomes), {each.path: each.sites for each in outcomes if each.sites}
    pinned = take_inventory(inputs, listing.pin_files, sites, uses)
    report = build_report(uses + pinned.uses, coverage(listing, outcomes), listing.options, lifetimes.of)
    if store and cached.has_news and not tree.has_changed:
        store.save(cached.to_json())
    return replace(report, protocols=pinned.protocols, libraries=pinned.libraries)


def read_all(
    tree: Tree, reader: Reader, entries: list[ScanFile], pending: list[ScanFile]
) -> Generator[list[tuple[FileResult, set[Dependency]]], None, None]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, sum(min(each.size, MAX_BYTES) for each in pending) // BYTES_PER_WORKER)
    if workers > 1:
        from shiproom.scanner.workers import read_in_parallel

        yield from read_in_parallel(tree, reader, entries, pending, workers)
    else:
        yield from ([reader.result(entry)] for entry in pending)


def distinct_uses(outcomes: list[FileResult]) -> list[Use]:
    """A name that a known call takes its algorithm from is counted at that call.

    It keeps a place of its own in a list, and where it is passed to a helper in another file.
    Passed to any other helper, it is listed as a call of a wrapper. Elsewhere it follows that call.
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
    counted[CHOSEN] = {use.literal for use in names}
    own = [use for use in names if use.via or use.literal not in counted[use.api]]
    taken = [use for use in names if not use.via and use.literal in counted[use.api]]
    return [*calls, *own, *choices(taken, calls)]


def coverage(listing: Listing, outcomes: list[FileResult]) -> Coverage:
    counted = [each for each in outcomes if not each.is_idle]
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
