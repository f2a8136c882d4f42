"""What Git holds, as plain values, and the rules on them that need no I/O."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from shiproom.errors import Refused

FILE, EXECUTABLE, SYMLINK, SUBMODULE = "100644", "100755", "120000", "160000"
# New content by path; None deletes.
Edits = Mapping[str, bytes | None]

_GIT_FOLDER = re.compile(r"(\.git|git~1)[. ]*", re.IGNORECASE)
_BAD_BRANCH = re.compile(r"^(-|@$|HEAD$|$)|(^|/)[./]|\.lock(/|$)|[./]$|\.\.|@\{|[\x00-\x20\x7f~^:?*\[\\]")


@dataclass(frozen=True)
class GitAuthor:
    name: str
    email: str


@dataclass(frozen=True)
class Entry:
    mode: str
    id: str
    size: int

    @property
    def is_file(self) -> bool:
        return self.mode in (FILE, EXECUTABLE)


@dataclass(frozen=True)
class Change:
    path: str
    old: Entry | None
    new: Entry | None

    @property
    def is_edit(self) -> bool:
        """Whether new content, or a deletion, says all there is to say about it."""
        if self.new is None:
            return True
        return self.new.is_file and self.new.mode == (self.old.mode if self.old else FILE)


@dataclass(frozen=True)
class Commit:
    id: str
    tree: str
    parents: tuple[str, ...]
    author: GitAuthor
    when: datetime
    message: str


def check_path(path: str) -> None:
    parts = re.split(r"[/\\]", path)
    if "\0" in path or any(part in ("", ".", "..") or _GIT_FOLDER.fullmatch(part) for part in parts):
        raise Refused("bad-path", f"{path!r} is not a path inside the repository.")


def branch_ref(branch: str) -> str:
    if _BAD_BRANCH.search(branch):
        raise Refused("bad-branch", f"{branch!r} is not a valid branch name.")
    return f"refs/heads/{branch}"


def folders_above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def clashes(paths: Iterable[str]) -> list[str]:
    """The paths that would have to be a file and a folder at once."""
    files = set(paths)
    return sorted({folder for path in files for folder in folders_above(path) if folder in files})


def compare(old: Mapping[str, Entry], new: Mapping[str, Entry]) -> tuple[Change, ...]:
    paths = sorted(path for path in old.keys() | new.keys() if old.get(path) != new.get(path))
    return tuple(Change(path, old.get(path), new.get(path)) for path in paths)


def apply(entries: Mapping[str, Entry], updates: Mapping[str, Entry | None]) -> dict[str, Entry]:
    return {path: entry for path, entry in {**entries, **updates}.items() if entry}
