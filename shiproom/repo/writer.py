"""Making trees and commits. The same inputs always give the same ids, so a job can run twice."""

import os
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from hashlib import sha256
from pathlib import Path

from shiproom.errors import Refused, Unavailable
from shiproom.repo.scratch import scratch_folder
from shiproom.repo.store import Store, object_id
from shiproom.repo.values import FILE, Change, Edits, Entry, GitAuthor, apply, check_path, clashes


class Writer(Store):
    def __init__(self, path: Path, seconds: float) -> None:
        super().__init__(path, seconds)
        # By the digest of their entries: a review builds the same tree for each script that it runs.
        self._stored_trees: dict[bytes, str] = {}

    def write_tree(self, base: str, edits: Edits) -> str:
        if not edits:
            return self.tree(base)
        entries = self.entries(base)
        updates: dict[str, Entry | None] = {}
        for path, content in edits.items():
            check_path(path)
            old = entries.get(path)
            if content is not None and old and not old.is_file:
                raise Refused("bad-path", f"{path!r} is a link or a submodule, not a file.")
            updates[path] = None if content is None else self._blob(content, old.mode if old else FILE)
        result = apply(entries, updates)
        if both := clashes(result):
            raise Refused("bad-path", f"{both[0]!r} cannot be both a file and a folder.")
        return self.store_tree(result)

    def commit(self, base: str, edits: Edits, message: str, author: GitAuthor, when: datetime) -> str:
        return self.commit_tree(self.write_tree(base, edits), (base,), message, author, when)

    def commit_tree(
        self, tree: str, parents: Sequence[str], message: str, author: GitAuthor, when: datetime
    ) -> str:
        if tree == self.tree(parents[0]):
            raise Refused("empty-change", "That changes nothing: the branch already has this content.")
        links = "".join(f"parent {object_id(parent)}\n" for parent in parents)
        stamp = f"{_identity(author)} {int(when.timestamp())} +0000"
        text = f"tree {object_id(tree)}\n{links}author {stamp}\ncommitter {stamp}\n\n{message.strip()}\n"
        raw = text.replace("\0", "").encode(errors="replace")
        return self.git("hash-object", "-w", "-t", "commit", "--stdin", stdin=raw).decode().strip()

    def edits(self, candidate: str) -> dict[str, bytes | None]:
        parents = self.describe(candidate).parents
        if len(parents) != 1:
            raise Refused("not-a-candidate", f"Commit {candidate[:12]} does not have exactly one parent.")
        changes = self.changed(parents[0], candidate)
        if odd := [change.path for change in changes if not change.is_edit]:
            raise Refused("not-edits", f"The commit changes the mode, link or submodule {odd[0]!r}.")
        contents = dict(self.contents({change.path: change.new for change in changes if change.new}))
        return {change.path: contents.get(change.path) for change in changes}

    def merge(self, base: str, tip: str, message: str, author: GitAuthor, when: datetime) -> str:
        """A commit that holds both: `tip` itself where that will do."""
        tree = self.merged_tree(base, tip)
        if self.tree(base) != tree == self.tree(tip) and self.is_ancestor(base, tip):
            return tip
        return self.commit_tree(tree, (base, tip), message, author, when)

    def merged_tree(self, base: str, tip: str) -> str:
        """`base` with what `tip` has changed since the two parted."""
        fork = self.attempt("merge-base", object_id(base), object_id(tip)).output.decode().strip()
        if not fork:
            raise Refused("unrelated", "That branch shares no history with the protected branch.")
        entries = self.entries(base)
        updates = {c.path: self._merge(c, entries.get(c.path)) for c in self.changed(fork, tip)}
        result = apply(entries, updates)
        if both := clashes(result):
            raise _conflict(both[0])
        return self.store_tree(result)

    def store_tree(self, entries: Mapping[str, Entry]) -> str:
        for path in entries:
            check_path(path)
        listing = b"".join(os.fsencode(f"{e.mode} {e.id}\t{path}\0") for path, e in entries.items())
        digest = sha256(listing).digest()
        if digest not in self._stored_trees:
            self._stored_trees[digest] = self._store_listing(listing)
        return self._stored_trees[digest]

    def _store_listing(self, listing: bytes) -> str:
        with scratch_folder() as folder:
            env = {"GIT_INDEX_FILE": str(folder / "index")}
            reply = self.attempt("update-index", "-z", "--index-info", stdin=listing, env=env)
            # Git skips a path that it dislikes with no more than a remark.
            if "Ignoring path" in reply.stderr:
                raise Refused("bad-path", f"Git does not accept a path. {reply.stderr}")
            if reply.status:
                raise Unavailable(f"Cannot write a tree in {self.path}: {reply.stderr}")
            return self.git("write-tree", env=env).decode().strip()

    def _merge(self, change: Change, current: Entry | None) -> Entry | None:
        """Line by line within one file: no rename guessing, attribute or driver has a say."""
        old, new = change.old, change.new
        if current in (old, new):
            return new
        if not (old and new and current and old.is_file and new.is_file and current.is_file):
            raise _conflict(change.path)
        with scratch_folder() as folder:
            sides = {"ours": current, "base": old, "theirs": new}
            for name, content in self.contents(sides):
                (folder / name).write_bytes(content)
            reply = self.attempt("merge-file", "-p", *(str(folder / name) for name in sides))
        if reply.status:
            raise _conflict(change.path)
        return self._blob(reply.output, current.mode if new.mode == old.mode else new.mode)

    def _blob(self, content: bytes, mode: str) -> Entry:
        sha = self.git("hash-object", "-w", "--no-filters", "--stdin", stdin=content).decode().strip()
        return Entry(mode, sha, len(content))


def _identity(person: GitAuthor) -> str:
    name, email = (re.sub(r"[<>\x00-\x1f]", "", text).strip() for text in (person.name, person.email))
    return f"{name or 'unknown'} <{email}>"


def _conflict(path: str) -> Refused:
    return Refused(
        "conflict",
        f"The branch conflicts with the protected branch in {path!r}. Merge or rebase, and submit it again.",
    )
