"""Our bare copy of a repository, and what moves between it, the remote and the disk."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shiproom.errors import Refused, Unavailable
from shiproom.repo.process import GitResult, run_git
from shiproom.repo.remote import contact, local_path, unreachable
from shiproom.repo.scratch import scratch_folder
from shiproom.repo.store import object_id
from shiproom.repo.values import EXECUTABLE, SUBMODULE, SYMLINK, Edits, Entry, branch_ref, check_path, clashes
from shiproom.repo.writer import Writer

MAX_CHECKOUT_BYTES = 8 * 2**30
# A larger file is not held in memory on its way to the disk.
STREAMED_BYTES = 32 * 2**20
_BAD_NAME = (errno.EEXIST, errno.ENAMETOOLONG, errno.ENOENT, errno.EILSEQ)
_PASSING_TROUBLE = (
    "unpacker error",
    "failed to update ref",
    "cannot lock",
    "failed to lock",
    "unable to migrate",
)


class LeaseBroken(Refused):
    def __init__(self, branch: str) -> None:
        super().__init__("lease-broken", f"Someone else has moved the branch {branch}.")


class Mirror(Writer):
    def __init__(self, path: Path, url: str, seconds: float = 600) -> None:
        super().__init__(path, seconds)
        self.url = url

    @property
    def local_remote(self) -> Path | None:
        return local_path(self.url)

    def fetch(self) -> None:
        options = ("--quiet", "--prune", "--no-tags", "--update-shallow", "--no-write-fetch-head")
        with self.exclusive():
            reply = self._contact("fetch", *options, "origin", "+refs/heads/*:refs/heads/*")
        if reply.status:
            raise unreachable(self.url, reply)

    def fetch_ref(self, ref: str) -> str:
        """A ref that is no branch, such as a pull request's. Returns its commit."""
        with self.exclusive():
            reply = self._contact(
                "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "origin", f"+{ref}:{ref}"
            )
        if reply.status:
            raise unreachable(self.url, reply)
        return self.git("show-ref", "--verify", "--hash", ref).decode().strip()

    def push_ref(self, commit: str, ref: str) -> None:
        """A ref of our own that is no branch, whatever it held. An empty commit deletes it."""
        with self.exclusive():
            self._push(f"+{commit and object_id(commit)}:{ref}", ref, None)

    def push_branch(self, commit: str, branch: str, lease: str | None = None) -> None:
        """Only forward, unless `lease` names the commit to replace. An empty lease expects no branch."""
        ref = branch_ref(branch)
        with self.exclusive():
            self._push(f"{object_id(commit)}:{ref}", branch, lease)
            self.git("update-ref", ref, commit)

    def delete_branch(self, branch: str, lease: str) -> None:
        """Only while it stands at the commit `lease`. One that is gone already is no error."""
        ref = branch_ref(branch)
        try:
            with self.exclusive():
                self._push(f":{ref}", branch, lease)
                self.git("update-ref", "-d", ref)
        except LeaseBroken:
            self.fetch()
            if self.head(branch):
                raise

    def bundle(self, branch: str, target: Path) -> None:
        """The branch's whole history as one file that `git clone` and `judge` accept."""
        ref = branch_ref(branch)
        with self.exclusive():
            self.git("symbolic-ref", "HEAD", ref)
            self.git("bundle", "create", "--quiet", str(target.absolute()), "HEAD", ref)

    @contextmanager
    def checkout(self, treeish: str, edits: Edits | None = None) -> Iterator[Path]:
        """The tree's exact bytes: no filter or line-ending rule is applied, and there is no `.git`."""
        entries = self.entries(self.write_tree(treeish, edits) if edits else treeish)
        for path in entries:
            check_path(path)
        if both := clashes(entries):
            raise Refused("bad-path", f"{both[0]!r} is both a file and a folder in {treeish[:12]}.")
        if sum(entry.size for entry in entries.values()) > MAX_CHECKOUT_BYTES:
            raise Refused("too-large", f"The checkout would be over {MAX_CHECKOUT_BYTES >> 30} GB.")
        with scratch_folder() as folder:
            try:
                self._write_out(entries, folder)
            except OSError as error:
                kind = Refused("bad-path", f"Cannot check out {error.filename!r}: {error.strerror}.")
                raise kind if error.errno in _BAD_NAME else Unavailable(str(kind)) from None
            yield folder

    def _write_out(self, entries: dict[str, Entry], folder: Path) -> None:
        # Every folder exists before any link does, so nothing is written through a link.
        for name in {p if e.mode == SUBMODULE else p.rpartition("/")[0] for p, e in entries.items()}:
            (folder / name).mkdir(parents=True, exist_ok=True)
        large = {p: e for p, e in entries.items() if e.is_file and e.size > STREAMED_BYTES}
        for path, entry in large.items():
            self._stream_out(entry, folder / path)
        small = {p: e for p, e in entries.items() if e.mode != SUBMODULE and p not in large}
        for path, content in self.contents(small):
            target = folder / path
            if entries[path].mode == SYMLINK:
                os.symlink(content.partition(b"\0")[0], target)  # noqa: PTH211  (Path would tidy the text)
                continue
            with target.open("xb") as file:
                file.write(content)
            if entries[path].mode == EXECUTABLE:
                target.chmod(0o755)

    def _stream_out(self, entry: Entry, target: Path) -> None:
        with target.open("xb") as file:
            reply = run_git([f"--git-dir={self.path}", "cat-file", "blob", entry.id], self.seconds, into=file)
        if reply.status:
            raise Unavailable(f"Cannot check out {target.name!r}: {reply.stderr}")
        if entry.mode == EXECUTABLE:
            target.chmod(0o755)

    def _push(self, refspec: str, branch: str, lease: str | None) -> None:
        force = [f"--force-with-lease={branch_ref(branch)}:{lease and object_id(lease)}"]
        options = ["--porcelain", "--no-verify", *([] if lease is None else force)]
        reply = self._contact("push", *options, "origin", refspec)
        if not reply.status:
            return
        verdicts = [
            line for line in reply.output.decode(errors="replace").splitlines() if line.startswith("!")
        ]
        verdict = verdicts[0].rpartition("\t")[2] if verdicts else ""
        if verdict == "[rejected] (stale info)":
            raise LeaseBroken(branch)
        if "rejected]" not in verdict or any(sign in verdict for sign in _PASSING_TROUBLE):
            raise unreachable(self.url, reply)
        said = [line[7:].strip() for line in reply.stderr.splitlines() if line.startswith("remote:")]
        raise Refused(
            "push-rejected", " ".join([f"The remote refused the push to {branch}: {verdict}", *said])
        )

    def _contact(self, *words: str) -> GitResult:
        return contact(self.url, [f"--git-dir={self.path}", *words], self.seconds)
