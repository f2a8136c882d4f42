"""Comments that keep a weak algorithm on purpose, and the rules under which they hold."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from typing import NamedTuple

from tree_sitter import Node

from shiproom.scanner.algorithms import POST_QUANTUM
from shiproom.scanner.detect.flow import Flow
from shiproom.scanner.model import KEPT, Location, Status, Use
from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.sighting import NAMES, Sighting
from shiproom.scanner.source import Source
from shiproom.scanner.syntax.base import ancestors, covers, kind

SPACE = rb"(?:[ \t]|\xc2\xa0)"
MARKER = re.compile(rb"(?i)shiproom:%b*([a-z][a-z_-]*)(?:%b+until:?%b+([\w/.-]*\w))?" % (SPACE, SPACE, SPACE))
COMMENT_LINE = re.compile(rb"\s*(#|//|/\*|\*)")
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


def find_markers(source: Source, in_comment: Callable[[int], bool]) -> dict[int, Marker]:
    """By the line that each applies to: its own, or the first line of code under its comment."""
    return (
        dict(_marked_lines(source, in_comment))
        if b"hiproom" in source.data or b"HIPROOM" in source.data
        else {}
    )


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


class Keeping:
    def __init__(self, evaluator: Evaluator, module: Module, sightings: list[Sighting]) -> None:
        self.evaluator, self.module = evaluator, module
        self.markers = find_markers(module.source, self._in_comment)
        self.sides = {each.node: each.side for each in sightings if each.node}
        made = (each.node for each in sightings if each.node and each.operation == "generate")
        self.key_makers = set(map(module.function_around, made))
        self.signs_post_quantum = any(
            each.algorithm.family in POST_QUANTUM
            and each.algorithm.purpose == "signature"
            and each.api not in NAMES
            for each in sightings
        )

    def _in_comment(self, offset: int) -> bool:
        node = self.module.root.descendant_for_byte_range(offset, offset + 1)
        return node is not None and "comment" in node.type

    def marker_on(self, use: Use, sighting: Sighting, node: Node) -> Marker | None:
        """On the use, its statement, its function, or every place in this file that chose its algorithm."""
        if not self.markers:
            return None
        source, statement = self.module.source, self.module.statement_around(node)
        around = [each for each in (node, *ancestors(node)) if covers(statement, each)]
        if function := self.module.function_around(node):
            around += [
                function,
                *(
                    [function.parent]
                    if function.parent and kind(function.parent) == "decorated_definition"
                    else []
                ),
            ]
        lines = [use.line, use.end_line, *(source.line(each.start_byte) for each in around)]
        if statement.type.endswith(SIMPLE_STATEMENTS):
            lines.append(source.line(statement.end_byte - 1))
        own = next((self.markers[line] for line in lines if line in self.markers), None)
        return own or self._on_all((use.literal, *sighting.other_literals) if use.literal else ())

    def _on_all(self, places: Iterable[Location]) -> Marker | None:
        """The marker that ends first, if each place has one of the same kind."""
        found = [self.markers.get(each.line) if each.path == self.module.path else None for each in places]
        markers = [each for each in found if each]
        if len(markers) < len(found) or len({each.word for each in markers}) != 1:
            return None
        return min(markers, key=lambda each: each.sunset or date.max)

    def objection(self, marker: Marker, sighting: Sighting, node: Node) -> str:
        if marker.status == "legacy-read" and not self._only_reads(sighting, node):
            return "legacy-read holds only where nothing new is written"
        signs = sighting.algorithm.purpose in ("signature", "key", "unknown")
        if marker.status == "dual-sign" and not (signs and self.signs_post_quantum):
            return "dual-sign holds only on a signature, in a file that also uses a post-quantum one"
        return ""

    def _only_reads(self, sighting: Sighting, node: Node) -> bool:
        purpose = sighting.algorithm.purpose
        if sighting.side != "both" or purpose == "tls":
            return sighting.side == "read"
        fates = Flow(self.evaluator, self.sides).fates(self.module, node)
        if "write" in fates:
            return False
        if sighting.operation == "load" or purpose == "key-exchange":
            # The side that writes has to make a fresh key.
            return self.module.function_around(node) not in self.key_makers
        # What a cipher that decrypts hands on is the plain text. A digest that gets out may be stored.
        return "read" in fates and ("escapes" not in fates or purpose == "encryption")
