"""Reads a large tree on several cores. Workers are spawned: forking a process that has threads is unsafe."""

import gc
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from shiproom.errors import Unavailable
from shiproom.scanner.files import ScanFile
from shiproom.scanner.inputs import Dependency, Inputs
from shiproom.scanner.reader import FileResult, Mentions, Reader, package_of
from shiproom.scanner.tree import Tree

BATCH_BYTES = 3_000_000
# A scan makes millions of small objects and hardly any cycles.
GC_THRESHOLD = 200_000
Results = list[tuple[FileResult, set[Dependency]]]
_reader: Reader
_tree: Tree


def read_in_parallel(
    tree: Tree, reader: Reader, entries: list[ScanFile], pending: list[ScanFile], workers: int
) -> Iterator[Results]:
    start = tree, reader.inputs, entries, reader.mentions
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start, start)
    try:
        for results, has_changed in pool.map(_read, batches(pending)):
            tree.has_changed |= has_changed
            yield results
    except BrokenProcessPool:
        raise Unavailable("A scan worker died, perhaps for lack of memory.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def batches(entries: list[ScanFile]) -> Iterator[list[ScanFile]]:
    """A small package stays whole, so that only one worker has to learn it."""
    batch: list[ScanFile] = []
    size = 0
    for entry in entries:
        if size > BATCH_BYTES or (size > BATCH_BYTES // 8 and package_of(entry) != package_of(batch[-1])):
            yield batch
            batch, size = [], 0
        batch.append(entry)
        size += entry.size
    yield batch


def _start(tree: Tree, inputs: Inputs, entries: list[ScanFile], mentions: Mentions) -> None:
    global _reader, _tree
    gc.set_threshold(GC_THRESHOLD)
    _reader, _tree = Reader(inputs, entries, mentions), tree


def _read(batch: list[ScanFile]) -> tuple[Results, bool]:
    return [_reader.result(entry) for entry in batch], _tree.has_changed
