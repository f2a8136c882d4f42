"""The files of one scan, whether a folder holds them or a Git commit."""

import hashlib
import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Literal

MAX_BYTES = 4_000_000
CHUNK_BYTES = 65_536
EntryType = Literal["folder", "file", "link", "other"]


class Tree(ABC):
    """Paths count from its top. What cannot be read raises `OSError`."""

    # Where it lies on disk, if it does.
    folder: Path | None = None
    # Whether a file changed while the scan ran.
    has_changed = False

    @abstractmethod
    def children(self, prefix: str) -> dict[str, EntryType]:
        """`prefix` is empty, or a folder's path and a slash."""

    @abstractmethod
    def is_folder(self, path: str) -> bool: ...

    @abstractmethod
    def size(self, path: str) -> int: ...

    @abstractmethod
    def read(self, path: str) -> bytes:
        """Of a file that is larger than `MAX_BYTES`, only one byte more."""

    @abstractmethod
    def head(self, path: str, count: int) -> bytes: ...

    @abstractmethod
    def content_id(self, path: str) -> str:
        """Differs wherever `read` does."""

    @abstractmethod
    def leads_out(self, link: str) -> bool: ...


class FolderTree(Tree):
    folder: Path

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._top = f"{self.folder}/"
        self._ids: dict[str, str] = {}

    def children(self, prefix: str) -> dict[str, EntryType]:
        return {each.name: entry_type(each) for each in os.scandir(self._top + prefix)}

    def is_folder(self, path: str) -> bool:
        return (self.folder / path).is_dir()

    def size(self, path: str) -> int:
        return os.lstat(self._top + path).st_size

    def read(self, path: str) -> bytes:
        try:
            data = self.head(path, MAX_BYTES + 1)
        except OSError as error:
            self._saw(path, f"error-{error.errno}")
            raise
        self._saw(path, hashlib.sha256(data).hexdigest())
        return data

    def head(self, path: str, count: int) -> bytes:
        # A file object would double the system calls, and a rescan is mostly those.
        handle = os.open(self._top + path, os.O_RDONLY)
        try:
            data = os.read(handle, min(count, CHUNK_BYTES))
            while len(data) < count and (more := os.read(handle, min(count - len(data), len(data) + 1))):
                data += more
            return data
        finally:
            os.close(handle)

    def content_id(self, path: str) -> str:
        """Always from the bytes: a time stamp can stay the same when they change."""
        if path not in self._ids:
            try:
                self.read(path)
            except OSError:
                return self._ids[path]
        return self._ids[path]

    def leads_out(self, link: str) -> bool:
        return not Path(os.path.realpath(self._top + link)).is_relative_to(self.folder)

    def _saw(self, path: str, content_id: str) -> None:
        if self._ids.setdefault(path, content_id) != content_id:
            self.has_changed = True


def entry_type(entry: os.DirEntry[str]) -> EntryType:
    if entry.is_symlink():
        return "link"
    return "file" if entry.is_file() else "folder" if entry.is_dir() else "other"
