"""Reads a large tree on several cores. Workers are spawned: forking a process that has threads is unsafe."""

import gc
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from shiproom.errors import Unavailable
from shiproom.scanner.files import ScanFile
from shiproom.scanner.model import Options
from shiproom.scanner.reader import FileResult, Reader, package_of

BATCH_BYTES = 3_000_000
# A scan makes millions of small objects and hardly any cycles.
GC_THRESHOLD = 200_000
_reader: Reader


def read_in_parallel(
    root: Path, entries: list[ScanFile], options: Options, workers: int
) -> Iterator[list[FileResult]]:
    pool = ProcessPoolExecutor(
        workers, multiprocessing.get_context("spawn"), _start, (root, entries, options)
    )
    try:
        yield from pool.map(_read, batches(entries))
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


def _start(root: Path, entries: list[ScanFile], options: Options) -> None:
    global _reader
    gc.set_threshold(GC_THRESHOLD)
    _reader = Reader(root, entries, options)


def _read(batch: list[ScanFile]) -> list[FileResult]:
    return [_reader.read(entry) for entry in batch]
