"""A classical key exchange is sound when its result is combined with a post-quantum one."""

from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from shiproom.scanner.algorithms import POST_QUANTUM
from shiproom.scanner.detect.flow import assigned_in, reads_of
from shiproom.scanner.resolve.callers import name_of
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.sighting import NAMES, Sighting
from shiproom.scanner.syntax.base import ancestors, covers, enclosing, first, kind
from shiproom.scanner.syntax.terms import Call, Member

CHOICES = ("conditional_expression", "ternary_expression", "boolean_operator")
MAX_PLACES = 200
MAX_PARTNERS = 50


class Hybrids:
    def __init__(self, module: Module, sightings: list[Sighting]) -> None:
        self.module = module
        exchanges = [each for each in sightings if each.algorithm.purpose == "key-exchange"]
        self.modern = [each for each in exchanges if each.algorithm.family in POST_QUANTUM]
        # Where a file makes ML-KEM keys, its encapsulations use them.
        self.partners = [
            each.node
            for each in exchanges
            if self.modern and (each in self.modern or each.api.endswith("capsulate"))
            if each.node and isinstance(module.view(each.node), Call)
        ][:MAX_PARTNERS]

    def has_half(self, sighting: Sighting) -> bool:
        if not self.modern or sighting.algorithm.family not in ("ECDH", "EC") or sighting.node is None:
            return False
        is_key = sighting.operation in ("generate", "load")
        # A hybrid that is only named, as in a list of SSH key exchanges, is made of no key of ours.
        used = (each.algorithm.name for each in self.modern if each.api not in NAMES)
        if is_key and any(sighting.algorithm.name in name for name in used):
            return True
        places = self._reached(sighting.node)
        return any(
            self._always_with(sighting.node, partner) and self._meet(places, reached)
            for partner, reached in self._partner_places.items()
        )

    @cached_property
    def _partner_places(self) -> dict[Node, dict[Node, Node]]:
        return {partner: self._reached(partner) for partner in self.partners}

    def _always_with(self, classical: Node, partner: Node) -> bool:
        """Within one function, the post-quantum half must not be the optional one."""
        block = enclosing(partner, self.module.syntax.blocks)
        apart = self.module.function_around(classical) != self.module.function_around(partner)
        return apart or (block is not None and covers(block, classical))

    def _meet(self, ours: dict[Node, Node], theirs: dict[Node, Node]) -> bool:
        """Two different values in one statement, and not as the two arms of a choice."""
        statements = {statement: place for place, statement in theirs.items() if place not in ours}
        for place, statement in ours.items():
            if place not in theirs and (other := statements.get(statement)):
                common = next((each for each in ancestors(place) if covers(each, other)), statement)
                if common.type not in CHOICES:
                    return True
        return False

    def _reached(self, start: Node) -> dict[Node, Node]:
        """The places that a result gets to within its file, each with its statement."""
        places: dict[Node, Node] = {}
        pending = [start]
        while pending and len(places) < MAX_PLACES:
            place = pending.pop(0)
            if place not in places:
                places[place] = statement = self.module.statement_around(place)
                pending += self._onward(place, statement)
        return places

    def _onward(self, place: Node, statement: Node) -> Iterator[Node]:
        module = self.module
        for target in assigned_in(place, statement):
            yield from reads_of(module, target)
        function = module.function_around(place)
        if statement.type == "return_statement" and function:
            yield from (
                leaf for leaf in module.leaves(name_of(function), module.root) if module.call_of(leaf)
            )
        # `digest.update(secret)` puts the secret into `digest`.
        call = module.expression(first(statement)) if kind(statement) == "expression_statement" else None
        callee = module.expression(call.callee) if isinstance(call, Call) else None
        if isinstance(callee, Member) and isinstance(callee.owner, Node) and callee.owner != place:
            yield from (
                leaf for leaf in reads_of(module, callee.owner) if leaf.start_byte > statement.end_byte
            )
