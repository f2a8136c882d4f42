"""Tools for the libraries that a repository uses: reading the installed ones, and adding one."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from pydantic import Field

from shiproom.guard import Redaction
from shiproom.llm.tools.base import Folder, Tool, ToolContext
from shiproom.llm.tools.reading import ListFiles, ReadFile, Search, fits, lines_of, page
from shiproom.llm.tools.worktree import ToolError
from shiproom.testrun.excerpts import some

NAME = "Such as cryptography, @noble/curves, golang.org/x/crypto, org.bouncycastle:bcprov-jdk18on"


def files_of(context: ToolContext, package: str) -> dict[str, bytes]:
    files = context.runner.package_files(context.worktree.commit, context.worktree.edits or None, package)
    return {path: content for path, content in files.items() if context.may_read(path)}


def installed(context: ToolContext, direct_only: bool = False) -> list[str]:
    packages = context.runner.installed_packages(context.worktree.commit, context.worktree.edits or None)
    return [f"{item.name} {item.version}" for item in packages if item.direct or not direct_only]


class ListPackage(ListFiles):
    """List the files of an installed library. Without a package, list all libraries with their versions."""

    called = "list_package"
    package: str = Field(default="", max_length=300, description=NAME)

    def run(self, context: ToolContext) -> str:
        if self.package:
            return super().run(context)
        listing = "\n".join(page(installed(context))) or "No library is installed."
        return context.trail.admit_text("the list of libraries", listing)

    def sizes(self, context: ToolContext) -> Mapping[str, int]:
        return {path: len(content) for path, content in sorted(files_of(context, self.package).items())}


class ReadPackage(ReadFile):
    """Read a file of an installed library, as read_file does. A Java class is shown as its signatures."""

    called = "read_package"
    package: str = Field(min_length=1, max_length=300)

    def lines(self, context: ToolContext) -> list[str]:
        files = files_of(context, self.package)
        similar = [path for path in files if fits(path, "", self.path.rpartition("/")[2])]
        ending = [path for path in files if f"/{path}".endswith(f"/{self.path}")]
        path = self.path if self.path in files or len(ending) != 1 else ending[0]
        if path not in files:
            hint = f"It has {some(similar)}." if similar else "list_package shows what it has."
            raise ToolError(f"{self.package} has no text file {path}. {hint}")
        return lines_of(context.trail.admit_text(path, context.worktree.plain(files[path])))


class SearchPackage(Search):
    """Find lines in an installed library, as search does."""

    called = "search_package"
    package: str = Field(min_length=1, max_length=300)

    def paths(self, context: ToolContext) -> tuple[list[str], list[str]]:
        return sorted(
            path for path in files_of(context, self.package) if fits(path, self.folder, self.glob)
        ), []

    def shown(
        self, context: ToolContext, paths: Sequence[str], matches: Callable[[str], bool]
    ) -> Iterator[tuple[str, list[str]]]:
        files = files_of(context, self.package)
        for path in paths:
            text = context.worktree.plain(files[path])
            if matches(masked := Redaction.over(text).hide(text)):
                yield path, lines_of(masked)


class AddDependency(Tool):
    """Add a library, or move one to another version. The package manager updates the manifest and its lock.

    From then on it is installed for every command and test, and you can read it.
    """

    called = "add_dependency"
    name: str = Field(min_length=1, max_length=300, description=NAME)
    version: str = Field(min_length=1, max_length=100, description="An exact version, such as 1.6.1")
    folder: Folder = Field(default="", description="Where the manifest lies, if not at the root")
    dev: bool = Field(default=False, description="True if only the tests need it")

    def run(self, context: ToolContext) -> str:
        worktree = context.worktree
        changed = context.runner.add_dependency(
            worktree.commit, worktree.edits or None, self.name, self.version, folder=self.folder, dev=self.dev
        )
        if protected := sorted(filter(context.is_protected, changed)):
            raise ToolError(f"That would change {some(protected)}, which is protected. Nothing was added.")
        for path, content in changed.items():
            worktree.store(path, content)
        return f"Added {self.name} {self.version}. Changed: {some(changed, 10) or 'nothing'}."


PACKAGES: tuple[type[Tool], ...] = (ListPackage, ReadPackage, SearchPackage)
