"""Temporary folders. A process keeps its own under one root, which it locks for as long as it lives."""

import atexit
import fcntl
import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from shiproom.errors import Interrupted, Unavailable

_PREFIX = "shiproom-scratch-"
_roots: dict[int, Path] = {}
_creating = threading.Lock()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    try:
        folder = Path(tempfile.mkdtemp(dir=_root()))
    except OSError as error:
        raise Unavailable(f"Cannot make a temporary folder: {error.strerror}.") from None
    try:
        yield folder
    finally:
        remove_folder(folder)


def sweep_scratch() -> int:
    """Remove what killed processes left behind, and count the roots removed."""
    swept = 0
    for root in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            handle = os.open(root, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                if os.fstat(handle).st_uid == os.getuid() and _try_lock(handle):
                    remove_folder(root)
                    swept += 1
            finally:
                os.close(handle)
    return swept


def remove_folder(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except FileNotFoundError:
        pass
    except (OSError, RecursionError):
        # Go leaves its modules read-only, and a test may nest folders deeper than Python recurses.
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, folder], capture_output=True, check=False)


@contextmanager
def folder_lock(
    folder: Path, seconds: float, should_stop: Callable[[], bool] = lambda: False
) -> Iterator[None]:
    """Keeps out other threads and processes. The kernel lifts it when its holder dies."""
    deadline = time.monotonic() + seconds
    handle = os.open(folder, os.O_RDONLY)
    try:
        while not _try_lock(handle):
            if should_stop():
                raise Interrupted("The job was stopped.")
            if time.monotonic() > deadline:
                raise Unavailable(f"Another job has kept {folder} busy for {seconds:g} seconds.")
            time.sleep(0.05)
        yield
    finally:
        os.close(handle)


def _try_lock(handle: int) -> bool:
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _root() -> Path:
    with _creating:
        root = _roots.get(os.getpid())
        if root is None or not root.is_dir():
            # It gets the name that a sweep looks for only once it is locked.
            draft = Path(tempfile.mkdtemp(prefix=f".{_PREFIX}")).resolve()
            fcntl.flock(os.open(draft, os.O_RDONLY), fcntl.LOCK_EX)
            root = _roots[os.getpid()] = draft.rename(draft.with_name(draft.name[1:]))
            atexit.register(remove_folder, root)
        return root
