"""A commit's files, straight from Git's objects. Blob ids say which files changed, so few are read."""

import hashlib
import os
import posixpath
import re
import subprocess
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from shiproom.errors import ShiproomError, Unavailable
from shiproom.scanner.tree import MAX_BYTES, EntryType, Tree

GIT_SECONDS = 600
OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
TYPES: dict[str, EntryType] = {"040000": "folder", "160000": "folder", "120000": "link"}


class Blob(NamedTuple):
    id: str
    size: int


class CommitTree(Tree):
    """`git` is the command with its options, as in `["git", "--git-dir=..."]`. For one thread.

    A missing or damaged object ends the scan. It never passes for a file that cannot be read.
    """

    def __init__(self, git: Sequence[str], environment: Mapping[str, str], commit: str) -> None:
        if not OBJECT_ID.fullmatch(commit):
            raise ShiproomError(f"{commit!r} is not a full commit id.")
        self._git = [*git, "--no-replace-objects", "-c", "core.useReplaceRefs=false"]
        self._git += ["-c", "protocol.allow=never"]
        self._environment = dict(environment)
        self._batch: subprocess.Popen[bytes] | None = None
        self._children: dict[str, dict[str, EntryType]] = defaultdict(dict)
        self._blobs: dict[str, Blob] = {}
        for record in self._listing(commit):
            facts, _, path = record.partition("\t")
            mode, kind, oid, size = facts.split()
            folder, slash, name = path.rpartition("/")
            siblings = self._children[folder + slash]
            if name in siblings or name in ("", ".", "..") or not self.is_folder(folder):
                raise ShiproomError(f"Commit {commit[:12]} holds a path that no checkout could: {path!r}.")
            siblings[name] = TYPES.get(mode, "file")
            if kind == "blob":
                if not size.isdigit():
                    raise Unavailable(f"The content of {path!r} is missing from the repository.")
                self._blobs[path] = Blob(oid, int(size))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        """A worker starts a Git process of its own."""
        return {**vars(self), "_batch": None}

    def close(self) -> None:
        if self._batch:
            self._batch.kill()
            self._batch.communicate()
            self._batch = None

    def children(self, prefix: str) -> dict[str, EntryType]:
        return self._children.get(prefix, {})

    def is_folder(self, path: str) -> bool:
        folder, slash, name = path.rpartition("/")
        return not path or self.children(folder + slash).get(name) == "folder"

    def size(self, path: str) -> int:
        return self._blobs[path].size

    def read(self, path: str) -> bytes:
        return self.head(path, MAX_BYTES + 1)

    def head(self, path: str, count: int) -> bytes:
        oid, size = self._blobs[path]
        batch = self._batch = self._batch or self._start()
        assert batch.stdin and batch.stdout
        try:
            os.write(batch.stdin.fileno(), f"{oid}\n".encode())
            is_announced = batch.stdout.readline() == f"{oid} blob {size}\n".encode()
        except OSError:
            is_announced = False
        if is_announced and size > MAX_BYTES and len(data := batch.stdout.read(count)) == count:
            self.close()
            return data
        data = batch.stdout.read(size + 1)[:-1] if is_announced else b""
        check = hashlib.new("sha1" if len(oid) == 40 else "sha256", b"blob %d\0%b" % (size, data))
        if not is_announced or check.hexdigest() != oid:
            self.close()
            raise Unavailable(f"Git cannot give the content of {path!r}: it is missing or damaged.")
        return data[:count]

    def content_id(self, path: str) -> str:
        return self._blobs[path].id

    def leads_out(self, link: str) -> bool:
        target = posixpath.join(posixpath.dirname(link), os.fsdecode(self.head(link, 4096)))
        return posixpath.normpath(target).partition("/")[0] in ("", "..")

    def _listing(self, commit: str) -> list[str]:
        command = [*self._git, "ls-tree", "-r", "-t", "-l", "-z", "--full-tree", commit]
        try:
            listed = subprocess.run(command, env=self._environment, capture_output=True, timeout=GIT_SECONDS)
        except subprocess.TimeoutExpired:
            raise Unavailable(f"git ls-tree did not finish in {GIT_SECONDS} seconds.") from None
        if listed.returncode:
            raise Unavailable(f"Cannot list commit {commit[:12]}: {os.fsdecode(listed.stderr).strip()}")
        return os.fsdecode(listed.stdout).split("\0")[:-1]

    def _start(self) -> subprocess.Popen[bytes]:
        command, pipe = [*self._git, "cat-file", "--batch"], subprocess.PIPE
        return subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=self._environment
        )
