"""Raw Git objects, rehashed as they are read, so that no setting, graft or replace ref can disguise one."""

import hashlib
import os
import re
import subprocess
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Protocol, Self

from shiproom.errors import Refused, ShiproomError

OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
MAX_COMMIT_OR_TREE_BYTES = 32 * 1024 * 1024
CHUNK_BYTES = 1024 * 1024
LOCAL_SECONDS = 600


class ObjectReader(Protocol):
    def read(self, oid: str, kind: str) -> bytes: ...

    def blob_sha256(self, oid: str) -> str: ...

    def chunks(self, oid: str, kind: str) -> Iterator[bytes]: ...


class ObjectStore(ObjectReader, Protocol):
    def write(self, kind: str, content: bytes) -> str: ...


class Git:
    """Local plumbing. With no folder it serves a hook, whose environment points at the pushed objects."""

    def __init__(self, git_dir: Path | None) -> None:
        inherited = {k: v for k, v in os.environ.items() if git_dir is None or not k.startswith("GIT_")}
        self.env = {**inherited, "GIT_NO_REPLACE_OBJECTS": "1", "GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}
        self.words = [
            "git",
            "-c",
            "core.useReplaceRefs=false",
            *([f"--git-dir={git_dir}"] if git_dir else []),
        ]

    def attempt(self, *words: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        command = [*self.words, *words]
        try:
            return subprocess.run(
                command, input=stdin, env=self.env, capture_output=True, timeout=LOCAL_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise ShiproomError(f"git {words[0]} did not finish in {LOCAL_SECONDS} seconds.") from None

    def run(self, *words: str, stdin: bytes = b"") -> str:
        result = self.attempt(*words, stdin=stdin)
        if result.returncode:
            raise ShiproomError(f"git {words[0]} failed: {os.fsdecode(result.stderr).strip()}")
        return os.fsdecode(result.stdout).strip()

    def refs(self, *prefixes: str) -> dict[str, str]:
        """By full name, since `rev-parse` would let a tag or a lookalike stand in."""
        lines = self.run("for-each-ref", "--format=%(refname) %(objectname)", *prefixes).split("\n")
        return dict(line.split(" ") for line in lines if line)

    def symbolic_target(self, ref: str) -> str:
        return os.fsdecode(self.attempt("symbolic-ref", "--quiet", "--", ref).stdout).strip()


class Objects:
    """One `git cat-file --batch`, for one thread."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._batch: subprocess.Popen[bytes] | None = None
        self.blob_sha256 = lru_cache(maxsize=4096)(self._blob_sha256)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._batch:
            self._batch.kill()
            self._batch.communicate()
            self._batch = None

    def read(self, oid: str, kind: str) -> bytes:
        return b"".join(self.chunks(oid, kind))

    def write(self, kind: str, content: bytes) -> str:
        return self._git.run("hash-object", "-w", "-t", kind, "--stdin", stdin=content)

    def chunks(self, oid: str, kind: str) -> Iterator[bytes]:
        """The content is only known to be genuine once the last chunk has been taken."""
        try:
            yield from self._stream(oid, kind)
        except BaseException:
            # An unread rest would be taken for the next answer.
            self.close()
            raise

    def _blob_sha256(self, oid: str) -> str:
        digest = hashlib.sha256()
        for chunk in self.chunks(oid, "blob"):
            digest.update(chunk)
        return digest.hexdigest()

    def _stream(self, oid: str, kind: str) -> Iterator[bytes]:
        batch = self._batch = self._batch or self._start()
        assert batch.stdin and batch.stdout
        if not OBJECT_ID.fullmatch(oid):
            raise Refused("incomplete-history", f"{oid!r} is not a full object id.")
        os.write(batch.stdin.fileno(), oid.encode() + b"\n")
        left = _announced_size(batch.stdout.readline(), oid, kind)
        check = (hashlib.sha1 if len(oid) == 40 else hashlib.sha256)(b"%s %d\0" % (kind.encode(), left))
        while left and (chunk := batch.stdout.read(min(left, CHUNK_BYTES))):
            check.update(chunk)
            left -= len(chunk)
            yield chunk
        if batch.stdout.read(1) != b"\n" or check.hexdigest() != oid:
            raise Refused("corrupt-object", f"The content of {kind} {oid} does not match its id.")

    def _start(self) -> subprocess.Popen[bytes]:
        command = [*self._git.words, "-c", "protocol.allow=never", "cat-file", "--batch"]
        pipe = subprocess.PIPE
        return subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=self._git.env
        )


def _announced_size(line: bytes, oid: str, kind: str) -> int:
    words = line.split()
    if len(words) != 3:
        raise Refused("incomplete-history", f"The {kind} {oid} is missing or unreadable. Use a full clone.")
    if words[1] != kind.encode():
        raise Refused("corrupt-object", f"The object {oid} is not a {kind}.")
    if kind != "blob" and int(words[2]) > MAX_COMMIT_OR_TREE_BYTES:
        raise Refused("too-large", f"The {kind} {oid} takes more than {MAX_COMMIT_OR_TREE_BYTES >> 20} MiB.")
    return int(words[2])
