"""Raw Git objects, rehashed as they are read, so that no setting, graft or replace ref can disguise one."""

import hashlib
import os
import re
import subprocess
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO, Protocol, Self

from shiproom.environment import KEY_STORE_CREDENTIALS
from shiproom.errors import Refused, Unavailable

OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
MAX_COMMIT_OR_TREE_BYTES = 32 * 1024 * 1024
RECENT_BYTES = 24 * 1024 * 1024
CHUNK_BYTES = 1024 * 1024
PIPE_BYTES = 64 * 1024
LOCAL_SECONDS = 600
# So many ids fit into the smallest pipe, so asking never waits for the answers to be read.
IDS_AT_ONCE = 60


class ObjectReader(Protocol):
    def read(self, oid: str, kind: str) -> bytes: ...

    def blob_sha256(self, oid: str) -> str: ...


class ObjectStore(ObjectReader, Protocol):
    def write(self, kind: str, content: bytes) -> str: ...


class Git:
    """Local plumbing. With no folder it serves a hook, whose environment points at the pushed objects."""

    def __init__(self, git_dir: Path | None) -> None:
        inherited = {k: v for k, v in os.environ.items() if git_dir is None or not k.startswith("GIT_")}
        inherited = {k: v for k, v in inherited.items() if k not in KEY_STORE_CREDENTIALS}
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
            raise Unavailable(f"git {words[0]} did not finish in {LOCAL_SECONDS} seconds.") from None

    def run(self, *words: str, stdin: bytes = b"") -> str:
        result = self.attempt(*words, stdin=stdin)
        if result.returncode:
            raise Unavailable(f"git {words[0]} failed: {os.fsdecode(result.stderr).strip()}")
        return os.fsdecode(result.stdout).strip()

    def refs(self, *prefixes: str) -> dict[str, str]:
        """By full name, since `rev-parse` would let a lookalike stand in. A tag gives what it points at."""
        listing = self.run("for-each-ref", "--format=%(refname) %(objectname) %(*objectname)", *prefixes)
        rows = (line.rstrip(" ").split(" ") for line in listing.split("\n") if line)
        return {row[0]: row[-1] for row in rows}

    def symbolic_target(self, ref: str) -> str:
        return os.fsdecode(self.attempt("symbolic-ref", "--quiet", "--", ref).stdout).strip()


class Objects:
    """One `git cat-file --batch`, for one thread."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._batch: subprocess.Popen[bytes] | None = None
        self._recent: OrderedDict[tuple[str, str], bytes] = OrderedDict()
        self._recent_bytes = 0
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
        """A replay walks back and then forward, so what it read last is what it needs first."""
        content = self._recent.get((oid, kind))
        if content is None:
            chunks: list[bytes] = []
            self._stream(oid, kind, chunks.append)
            self._keep(oid, kind, content := b"".join(chunks))
        return content

    def read_ahead(self, commits: list[str], trees: list[str], known_tree: str) -> None:
        """Read these in bulk, with the small files that they add. Only `read` reports what is wrong."""
        listing = ("-c", "protocol.allow=never", "rev-list", "--objects", "--no-object-names", "--stdin")
        limits = (f"--filter=blob:limit={CHUNK_BYTES}", "--missing=allow-any")
        asked = "\n".join([f"^{known_tree}", *trees, ""]).encode()
        wanted = commits + self._git.attempt(*listing, *limits, stdin=asked).stdout.decode().split()
        room = RECENT_BYTES // 2
        with suppress(Refused):
            for at in range(0, len(wanted), IDS_AT_ONCE):
                with self._asking(oids := wanted[at : at + IDS_AT_ONCE]) as answers:
                    for oid in oids:
                        kind, size = _announced(answers, oid, "object")
                        if (room := room - size) < 0:
                            raise Refused("too-large", "The rest is read when it is needed.")
                        chunks: list[bytes] = []
                        _rehash(answers, oid, kind, size, chunks.append)
                        self._keep(oid, kind, b"".join(chunks))

    def write(self, kind: str, content: bytes) -> str:
        return self._git.run("hash-object", "-w", "-t", kind, "--stdin", stdin=content)

    def _keep(self, oid: str, kind: str, content: bytes) -> None:
        self._recent_bytes += len(content) - len(self._recent.pop((oid, kind), b""))
        self._recent[oid, kind] = content
        while self._recent_bytes > RECENT_BYTES:
            self._recent_bytes -= len(self._recent.popitem(last=False)[1])

    def _blob_sha256(self, oid: str) -> str:
        digest = hashlib.sha256(self._recent.get((oid, "blob"), b""))
        if (oid, "blob") not in self._recent:
            self._stream(oid, "blob", digest.update)
        return digest.hexdigest()

    def _stream(self, oid: str, kind: str, take: Callable[[bytes], None]) -> None:
        if not OBJECT_ID.fullmatch(oid):
            raise Refused("incomplete-history", f"{oid!r} is not a full object id.")
        with self._asking([oid]) as answers:
            found, size = _announced(answers, oid, kind)
            if found != kind:
                raise Refused("corrupt-object", f"The object {oid} is not a {kind}.")
            if kind != "blob" and size > MAX_COMMIT_OR_TREE_BYTES:
                limit = MAX_COMMIT_OR_TREE_BYTES >> 20
                raise Refused("too-large", f"The {kind} {oid} takes more than {limit} MiB.")
            _rehash(answers, oid, kind, size, take)

    @contextmanager
    def _asking(self, oids: list[str]) -> Iterator[IO[bytes]]:
        batch = self._batch = self._batch or self._start()
        assert batch.stdin and batch.stdout
        try:
            os.write(batch.stdin.fileno(), "\n".join([*oids, ""]).encode())
            yield batch.stdout
        except BaseException:
            # An unread rest would be taken for the next answer.
            self.close()
            raise

    def _start(self) -> subprocess.Popen[bytes]:
        command = [
            *self._git.words,
            "-c",
            "protocol.allow=never",
            "-c",
            "core.deltaBaseCacheLimit=32m",
            "cat-file",
            "--batch",
        ]
        pipe = subprocess.PIPE
        return subprocess.Popen(
            command, bufsize=PIPE_BYTES, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=self._git.env
        )


def _announced(answers: IO[bytes], oid: str, wanted: str) -> tuple[str, int]:
    words = answers.readline().split()
    if len(words) != 3:
        raise Refused("incomplete-history", f"The {wanted} {oid} is missing or unreadable. Use a full clone.")
    return words[1].decode(), int(words[2])


def _rehash(answers: IO[bytes], oid: str, kind: str, left: int, take: Callable[[bytes], None]) -> None:
    check = (hashlib.sha1 if len(oid) == 40 else hashlib.sha256)(b"%s %d\0" % (kind.encode(), left))
    while left and (chunk := answers.read(min(left, CHUNK_BYTES))):
        check.update(chunk)
        take(chunk)
        left -= len(chunk)
    if answers.read(1) != b"\n" or check.hexdigest() != oid:
        raise Refused("corrupt-object", f"The content of {kind} {oid} does not match its id.")
