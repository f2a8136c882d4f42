"""Which marker covers a use in code, and whether it holds there."""

from collections.abc import Iterable
from datetime import date

from tree_sitter import Node

from shiproom.scanner.algorithms import POST_QUANTUM
from shiproom.scanner.detect.flow import Flow
from shiproom.scanner.markers import Marker, find_markers
from shiproom.scanner.model import Location, Use
from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.sighting import NAMES, Sighting
from shiproom.scanner.syntax.base import ancestors, covers, kind

SIMPLE_STATEMENTS = (
    "expression_statement",
    "return_statement",
    "variable_declaration",
    "lexical_declaration",
)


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
