"""Watching one command: its limits, its output, and that nothing of it outlives the call."""

import os
import resource
import selectors
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from shiproom.errors import Interrupted, Unavailable
from shiproom.sandbox.processes import Process, descendants

Limit = Literal["time", "memory", "output", "processes", "disk"]

_READY = b"shiproom: ready\n"
# The command starts only when told to: by then its limits are set, and it is sure to die with us.
_GATE = f'echo "{_READY.decode().strip()}"; read -r _ && exec /bin/sh -c "$1" </dev/null'
_POLL_SECONDS = 0.2
_KEPT_BYTES = 4 * 2**20
DISK_RESERVE = 256 * 2**20


@dataclass(frozen=True)
class SandboxLimits:
    seconds: float = 900
    memory_mb: int = 4096
    output_mb: int = 128
    # Threads count too.
    processes: int = 2048
    file_mb: int = 8192


@dataclass(frozen=True)
class CommandResult:
    # None if the command never started, or a limit stopped it.
    exit_code: int | None
    output: str
    seconds: float
    exceeded: Limit | None
    # Hosts that it asked for and may not reach.
    refused_hosts: tuple[str, ...] = ()


def supervise(
    prefix: Sequence[str],
    command: str,
    env: Mapping[str, str],
    folder: Path,
    limits: SandboxLimits,
    should_stop: Callable[[], bool],
    pass_fds: Sequence[int] = (),
) -> CommandResult:
    """Run `prefix`, which must end by running the words that follow it."""
    try:
        process = subprocess.Popen(
            [*prefix, "/bin/sh", "-c", _GATE, "sh", command],
            cwd=folder,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
            pass_fds=pass_fds,
        )
    except OSError as error:
        raise Unavailable(f"Cannot start the sandbox: {error.strerror}.") from None
    with process:
        watch = _Watch(process, folder, limits)
        try:
            exceeded = watch.follow(should_stop)
        finally:
            watch.end_all()
    finished = watch.released and not exceeded
    return CommandResult(
        process.returncode if finished else None, watch.text(), time.monotonic() - watch.began, exceeded
    )


class _Watch:
    def __init__(self, process: subprocess.Popen[bytes], folder: Path, limits: SandboxLimits) -> None:
        assert process.stdin and process.stdout
        self.process, self.gate, self.pipe = process, process.stdin, process.stdout
        self.folder, self.limits = folder, limits
        self.began = time.monotonic()
        self.disk_floor = min(DISK_RESERVE, shutil.disk_usage(folder).free // 2)
        self.released = False
        self.first_processes: list[Process] = []
        self.output = bytearray()
        self.dropped = 0

    def follow(self, should_stop: Callable[[], bool]) -> Limit | None:
        next_look = self.began + _POLL_SECONDS
        with selectors.DefaultSelector() as selector:
            selector.register(self.pipe, selectors.EVENT_READ)
            while True:
                ended = self.process.poll() is not None
                if selector.select(0 if ended else 0.05 if selector.get_map() else 0.005):
                    if not self._read():
                        selector.unregister(self.pipe)
                elif ended:
                    return None
                if time.monotonic() >= next_look:
                    if should_stop():
                        raise Interrupted("The run was stopped.")
                    if exceeded := self._exceeded():
                        return exceeded
                    next_look = time.monotonic() + _POLL_SECONDS

    def end_all(self) -> None:
        # The first process of a PID namespace ends last, and takes every other with it.
        for process in self.first_processes:
            process.end()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def text(self) -> str:
        gap = f"\n[{self.dropped} bytes left out]\n".encode() if self.dropped else b""
        return (self.output[:_KEPT_BYTES] + gap + self.output[_KEPT_BYTES:]).decode(errors="replace")

    def _read(self) -> bool:
        chunk = self.pipe.read(2**16)
        self.output += chunk
        if not self.released and _READY in self.output:
            self.output.clear()
            self._release()
        if len(self.output) > 3 * _KEPT_BYTES:
            del self.output[_KEPT_BYTES : 2 * _KEPT_BYTES]
            self.dropped += _KEPT_BYTES
        return bool(chunk)

    def _release(self) -> None:
        self.first_processes = descendants(self.process.pid)
        with suppress(BrokenPipeError):
            for process in self.first_processes:
                _restrict(process.pid, self.limits)
            self.gate.write(b"\n")
            self.released = True

    def _exceeded(self) -> Limit | None:
        running = descendants(self.process.pid)
        memory = self.limits.memory_mb * 2**20
        if time.monotonic() - self.began > self.limits.seconds:
            return "time"
        if sum(process.threads for process in running) > self.limits.processes:
            return "processes"
        # Memory in use, not address space: Node and Go reserve far more than they touch.
        if sum(p.resident for p in running) > memory and sum(p.own_memory() for p in running) > memory:
            return "memory"
        if len(self.output) + self.dropped > self.limits.output_mb * 2**20:
            return "output"
        return "disk" if shutil.disk_usage(self.folder).free < self.disk_floor else None


def _restrict(pid: int, limits: SandboxLimits) -> None:
    """The kernel's own caps, which hold between two looks."""
    caps = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_FSIZE: limits.file_mb * 2**20,
        resource.RLIMIT_NPROC: 2 * limits.processes,
    }
    if sys.platform == "linux":
        for kind, cap in caps.items():
            # It is refused only where a lower cap holds already.
            with suppress(OSError, ValueError):
                resource.prlimit(pid, kind, (cap, cap))
        with suppress(OSError):
            Path(f"/proc/{pid}/oom_score_adj").write_text("1000")
