"""The `shiproom up` under test: killed, started again, and measured together with its signer."""

import os
import re
import signal
from contextlib import suppress
from pathlib import Path

from shiproom.sandbox.processes import descendants
from tests.support.workspaces import Served


class Worker:
    def __init__(self, rig: Served) -> None:
        self._rig = rig
        self.kills = 0
        self.peak_mb = 0.0
        self.start()

    def start(self) -> None:
        self._process = self._rig.up()
        children = (child.pid for child in descendants(self._process.pid))
        self._pids = [self._process.pid, next(filter(_is_signer, children))]

    def kill(self) -> None:
        """Every other time the signer goes with it."""
        self.note_peak()
        self.kills += 1
        for pid in self._pids[: 1 + self.kills % 2]:
            os.kill(pid, signal.SIGKILL)
        self._process.wait()

    def note_peak(self) -> None:
        self.peak_mb = max(self.peak_mb, sum(_memory_mb(pid, "VmHWM") for pid in self._pids))

    def memory_mb(self) -> float:
        return sum(_memory_mb(pid, "VmRSS") for pid in self._pids)

    def cpu_seconds(self) -> float:
        return sum(map(_cpu_seconds, self._pids))


def _is_signer(pid: int) -> bool:
    with suppress(OSError):
        return b"signer" in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")
    return False


def _memory_mb(pid: int, figure: str) -> float:
    return int(re.findall(rf"{figure}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def _cpu_seconds(pid: int) -> float:
    """Its own, and that of the children it has waited for."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
