"""A process's descendants, as Linux's /proc shows them."""

import os
import re
import signal
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    threads: int
    started: int
    resident: int
    ended: bool

    @classmethod
    def read(cls, pid: int) -> "Process | None":
        try:
            fields = _read_stat(pid).rpartition(b")")[2].split()
            parent, threads, started, pages = (int(fields[index]) for index in (1, 17, 19, 21))
        except (OSError, IndexError):
            return None
        return cls(pid, parent, threads, started, pages * os.sysconf("SC_PAGE_SIZE"), fields[0] in b"ZX")

    def own_memory(self) -> int:
        """Its share of its pages. Dearer to read than `resident`, which counts shared ones in full."""
        with suppress(OSError):
            if share := re.search(
                r"^Pss: +(\d+)", Path(f"/proc/{self.pid}/smaps_rollup").read_text(), re.MULTILINE
            ):
                return int(share[1]) * 1024
        return self.resident

    def end(self) -> None:
        """Kill it and wait. The start time tells it from a later process with the same id."""
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline:
            now = Process.read(self.pid)
            if now is None or now.ended or now.started != self.started:
                return
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)
            time.sleep(0.002)


def descendants(pid: int) -> list[Process]:
    """Parents before their children."""
    children = defaultdict(list)
    with suppress(FileNotFoundError):
        for name in os.listdir("/proc"):  # noqa: PTH208  (a Path for each would double the time)
            if name.isdigit() and (process := Process.read(int(name))):
                children[process.parent].append(process)
    found = children.pop(pid, [])
    for process in found:
        found.extend(children.pop(process.pid, []))
    return found


def _read_stat(pid: int) -> bytes:
    """Without Python's file objects: a sandbox's watch reads this for every process, five times a second."""
    handle = os.open(f"/proc/{pid}/stat", os.O_RDONLY)
    try:
        return os.read(handle, 4096)
    finally:
        os.close(handle)
