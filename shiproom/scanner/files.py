"""Which files a scan reads, and how."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from shiproom.scanner.algorithms import rule_file
from shiproom.scanner.model import Gap, Options
from shiproom.scanner.parsers import SUFFIXES
from shiproom.scanner.runtimes.pin_files import is_pin_file
from shiproom.scanner.settings.formats import format_of, may_hold_settings
from shiproom.scanner.tracked import repository_top, submodules, tracked_paths
from shiproom.scanner.tree import Tree

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MANIFESTS = frozenset({"package.json", "go.mod", "pyproject.toml", "setup.py", "settings.gradle"})
NEVER = frozenset({".git", ".hg", ".svn", "__pycache__"})
SIDE_FOLDERS = frozenset(
    [
        "test",
        "tests",
        "__tests__",
        "__mocks__",
        "testdata",
        "fixtures",
        "e2e",
        "node_modules",
        "bower_components",
        "vendor",
        "_vendor",
        "vendored",
        "third_party",
        "site-packages",
        "venv",
        ".venv",
        ".tox",
    ]
)
# These names are also given to packages, so what Git tracks in them is read.
BUILD_FOLDERS = frozenset({"dist", "build", "target", ".next"})
# A file of any kind is named from this size on, since nobody should take it for read.
HUGE_BYTES = 100_000_000
# A larger file of no known format is not looked through.
OTHER_BYTES = 1_000_000
SIDE_FILES = re.compile(
    r"^(tests?([_-].*)?|.*_test|conftest)\.py$|_test\.go$|(^tests?|\.(test|spec|min|bundle))\.[cm]?[jt]sx?$"
)
KINDS = {
    **SUFFIXES,
    **dict.fromkeys((".pem", ".crt", ".cer", ".cert", ".key", ".pub", ".csr", ".der", ".p8"), "key"),
    **dict.fromkeys((".md", ".rst", ".txt", ".adoc"), "prose"),
}
# A file in a format of settings; one in no known format; and such a one that was asked for by name.
SETTINGS_KINDS = ("settings", "other", "asked")
KEY_NAME = re.compile(r"^(id_[a-z0-9_]+|.*_key|authorized_keys)$")
UNKNOWN = {
    f".{suffix}": f"{name} is not a language that we read"
    for name, suffixes in rule_file("unread")["languages"].items()
    for suffix in suffixes.split()
} | dict.fromkeys((".p12", ".pfx", ".jks", ".keystore"), "a key store needs its password")

Ignores = Sequence[tuple[str, "GitIgnoreSpec"]]


class ScanFile(NamedTuple):
    path: str
    kind: str
    size: int
    # The folder of the nearest manifest. Names are resolved within it.
    package: str


@dataclass
class Listing:
    tree: Tree
    options: Options
    entries: list[ScanFile] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    pin_files: list[str] = field(default_factory=list)
    _submodules: set[str] = field(default_factory=set)

    def add(self, path: str) -> None:
        """A file or folder that was asked for by name is never left out."""
        if not self.tree.is_folder(path):
            self._add_file(path, "", asked=True)
            return
        prefix = f"{path}/" if path else ""
        pending = [(prefix, prefix, self._outer_ignores(path))]
        while pending:
            pending += self._add_folder(*pending.pop())

    def _add_folder(self, prefix: str, package: str, ignores: Ignores) -> list[tuple[str, str, Ignores]]:
        try:
            found = self.tree.children(prefix)
        except OSError as error:
            self.gaps.append(Gap(printable(prefix or "."), f"cannot be read: {error.strerror}"))
            return []
        if ".gitignore" in found and self.tree.folder:
            ignores = [*ignores, *self._ignore_file(self.tree.folder / prefix)]
        if found.get(".gitmodules") == "file":
            listed = submodules(self.tree.read(f"{prefix}.gitmodules"))
            self._submodules.update(prefix + path for path in listed)
        if not MANIFESTS.isdisjoint(found) or any(name.endswith(".dist-info") for name in found):
            package = prefix
        folders = []
        for name, each in sorted(found.items()):
            path, is_folder = prefix + name, each == "folder"
            if name in NEVER:
                continue
            if self._is_left_out(path, is_folder, ignores):
                self.left_out.append(printable(path))
            elif is_folder and path in self._submodules and not self.tree.children(f"{path}/"):
                self.gaps.append(Gap(printable(path), "a submodule, whose files are not here"))
            elif is_folder:
                folders.append((f"{path}/", package, ignores))
            elif each == "link":
                self._add_link(path)
            elif each == "file":
                self._add_file(path, package)
        return folders

    def _is_left_out(self, path: str, is_folder: bool, ignores: Ignores) -> bool:
        for folder, spec in reversed(ignores):
            relative = f"{self.tree.folder}/{path}".removeprefix(folder) + ("/" if is_folder else "")
            if (ignored := spec.check_file(relative).include) is not None:
                if ignored and not self._is_tracked(path, unsure=False):
                    return True
                break
        if self.options.include_all or "src/main/" in path:
            return False
        name = path.rpartition("/")[2]
        if is_folder and name in BUILD_FOLDERS:
            return not self._is_tracked(path, unsure=True)
        return name in SIDE_FOLDERS if is_folder else bool(SIDE_FILES.search(name))

    def _is_tracked(self, path: str, unsure: bool) -> bool:
        """Where a repository is there but Git cannot be asked, everything may be tracked."""
        if self._tracked is not None:
            return path in self._tracked
        top = self.tree.folder and repository_top(self.tree.folder)
        return unsure or (top is not None and ((top / ".git").is_file() or (top / ".git/index").exists()))

    @cached_property
    def _tracked(self) -> frozenset[str] | None:
        folder = self.tree.folder
        return tracked_paths(folder) if folder and self.options.gitignore and repository_top(folder) else None

    def _ignore_file(self, folder: Path) -> Iterator[tuple[str, "GitIgnoreSpec"]]:
        file = folder / ".gitignore"
        if self.options.gitignore and file.is_file() and not file.is_symlink():
            from pathspec import GitIgnoreSpec

            lines = file.read_text(encoding="utf-8-sig", errors="replace").splitlines()
            # Git passes over a pattern that ends in a lone backslash, or is only "!".
            usable = [line for line in lines if line.strip() != "!" and not line.rstrip().endswith("\\")]
            yield f"{folder}/", GitIgnoreSpec.from_lines(usable, backend="simple")

    def _outer_ignores(self, path: str) -> Ignores:
        """Those between the repository's top and this folder, unless they ignore the folder itself."""
        if self.tree.folder is None:
            return []
        folder = self.tree.folder / path
        top = repository_top(folder)
        parents = [each for each in reversed(folder.parents) if top and each.is_relative_to(top)]
        ignores = [ignore for each in parents for ignore in self._ignore_file(each)]
        return (
            [] if any(spec.match_file(f"{folder}/".removeprefix(base)) for base, spec in ignores) else ignores
        )

    def _add_link(self, path: str) -> None:
        if self.tree.leads_out(path):
            self.gaps.append(Gap(printable(path), "a link that leads out of the scanned folder"))

    def _add_file(self, path: str, package: str, asked: bool = False) -> None:
        name = path.rpartition("/")[2]
        suffix = name[name.rfind(".") :].lower() if "." in name else ""
        kind = KINDS.get(suffix) or self._kind_without_suffix(path, name)
        if is_pin_file(name) and path == printable(path):
            self.pin_files.append(path)
        if name.endswith((".d.ts", ".d.mts", ".d.cts")):
            return
        if kind == "other" and (path != printable(path) or self.tree.size(path) > OTHER_BYTES):
            kind = None
        if kind == "other" and asked:
            kind = "asked"
        if kind and path == printable(path):
            self.entries.append(ScanFile(path, kind, self.tree.size(path), package))
        elif kind or asked or suffix in UNKNOWN:
            reason = (
                "its name is not UTF-8" if kind else UNKNOWN.get(suffix, "not a kind of file that we read")
            )
            self.gaps.append(Gap(printable(path), reason))
        elif self.tree.size(path) > HUGE_BYTES:
            self.gaps.append(Gap(printable(path), f"larger than {HUGE_BYTES // 1_000_000} MB"))

    def _kind_without_suffix(self, path: str, name: str) -> str | None:
        if name[name.rfind(".") :].lower() in UNKNOWN and not name.lower().startswith("dockerfile."):
            return None
        if format_of(path):
            return "settings"
        other = "other" if may_hold_settings(name) else None
        if "." in name:
            return other
        if KEY_NAME.match(name):
            return "key"
        try:
            shebang = re.match(rb"#!.*\b(python|node)", self.tree.head(path, 100))
        except OSError:
            return "settings"
        return {b"python": "python", b"node": "javascript"}[shebang[1]] if shebang else other


def printable(path: str) -> str:
    return path.encode(errors="replace").decode()
