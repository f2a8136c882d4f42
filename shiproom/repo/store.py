"""Reading the objects of a bare repository."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.repo.process import GitResult, run_git
from shiproom.repo.scratch import folder_lock, remove_folder
from shiproom.repo.values import SUBMODULE, Change, Commit, Entry, GitAuthor, branch_ref, compare

_BATCH_BYTES = 16 * 2**20
_KEPT_LISTINGS = 4
_KEPT_BYTES = 8 * 2**20
_MISSING = re.compile(
    r"not a (valid|tree) object|bad (object|revision)|invalid (revision|object)", re.IGNORECASE
)


class Store:
    def __init__(self, path: Path, seconds: float) -> None:
        self.path = path.absolute()
        self.seconds = seconds
        # What an id names never changes, and a job asks about the same few again and again.
        self._trees: dict[str, str] = {}
        self._listings: dict[str, dict[str, Entry]] = {}
        self._blobs: dict[str, bytes] = {}
        self._blob_bytes = 0

    def branches(self) -> dict[str, str]:
        listing = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads/")
        return dict(line.split(" ") for line in os.fsdecode(listing).split("\n") if line)

    def head(self, branch: str) -> str | None:
        # Unlike rev-parse, this never falls back on a ref with a similar name.
        reply = self.attempt("show-ref", "--verify", "--hash", branch_ref(branch))
        return None if reply.status else reply.output.decode().strip()

    def has(self, commit: str) -> bool:
        return self.attempt("cat-file", "-t", object_id(commit)).output == b"commit\n"

    def tree(self, treeish: str) -> str:
        if treeish not in self._trees:
            reply = self.attempt("rev-parse", "--verify", f"{object_id(treeish)}^{{tree}}")
            if reply.status:
                raise ShiproomError(f"The repository has no commit {treeish}.")
            self._trees[treeish] = reply.output.decode().strip()
        return self._trees[treeish]

    def describe(self, commit: str) -> Commit:
        return self._log("-1", object_id(commit))[0]

    def commits(self, base: str, tip: str) -> list[Commit]:
        """What `tip` has and `base` lacks, parents first."""
        return self._log("--topo-order", "--reverse", f"{object_id(base)}..{object_id(tip)}")

    def authors(self, base: str, tip: str) -> tuple[GitAuthor, ...]:
        """Who wrote the commits that `tip` has and `base` lacks, oldest first."""
        span = f"{object_id(base)}..{object_id(tip)}"
        text = self.git("log", "--reverse", "--no-merges", "--format=%an%x00%ae", span).decode(
            errors="replace"
        )
        return tuple(GitAuthor(*line.split("\0")) for line in dict.fromkeys(text.split("\n")) if line)

    def first_parents(self, tip: str, limit: int | None = None) -> list[str]:
        return (
            self.git("rev-list", "--first-parent", f"--max-count={limit or -1}", object_id(tip))
            .decode()
            .split()
        )

    def is_ancestor(self, commit: str, tip: str) -> bool:
        return not self.attempt("merge-base", "--is-ancestor", object_id(commit), object_id(tip)).status

    def merge_base(self, one: str, other: str) -> str:
        """Empty if they share no history."""
        return self.attempt("merge-base", object_id(one), object_id(other)).output.decode().strip()

    def branches_with(self, commit: str) -> list[str]:
        holding = f"--contains={object_id(commit)}"
        return os.fsdecode(
            self.git("for-each-ref", "--format=%(refname:lstrip=2)", holding, "refs/heads/")
        ).split()

    def messages_matching(self, pattern: str) -> str:
        """From every branch, the commit messages in which a line matches the extended regular expression."""
        return self.git("log", "--branches", "--format=%B", "-E", f"--grep={pattern}").decode(
            errors="replace"
        )

    def entries(self, treeish: str, path: str | None = None) -> dict[str, Entry]:
        if path is not None:
            return self._list(treeish, "--", path)
        listing = self._listings.get(treeish) or self._list(treeish)
        others = [item for item in self._listings.items() if item[0] != treeish]
        # Replaced and never changed, so that threads need no lock.
        self._listings = dict([*others, (treeish, listing)][-_KEPT_LISTINGS:])
        return dict(listing)

    def read(self, treeish: str, path: str) -> bytes | None:
        if "\0" in path or {"", ".", ".."} & set(path.split("/")):
            return None
        entry = (self._listings.get(treeish) or self.entries(treeish, path)).get(path)
        if not (entry and entry.is_file):
            return None
        return self._blobs.get(entry.id) or self.git("cat-file", "blob", entry.id)

    def read_many(self, treeish: str, paths: Iterable[str]) -> dict[str, bytes]:
        entries = self.entries(treeish)
        return dict(self.contents({p: entries[p] for p in paths if p in entries and entries[p].is_file}))

    def contents(self, entries: Mapping[str, Entry]) -> Iterator[tuple[str, bytes]]:
        for batch in _batches(entries):
            fresh = self._read_blobs({e.id: e.size for e in batch.values() if e.id not in self._blobs})
            for path, entry in batch.items():
                yield path, fresh[entry.id] if entry.id in fresh else self._blobs[entry.id]

    def changed(self, base: str, treeish: str) -> tuple[Change, ...]:
        return compare(self.entries(base), self.entries(treeish))

    def diff(self, base: str, treeish: str) -> str:
        options = ("-p", "-r", "--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")
        # Newer versions of Git read attributes from HEAD, and one attribute hides a file's content.
        no_attributes = {"GIT_ATTR_SOURCE": "4b825dc642cb6eb9a060e54bf8d69288fbee4904"}
        patch = self.git("diff-tree", *options, object_id(base), object_id(treeish), env=no_attributes)
        return patch.decode(errors="replace")

    def git(self, *words: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        reply = self.attempt(*words, stdin=stdin, env=env)
        if reply.status:
            kind = ShiproomError if _MISSING.search(reply.stderr) else Unavailable
            raise kind(f"git {words[0]} failed in {self.path}: {reply.stderr}")
        return reply.output

    def attempt(self, *words: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> GitResult:
        self._create()
        return run_git([f"--git-dir={self.path}", *words], self.seconds, stdin=stdin, env=env)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Held by every thread and process while it moves refs, so any lock file found then is stale."""
        self._create()
        with folder_lock(self.path, self.seconds):
            for stale in (*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")):
                stale.unlink(missing_ok=True)
            yield

    def _read_blobs(self, sizes: Mapping[str, int]) -> dict[str, bytes]:
        if not sizes:
            return {}
        output = self.git("cat-file", "--batch", stdin="".join(f"{sha}\n" for sha in sizes).encode())
        blobs, position = {}, 0
        for sha, size in sizes.items():
            start = output.index(b"\n", position) + 1
            if output[position:start] != f"{sha} blob {size}\n".encode():
                raise Unavailable(f"The file content {sha} is missing from {self.path}.")
            position = start + size + 1
            blobs[sha] = output[start : position - 1]
        if self._blob_bytes + len(output) <= _KEPT_BYTES:
            self._blob_bytes += len(output)
            self._blobs.update(blobs)
        return blobs

    def _list(self, treeish: str, *only: str) -> dict[str, Entry]:
        entries = {}
        for record in self.git("ls-tree", "-r", "-l", "-z", object_id(treeish), *only).split(b"\0")[:-1]:
            facts, _, raw_name = record.partition(b"\t")
            mode, _, sha, size = facts.decode().split()
            name = os.fsdecode(raw_name)
            if name in entries:
                raise Refused("bad-path", f"Commit {treeish[:12]} holds {name!r} twice.")
            entries[name] = Entry(mode, sha, 0 if mode == SUBMODULE else int(size))
        return entries

    def _log(self, *words: str) -> list[Commit]:
        listing = self.git("log", "-z", "--format=%H%x00%T%x00%P%x00%an%x00%ae%x00%at%x00%B", *words)
        fields, commits = listing.decode(errors="replace").split("\0")[:-1], []
        for at in range(0, len(fields), 7):
            sha, tree, parents, name, email, stamp, message = fields[at : at + 7]
            when = datetime.fromtimestamp(min(int(stamp or 0), 2**37), UTC)
            commits.append(Commit(sha, tree, tuple(parents.split()), GitAuthor(name, email), when, message))
        return commits

    def _create(self) -> None:
        if (self.path / "HEAD").exists():
            return
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            draft = Path(tempfile.mkdtemp(prefix=".new-", dir=self.path.parent))
            try:
                reply = run_git(
                    ["init", "--bare", "--template=", "--object-format=sha1", str(draft)], self.seconds
                )
                if reply.status:
                    raise Unavailable(f"Cannot create {self.path}: {reply.stderr}")
                draft.rename(self.path)
            finally:
                remove_folder(draft)
        except OSError as error:
            if not (self.path / "HEAD").exists():
                raise Unavailable(f"Cannot create {self.path}: {error.strerror}.") from None


def object_id(text: str) -> str:
    """Names never stand in for ids: one could be read as an option, or shadowed by a tag."""
    if not re.fullmatch(r"[0-9a-f]{40}", text):
        raise ShiproomError(f"{text!r} is not a full commit id.")
    return text


def _batches(entries: Mapping[str, Entry]) -> Iterator[dict[str, Entry]]:
    batch: dict[str, Entry] = {}
    size = 0
    for path, entry in entries.items():
        if batch and size + entry.size > _BATCH_BYTES:
            yield batch
            batch, size = {}, 0
        batch[path] = entry
        size += entry.size
    if batch:
        yield batch
