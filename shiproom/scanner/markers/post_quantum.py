"""Whether a piece of code does post-quantum work, itself or through the project's own code."""

import re
from collections.abc import Iterator
from itertools import islice

from tree_sitter import Node

from shiproom.scanner.algorithms import POST_QUANTUM, read_name
from shiproom.scanner.detect.prefilter import words_to_look_at
from shiproom.scanner.detect.sites import SiteSearch
from shiproom.scanner.model import Purpose
from shiproom.scanner.resolve.callers import name_of
from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.resolve.values import CallContext, Constant, Definition, Instance, Symbol, Value
from shiproom.scanner.sighting import NAMES, Sighting
from shiproom.scanner.syntax.base import covers, field_text
from shiproom.scanner.syntax.terms import Member, Term

MAX_CALLS_DEEP = 4
MAX_NAMES = 400
MAX_DEFINITIONS = 200
Place = tuple[Module, Node]


class PostQuantumSearch:
    def __init__(self, evaluator: Evaluator, module: Module, sightings: list[Sighting]) -> None:
        self.evaluator = evaluator
        self._sightings = {module.path: sightings}
        self._values: dict[Node, list[Value]] = {}

    def sightings(self, module: Module) -> list[Sighting]:
        if module.path not in self._sightings:
            project = self.evaluator.project
            words = words_to_look_at(module.source, project.keywords(module.source), project.rules)
            self._sightings[module.path] = list(SiteSearch(project, module, words).sightings())
        return self._sightings[module.path]

    def within(
        self,
        module: Module,
        node: Node,
        purpose: Purpose,
        *,
        names: bool = True,
        apart_from: Node | None = None,
    ) -> bool:
        """`purpose` is the old algorithm's. Code that holds `apart_from` is not entered."""
        level, seen = [(module, node)], {node}
        for depth in range(MAX_CALLS_DEEP + 1):
            if any(self._shows(*place, purpose, names and not depth) for place in level):
                return True
            reached = (each for place in level for each in self._definitions(*place))
            level = []
            for home, each in reached:
                is_own = apart_from is not None and home is module and covers(each, apart_from)
                if each not in seen and not is_own and len(seen) < MAX_DEFINITIONS:
                    seen.add(each)
                    level.append((home, each))
        return False

    def names_class(self, module: Module, node: Node, purpose: Purpose, apart_from: Node) -> bool:
        """As the test `isinstance(key, HybridKey)` does."""
        return any(
            self.within(home, each, purpose, names=False)
            for value in self._named(module, node)
            if isinstance(value, Definition) and value.node.type in module.syntax.classes
            if not (value.context.module is module and covers(value.node, apart_from))
            for home, each in parts_of(self.evaluator, value.context.module, value.node)
        )

    def _shows(self, module: Module, node: Node, purpose: Purpose, names: bool) -> bool:
        found = [
            each.algorithm
            for each in self.sightings(module)
            if node.start_byte <= each.start < node.end_byte and (names or each.api not in NAMES)
        ]
        # Node's calls do not say what key they take. Where a file makes or names one, it may be that.
        if any(each.family == "unknown" and serves(each.purpose, purpose) for each in found):
            kinds = {each.purpose for each in found if each.family == "unknown"}
            found += [each.algorithm for each in self.sightings(module) if each.algorithm.purpose in kinds]
        spelled = (each.value for each in self._named(module, node) if isinstance(each, Constant))
        readings = (read_name(each) for each in spelled if isinstance(each, str)) if names else ()
        found += [each for reading in readings if reading.pure for each in reading.algorithms]
        return any(each.family in POST_QUANTUM and serves(each.purpose, purpose) for each in found)

    def _definitions(self, module: Module, node: Node) -> Iterator[Place]:
        for value in self._named(module, node):
            if isinstance(value, Definition | Instance):
                yield from parts_of(self.evaluator, value.context.module, value.node)
            # `SUITE.encrypt` does what the call that made `SUITE` chose.
            while isinstance(value, Symbol):
                if value.invocation:
                    yield value.module, value.invocation.call.node
                value = value.parent

    def _named(self, module: Module, node: Node) -> list[Value]:
        if node not in self._values:
            terms = islice(referring_terms(module, node), MAX_NAMES)
            context = CallContext(module)
            values = [each for term in terms for each in self.evaluator.near.values(term, context)]
            # An object that merely passes through says nothing about what is done with it.
            self._values[node] = [each for each in values if not isinstance(each, Instance)]
        return self._values[node]


def serves(new: Purpose, old: Purpose) -> bool:
    return old in ("key", "unknown") or (new == "signature") == (old == "signature")


def referring_terms(module: Module, node: Node) -> Iterator[Term]:
    pending = [node]
    while pending:
        each = pending.pop()
        if "identifier" not in each.type:
            pending += reversed(each.named_children)
        elif term := term_at(module, each):
            yield term


def term_at(module: Module, leaf: Node) -> Term:
    """The whole name that ends with this word, or nothing where the word is an owner or is being declared."""
    if call := module.call_of(leaf):
        return call.callee
    parent = module.expression(leaf.parent)
    if isinstance(parent, Member):
        return None if parent.owner == leaf else leaf.parent
    return None if module.bound_at(leaf.start_byte) else leaf


def parts_of(evaluator: Evaluator, module: Module, definition: Node) -> Iterator[Place]:
    """A Go type's methods stand outside it."""
    yield module, definition
    if definition.type == "type_spec":
        name, project = name_of(definition), evaluator.project
        for each in project.containing(project.package(module.path), name):
            yield from ((each, node) for node in each.root.named_children if receiver_type(node) == name)


def receiver_type(function: Node) -> str:
    found = re.search(r"(\w+)(\[.*\])?\s*\)$", field_text(function, "receiver"))
    return found[1] if found else ""
