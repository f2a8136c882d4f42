"""The cache's folder: one JSON file for each tree, named after a sample of that tree's content.

A file is replaced whole and starts with its checksum. Any fault here only makes a scan a cold one.
"""

import hashlib
import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from heapq import nsmallest
from pathlib import Path
from typing import Any

from shiproom.guard.shapes import own_credentials
from shiproom.scanner.tracked import repository_top

MAX_BYTES = 256_000_000
MAX_FILES = 1000
SAMPLE = 12
# Snippets are masked by the guard, so its code decides results too.
CODE = ("scanner", "guard")
SUFFIX = ".scan"


def user_cache() -> Path | None:
    """For a scan outside any workspace. None for an account without a home."""
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (Path's would raise)
    folder = Path(os.environ.get("SHIPROOM_SCAN_CACHE") or f"{base}/shiproom/scans")
    return folder if folder.is_absolute() else None


@cache
def scanner_version() -> bytes:
    """A digest of the scanner's code and rules, of Python's version, and of every library's."""
    digest = hashlib.sha256(sys.version.encode())
    for part in CODE:
        for folder, subfolders, names in os.walk(Path(__file__).parents[2] / part):
            subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
            for name in sorted(names):
                content = Path(folder, name).read_bytes()
                digest.update(b"%b %d %b" % (os.fsencode(name), len(content), content))
    installed: set[str] = set()
    for folder in sys.path:
        with suppress(OSError):
            installed.update(name for name in os.listdir(folder) if name.endswith(".dist-info"))  # noqa: PTH208
    digest.update(repr(sorted(installed)).encode())
    return digest.digest()


class CacheFolder:
    def __init__(self, folder: Path, content_ids: Iterable[str]) -> None:
        self._folder = folder
        # A result that was made without knowing a credential has not masked it.
        self._key = hashlib.sha256(scanner_version() + repr(sorted(own_credentials())).encode()).digest()
        # Trees that share most files share most of their lowest ids, wherever they were checked out.
        self._name = [self._key.hex()[:8], *(each[:10] for each in nsmallest(SAMPLE, set(content_ids)))]

    @staticmethod
    def is_usable(folder: Path, scanned: Path | None) -> bool:
        """It must be ours alone, and not a part of what is scanned: whoever writes it decides the result."""
        try:
            if scanned and folder.resolve().is_relative_to(repository_top(scanned) or scanned):
                return False
            folder.mkdir(0o700, parents=True, exist_ok=True)
            status = folder.stat()
        except OSError:
            return False
        return status.st_uid == os.geteuid() and not status.st_mode & 0o077

    def load(self) -> Any:
        """What was saved for the most similar tree, or None."""
        with suppress(OSError):
            shared = {
                each: len(set(self._name[1:]).intersection(each.name.removesuffix(SUFFIX).split("-")))
                for each in os.scandir(self._folder)
                if each.name.startswith(self._name[0]) and each.name.endswith(SUFFIX)
            }
            if most := max(shared.values(), default=0):
                nearest = max((each for each in shared if shared[each] == most), key=last_used)
                checksum, _, body = Path(nearest).read_bytes().partition(b"\n")
                if checksum == self._checksum(body):
                    os.utime(nearest)
                    return json.loads(body)
                Path(nearest).unlink()
        return None

    def save(self, content: object) -> None:
        body = json.dumps(content, separators=(",", ":"), check_circular=False).encode()
        if len(body) > MAX_BYTES // 2:
            return
        draft = self._folder / f"draft.{os.urandom(8).hex()}{SUFFIX}"
        try:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:  # noqa: PTH123
                file.writelines([self._checksum(body), b"\n", body])
            draft.replace(self._folder / ("-".join(self._name) + SUFFIX))
            self._trim()
        except OSError:
            with suppress(OSError):
                draft.unlink()

    def _checksum(self, body: bytes) -> bytes:
        return hashlib.sha256(self._key + body).hexdigest().encode()

    def _trim(self) -> None:
        """The least recently used go first, and with them the drafts of killed processes."""
        room, ours = MAX_BYTES, (each for each in os.scandir(self._folder) if each.name.endswith(SUFFIX))
        for count, each in enumerate(sorted(ours, key=last_used, reverse=True), 1):
            room -= each.stat().st_size
            if room < 0 or count > MAX_FILES:
                Path(each).unlink(missing_ok=True)


def last_used(entry: os.DirEntry[str]) -> int:
    return entry.stat().st_mtime_ns
