"""The one door through which an analysis sees other files and the options. It notes what was asked.

A cached result is used again only while each of its dependencies gets the same answer.
"""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from typing import NamedTuple, cast

from shiproom.scanner.model import Options
from shiproom.scanner.source import Source, Unreadable
from shiproom.scanner.tree import Tree


class Dependency(NamedTuple):
    kind: str
    subject: str
    answer: str = ""
    # For a question about one package: its folder and its language.
    package: str = ""
    language: str = ""


class Inputs:
    def __init__(self, tree: Tree, paths: Container[str], options: Options) -> None:
        """`paths` are the files that the scan has listed. No other can be read."""
        self._tree, self._paths, self._options = tree, paths, options
        self._noted: set[Dependency] = set()
        self._opened: set[str] = set()

    @property
    def options(self) -> Options:
        return cast(Options, WatchedOptions(self._options, self))

    def __contains__(self, path: object) -> bool:
        self.note(Dependency("listed", str(path), self.answer("listed", str(path))))
        return path in self._paths

    def source(self, path: str) -> Source:
        self.note_content(path)
        return self.unnoted_source(path)

    def unnoted_source(self, path: str) -> Source:
        """Only for a caller that notes a narrower dependency than the file's whole content."""
        if path not in self._paths:
            raise Unreadable("not among the scanned files")
        return Source.read(self._tree, path)

    def note(self, dependency: Dependency) -> None:
        self._noted.add(dependency)

    def note_content(self, path: str) -> None:
        self._opened.add(path)

    def answer(self, kind: str, subject: str) -> str:
        match kind:
            case "content":
                return self._tree.content_id(subject) if subject in self._paths else ""
            case "listed":
                return str(subject in self._paths)
        return repr(getattr(self._options, subject))

    @contextmanager
    def recording(self, own: str | None = None) -> Iterator[set[Dependency]]:
        """The set is complete when the block ends. It leaves out the content of the file `own`."""
        outer = self._noted, self._opened
        self._noted, self._opened = set(), set()
        noted, opened = self._noted, self._opened
        try:
            yield noted
        finally:
            self._noted, self._opened = outer
        noted.update(Dependency("content", each, self.answer("content", each)) for each in opened - {own})


class WatchedOptions:
    """So a new day outdates only the results that looked at the date."""

    def __init__(self, options: Options, inputs: Inputs) -> None:
        self._options, self._inputs = options, inputs

    def __getattr__(self, name: str) -> object:
        self._inputs.note(Dependency("option", name, self._inputs.answer("option", name)))
        return getattr(self._options, name)
