"""Parsed files, and edits to them as byte ranges, so that nothing else in a file changes."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from tree_sitter import Node

from shiproom.roles.migrator.recipes import syntax
from shiproom.roles.migrator.recipes.questions import Question
from shiproom.scanner.model import Location
from shiproom.scanner.parsers import language_of, parse
from shiproom.scanner.syntax import SYNTAXES
from shiproom.scanner.syntax.base import Syntax, field, text


class NotMechanical(Exception):
    """The message completes "This needs a model or a person: ..."."""


@dataclass(frozen=True, order=True)
class Edit:
    path: str
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class RecipeChange:
    edits: Collection[Edit]
    plan: str
    questions: tuple[Question, ...]
    summary: str


@dataclass(frozen=True, eq=False)
class EditableFile:
    path: str
    data: bytes

    @property
    def language(self) -> str:
        return language_of(self.path) or ""

    @cached_property
    def root(self) -> Node:
        return parse(self.language, self.data).root_node

    @property
    def syntax(self) -> Syntax:
        return SYNTAXES[self.language]

    @cached_property
    def values(self) -> dict[str, list[Node]]:
        """Everything that is assigned to each name."""
        found = defaultdict(list)
        for node in syntax.walk(self.root):
            if node.type in syntax.BINDINGS and (value := field(node, syntax.BINDINGS[node.type][1])):
                for each in syntax.items(value) if value.type == "expression_list" else [value]:
                    found[text(syntax.bound_to(each))].append(each)
        return dict(found)

    @property
    def newline(self) -> str:
        return "\r\n" if b"\r\n" in self.data else "\n"

    def node_at(self, place: Location) -> Node:
        node = self.root.named_descendant_for_byte_range(place.start_byte, place.end_byte)
        if node is None or node.byte_range != (place.start_byte, place.end_byte):
            raise NotMechanical(f"{self.path}:{place.line} does not read as it did in the scan")
        return node

    def where(self, node: Node) -> str:
        return f"{self.path}:{node.start_point.row + 1}"

    def replace(self, node: Node, new: str) -> Edit:
        return Edit(self.path, node.start_byte, node.end_byte, new)

    def insert(self, at: int, new: str) -> Edit:
        return Edit(self.path, at, at, new)

    def line_start(self, node: Node) -> int:
        return self.data.rfind(b"\n", 0, node.start_byte) + 1

    def line_end(self, node: Node) -> int:
        return self.data.find(b"\n", node.end_byte) + 1 or len(self.data)

    def indent(self, node: Node) -> str | None:
        """The blanks before a node that starts its line."""
        before = self.data[self.line_start(node) : node.start_byte]
        return None if before.strip() else before.decode()

    def remove_line(self, node: Node) -> Edit:
        """Remove a statement, with its line and its trailing comment."""
        after = self.data[node.end_byte : self.line_end(node)].strip()
        if self.indent(node) is None or (after and not after.startswith((b"#", b"//"))):
            raise NotMechanical(f"the statement to remove at {self.where(node)} shares its line")
        return Edit(self.path, self.line_start(node), self.line_end(node), "")

    def insert_item(self, first: Node, new: str) -> Edit:
        """Put an item in front of a comma-separated list, in the list's layout."""
        indent = self.indent(first)
        return self.insert(
            first.start_byte, f"{new}, " if indent is None else f"{new},{self.newline}{indent}"
        )


class SourceTree:
    def __init__(self, read: Callable[[str], bytes], paths: Collection[str]) -> None:
        self.read = read
        self.paths = paths
        self.sources: dict[str, EditableFile] = {}

    def source(self, path: str) -> EditableFile:
        if path not in self.sources:
            if path not in self.paths:
                raise NotMechanical(f"{path} is not in this commit")
            self.sources[path] = EditableFile(path, self.read(path))
        return self.sources[path]

    def parsed(self, path: str) -> EditableFile:
        source = self.source(path)
        if not source.language:
            raise NotMechanical(f"no recipe edits files like {path}")
        if source.root.has_error:
            raise NotMechanical(f"{path} does not parse in full")
        return source

    def mentioning(self, word: str) -> Iterator[EditableFile]:
        sources = (self.source(path) for path in sorted(self.paths) if language_of(path))
        return (source for source in sources if word.encode() in source.data)

    def is_borrowed(self, source: EditableFile, name: str) -> bool:
        """Whether another file takes this name from the module."""
        path = PurePosixPath(source.path)
        module = re.escape(path.parent.name if path.stem == "__init__" else path.stem)
        borrowed = re.compile(rf"\b{module}(\.|\s+import\s+(\([^)]*|[^\n]*)\b){re.escape(name)}\b".encode())
        return any(borrowed.search(other.data) for other in self.mentioning(name) if other is not source)

    def apply(self, edits: Iterable[Edit]) -> dict[str, bytes]:
        by_path = defaultdict(list)
        for edit in sorted(set(edits)):
            by_path[edit.path].append(edit)
        return {path: spliced(self.source(path), ordered) for path, ordered in by_path.items()}


def spliced(source: EditableFile, edits: list[Edit]) -> bytes:
    pieces, done = [], 0
    for edit in edits:
        if edit.start < done:
            raise NotMechanical(f"two changes to {source.path} overlap")
        pieces += [source.data[done : edit.start], edit.text.encode()]
        done = edit.end
    result = EditableFile(source.path, b"".join(pieces) + source.data[done:])
    if result.language and result.root.has_error:
        raise NotMechanical(f"{source.path} would not parse after the change")
    return result.data
