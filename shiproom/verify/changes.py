"""The difference between two trees, as a list that no Git setting can influence."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import sha256
from itertools import count
from typing import NamedTuple

from shiproom.errors import Refused
from shiproom.verify.objects import ObjectReader

FOLDER_MODES = (b"40000", b"040000")
FILE_MODES = (b"100644", b"100755")
SUBMODULE_MODE = b"160000"
MAX_PATHS = 1_000_000
MAX_DEPTH = 200
ENTRY = {size: re.compile(rb"[0-7]{5,6} [^\0]+\0.{%d}" % (size // 2), re.DOTALL) for size in (40, 64)}


class RawEntry(NamedTuple):
    mode: bytes
    oid: str

    @property
    def is_folder(self) -> bool:
        return self.mode in FOLDER_MODES


class RawChange(NamedTuple):
    """A file, link, submodule or empty folder. `None` means that nothing is there."""

    path: bytes
    old: RawEntry | None
    new: RawEntry | None


def show_paths(paths: Iterable[bytes]) -> str:
    names = sorted({repr(path.decode(errors="replace")) for path in paths})
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def split_entry(raw: bytes) -> tuple[bytes, RawEntry]:
    label, _, oid = raw.partition(b"\0")
    mode, _, name = label.partition(b" ")
    return name, RawEntry(mode, oid.hex())


class Trees:
    """Compares trees. Entries stay raw bytes until they differ, which keeps wide folders cheap."""

    def __init__(self, objects: ObjectReader) -> None:
        self.objects = objects
        self._load = lru_cache(maxsize=64)(self._read)

    def entries(self, tree: str) -> dict[bytes, RawEntry]:
        return dict(map(split_entry, self._load(tree)[1]))

    def changes(self, old: str, new: str) -> list[RawChange]:
        """Sorted by path. An empty id stands for no tree at all."""
        return sorted(self._compare(b"", old, new, count()), key=lambda change: change.path)

    def digest(self, changes: Iterable[RawChange]) -> str:
        digest = sha256(b"shiproom change v1\n")
        for change in changes:
            digest.update(b"%s\0%s %s\n" % (change.path, self._side(change.old), self._side(change.new)))
        return digest.hexdigest()

    def content_digest(self, tree: str) -> str:
        return self.digest(self.changes("", tree))

    def _side(self, entry: RawEntry | None) -> bytes:
        if entry is None:
            return b"0 -"
        by_id = entry.is_folder or entry.mode == SUBMODULE_MODE
        return b"%s %s" % (entry.mode, (entry.oid if by_id else self.objects.blob_sha256(entry.oid)).encode())

    def _read(self, tree: str) -> tuple[bytes, frozenset[bytes]]:
        if not tree:
            return b"", frozenset()
        raw = self.objects.read(tree, "tree")
        entries = frozenset(ENTRY[len(tree)].findall(raw))
        if sum(map(len, entries)) != len(raw):
            raise Refused("malformed-tree", f"The tree {tree} cannot be parsed.")
        return raw, entries

    def _compare(self, folder: bytes, old: str, new: str, seen: Iterator[int]) -> Iterator[RawChange]:
        before, after = self._load(old)[1], self._load(new)[1]
        gone, come = dict(map(split_entry, before - after)), dict(map(split_entry, after - before))
        self._check_names(new, come)
        for name in gone.keys() | come.keys():
            path = folder + name
            if next(seen) > MAX_PATHS or path.count(b"/") > MAX_DEPTH:
                raise Refused("too-large", f"A change may span {MAX_PATHS} paths, {MAX_DEPTH} folders deep.")
            (old_leaf, old_tree), (new_leaf, new_tree) = (
                self._part(gone.get(name)),
                self._part(come.get(name)),
            )
            if old_leaf != new_leaf:
                yield RawChange(path, old_leaf, new_leaf)
            if old_tree != new_tree:
                yield from self._compare(path + b"/", old_tree, new_tree, seen)

    def _part(self, entry: RawEntry | None) -> tuple[RawEntry | None, str]:
        """An entry is a leaf or a subtree. An empty folder counts as a leaf, so that it cannot hide."""
        return (None, entry.oid) if entry and entry.is_folder and self._load(entry.oid)[0] else (entry, "")

    def _check_names(self, tree: str, added: dict[bytes, RawEntry]) -> None:
        """A name held twice would let a checkout differ from what was compared."""
        raw, entries = self._load(tree)
        unsafe = any(b"/" in name or name.lower() in (b".", b"..", b".git") for name in added)
        doubtful = len(added) > 8 or any(raw.count(b" %s\0" % name) > 1 for name in added)
        if unsafe or (doubtful and len(self.entries(tree)) != len(entries)):
            raise Refused("malformed-tree", f"The tree {tree} holds a repeated or unsafe name.")
