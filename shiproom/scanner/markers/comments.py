"""How a marker is written, and which code it stands on."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from typing import NamedTuple

from tree_sitter import Node

from shiproom.scanner.model import KEPT, Location, Status, Use
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.sighting import Sighting
from shiproom.scanner.source import Source
from shiproom.scanner.syntax.base import ancestors, covers, kind

SPACE = rb"(?:[ \t]|\xc2\xa0)"
MARKER = re.compile(rb"(?i)shiproom:%b*([a-z][a-z_-]*)(?:%b+until:?%b+([\w/.-]*\w))?" % (SPACE, SPACE, SPACE))
COMMENT_LINE = re.compile(rb"\s*(#|//|/\*|\*|<!--|;\s*shiproom)")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
MAX_COMMENT_LINES = 40

SIMPLE_STATEMENTS = (
    "expression_statement",
    "return_statement",
    "variable_declaration",
    "lexical_declaration",
)


class Marker(NamedTuple):
    word: str
    until: str

    @property
    def status(self) -> Status | None:
        return next((status for status in KEPT if status == self.word), None)

    @property
    def sunset(self) -> date | None:
        try:
            return date.fromisoformat(self.until) if ISO_DATE.fullmatch(self.until) else None
        except ValueError:
            return None

    def fault(self, today: date) -> str:
        """Why it cannot hold anywhere."""
        if self.status is None:
            return f"the marker is not one of {', '.join(KEPT)}"
        if self.sunset is None and (self.until or self.status != "not-security"):
            return f"{self.word} needs a date, as in `until 2030-01-31`"
        return f"{self.word} ended on {self.sunset}" if self.sunset and self.sunset < today else ""


def find_markers(source: Source, in_comment: Callable[[int], bool]) -> dict[int, list[Marker]]:
    """By the line that each applies to: its own, or the first line of code under its comment."""
    found = defaultdict(list)
    if b"hiproom" in source.data or b"HIPROOM" in source.data:
        for line, marker in _marked_lines(source, in_comment):
            found[line].append(marker)
    return dict(found)


def _marked_lines(source: Source, in_comment: Callable[[int], bool]) -> Iterator[tuple[int, Marker]]:
    starts = source.line_starts
    for match in MARKER.finditer(source.data):
        if not in_comment(match.start()):
            continue
        line = source.line(match.start())
        last = min(line + MAX_COMMENT_LINES, len(starts) - 1)
        while line < last and COMMENT_LINE.match(source.data, starts[line - 1], starts[line]):
            line += 1
        yield line, Marker(match[1].decode().lower().replace("_", "-"), (match[2] or b"").decode())


class MarkedCode:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.markers = find_markers(module.source, self._in_comment)

    def _in_comment(self, offset: int) -> bool:
        node = self.module.root.descendant_for_byte_range(offset, offset + 1)
        return node is not None and "comment" in node.type

    def markers_on(self, use: Use, sighting: Sighting, node: Node) -> list[Marker]:
        """Nearest first. Only a marker that the code can bear out reaches down from a class or a branch."""
        if not self.markers:
            return []
        near = self._at([use.line, use.end_line, *self._own_lines(node)])
        chosen = self._on_all((use.literal, *sighting.other_literals) if use.literal else ())
        around = (each for each in ancestors(node) if each.parent and not self._is_block(each))
        far = self._at(self.module.source.line(each.start_byte) for each in around)
        return list(dict.fromkeys([*near, *chosen, *(each for each in far if each.word != "not-security")]))

    def _at(self, lines: Iterable[int]) -> list[Marker]:
        return [marker for line in lines for marker in self.markers.get(line, ())]

    def _is_block(self, node: Node) -> bool:
        """It may start on the line of its first statement."""
        return node.type in self.module.syntax.blocks or node.type.endswith(("statement_list", "_body"))

    def _own_lines(self, node: Node) -> Iterator[int]:
        """Of its statement and of its function."""
        source, statement = self.module.source, self.module.statement_around(node)
        yield from (source.line(e.start_byte) for e in (node, *ancestors(node)) if covers(statement, e))
        if function := self.module.function_around(node):
            yield source.line(function.start_byte)
            if function.parent and kind(function.parent) == "decorated_definition":
                yield source.line(function.parent.start_byte)
        if statement.type.endswith(SIMPLE_STATEMENTS):
            yield source.line(statement.end_byte - 1)

    def _on_all(self, places: Iterable[Location]) -> list[Marker]:
        """Of each kind that stands on every place that chose the algorithm, the one that ends first."""
        found = [self._at([each.line]) if each.path == self.module.path else [] for each in places]
        shared = [m for at in found for m in at if all(m.word in (e.word for e in other) for other in found)]
        return sorted(shared, key=lambda each: each.sunset or date.max)
