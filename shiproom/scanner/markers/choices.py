"""Whether old code is one of several choices, and a post-quantum one is preferred to it."""

import re
from collections.abc import Iterator
from enum import Enum
from itertools import islice

from tree_sitter import Node

from shiproom.scanner.algorithms import POST_QUANTUM, PUBLIC_KEY, Algorithm, identify, words_of
from shiproom.scanner.detect.usage_context import callee_name, collection, holders, is_mention
from shiproom.scanner.markers.branches import FORKS, Alternative, alternatives, test_of
from shiproom.scanner.markers.lists import addition, additions_to
from shiproom.scanner.markers.post_quantum import PostQuantumSearch, receiver_type, serves, term_at
from shiproom.scanner.resolve.callers import name_of
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.resolve.values import CallContext, Constant, Definition, Symbol, Table
from shiproom.scanner.sighting import OFFERED
from shiproom.scanner.syntax.base import ancestors, children, covers, enclosing, field, kind, text
from shiproom.scanner.syntax.terms import Call, Items, Member, Operation, Parameter

OLD_WORDS = frozenset(
    {"legacy", "classic", "classical", "old", "deprecated", "insecure", "fallback", "compat"}
)
NEW_WORDS = frozenset({"hybrid", "pq", "pqc", "quantum"})
MAKES = re.compile(r"(?i)_?(new|create|make|build)|.*factory")
ASKS = re.compile(r"(?i)_?(is|has|can|supports)(?-i:[A-Z_])")
EXPORTS = re.compile(r"module\.exports\b|export\s*\{")
MAX_REFERENCES = 100
MAX_DEFINITIONS = 300


class Rank(Enum):
    BEHIND = "a post-quantum choice is preferred to it"
    AHEAD = "it is preferred to a post-quantum choice"
    ALONE = "there is no post-quantum choice"


def names_old(name: str) -> bool:
    found = {each.family for each in identify(name)}
    return bool(found & PUBLIC_KEY or OLD_WORDS.intersection(words_of(name))) and not names_new(name)


def says_old(names: list[str]) -> bool:
    return any(OLD_WORDS.intersection(words_of(name)) for name in names)


def names_new(name: str) -> bool:
    found = {each.family for each in identify(name)}
    return bool(found & POST_QUANTUM or NEW_WORDS.intersection(words_of(name)))


class Choices:
    """For one old algorithm. Code that `is_run` works where it stands, so listing it chooses nothing."""

    def __init__(self, search: PostQuantumSearch, old: Algorithm) -> None:
        self.search, self.old, self.evaluator = search, old, search.evaluator
        self._reached: dict[tuple[str, Node], Rank | None] = {}

    def rank(self, module: Module, node: Node, is_run: bool) -> Rank:
        """Where it stands, or else wherever its variable, its function or its class is named."""
        rank = self.among_neighbours(module, node, is_run)
        for name, definition in holders_of(module, node, is_run):
            if rank is Rank.ALONE:
                rank = self._of_definition(module, name, definition) or rank
        return rank

    def among_neighbours(self, module: Module, node: Node, is_run: bool) -> Rank:
        rank = self._in_collections(module, node, is_run)
        return self._in_branches(module, node) if rank is Rank.ALONE else rank

    def is_called_alone(self, module: Module, function: Node) -> bool:
        return any(
            is_call and self.rank(home, node, True) is not Rank.BEHIND
            for home, node, is_call in self._references(module, name_of(function), function)
        )

    def is_opt_in(self, module: Module, node: Node) -> bool:
        """In a list that says it is of old methods, and that no code takes without being asked to."""
        if not says_old(holders(module, node)[:2]):
            return False
        own = addition(module, node)
        return own is None or all(
            enclosing(leaf, FORKS)
            or EXPORTS.match(text(home.statement_around(leaf)))
            or says_old([*holders(home, leaf), *(name for name, _ in holders_of(home, leaf, True))])
            or self.rank(home, leaf, False) is Rank.BEHIND
            for home, leaf, _ in self._references(module, own.name, own.statement)
        )

    def _of_definition(self, module: Module, name: str, definition: Node) -> Rank | None:
        """None while it is being worked out, since a cycle of calls adds no way in."""
        if (name, definition) in self._reached:
            return self._reached[name, definition]
        if len(self._reached) > MAX_DEFINITIONS:
            return Rank.ALONE
        self._reached[name, definition] = None
        ranks = set()
        is_made = definition.type not in module.syntax.functions or MAKES.match(name) is not None
        for home, node, is_call in self._references(module, name, definition):
            rank = self.rank(home, node, is_call and not is_made)
            if is_call or rank is not Rank.ALONE:
                ranks.add(rank)
        found = next((each for each in (Rank.AHEAD, Rank.ALONE, Rank.BEHIND) if each in ranks), Rank.ALONE)
        self._reached[name, definition] = found
        return found

    def _references(self, module: Module, name: str, definition: Node) -> Iterator[tuple[Module, Node, bool]]:
        """Each place that names it, and whether it is called there."""
        project = self.evaluator.project
        # A class or a constant is told by its name. Many functions and variables share theirs.
        is_telling = definition.type == "parameter_list" or (
            name[0].isupper() and definition.type not in module.syntax.functions
        )
        for home in (module, *project.containing(project.dependents(module, name)[0], name)):
            for leaf in islice(home.leaves(name, home.root), MAX_REFERENCES):
                if (home is module and covers(definition, leaf)) or not is_reference(home, leaf):
                    continue
                if not (is_telling or self._means(home, leaf, module, definition)):
                    continue
                call = home.call_of(leaf) or call_on(home, leaf)
                if not (call and ASKS.match(callee_name(home, call))):
                    yield home, leaf, call is not None or kind(leaf.parent) == "composite_literal"

    def _means(self, module: Module, leaf: Node, home: Module, definition: Node) -> bool:
        values = self.evaluator.near.values(term_at(module, leaf), CallContext(module))
        if definition.type in home.syntax.functions | home.syntax.classes:
            return any(isinstance(each, Definition) and each.node == definition for each in values)
        places = [(each.module, each.node) for each in values if isinstance(each, Constant | Symbol)]
        places += [(each.context.module, each.items.node) for each in values if isinstance(each, Table)]
        return any(each is home and covers(definition, node) for each, node in places)

    def _in_collections(self, module: Module, node: Node, is_run: bool) -> Rank:
        is_string = node.type in module.syntax.strings
        if is_string and (rank := self._in_string(text(node))) is not Rank.ALONE:
            return rank
        child, statement, is_listed, is_keyed = node, module.statement_around(node), False, False
        for parent in ancestors(node):
            if parent.type in module.syntax.functions:
                is_run, statement = False, module.statement_around(parent)
            if not covers(statement, parent) and not is_inline(module, node):
                break
            view = module.view(parent)
            if not is_run and isinstance(view, Items) and any(key is not None for key, _ in view.entries):
                # A name under a key is a setting, and a list under a key is a list of its own.
                if not is_listed and not (is_string and is_value(node)):
                    is_keyed = True
                    if any(self._is_new(module, each, node) for each in children(parent) if each != child):
                        return self._as_preferred(module)
            elif not is_run and is_sequence(module, parent, child):
                is_listed = True
                new = [e for e in children(parent) if e != child and self._is_new(module, e, node)]
                if new:
                    rank = Rank.BEHIND if new[0].start_byte < child.start_byte else Rank.AHEAD
                    # A later statement may still put the post-quantum name in front.
                    return Rank.BEHIND if self._in_additions(module, node, False) is Rank.BEHIND else rank
            child = parent
        own = None if is_run else addition(module, node)
        is_added = own is not None and (
            is_listed or is_keyed or own.is_keyed or own.side or "," in text(node)
        )
        return self._in_additions(module, node, is_keyed and not is_listed) if is_added else Rank.ALONE

    def _in_string(self, string: str) -> Rank:
        offered = [
            each for name in re.split(r"[,:]", string.strip("\"'`")) for each in identify(name.strip())
        ]
        order = [
            each.family in POST_QUANTUM
            for each in offered
            if each.family == self.old.family
            or (each.family in POST_QUANTUM and serves(each.purpose, self.old.purpose))
        ]
        return Rank.ALONE if len(set(order)) < 2 else Rank.BEHIND if order[0] else Rank.AHEAD

    def _in_additions(self, module: Module, node: Node, is_keyed: bool) -> Rank:
        if (own := addition(module, node)) is None:
            return Rank.ALONE
        steps = list(additions_to(self.evaluator.project, own))
        new = [each for each in steps if each != own and self._is_new(each.module, each.statement, node)]
        if not new or own not in steps:
            return Rank.ALONE
        if is_keyed or own.is_keyed:
            return self._as_preferred(module)
        # What is put in front last comes first, and what is put at the end last comes last.
        place = {each: each.side * number for number, each in enumerate(steps, 1)}
        first = min(place[each] for each in new)
        return Rank.BEHIND if first < place[own] else Rank.AHEAD if first > place[own] else Rank.ALONE

    def _as_preferred(self, module: Module) -> Rank:
        """A table has no order. The lists in its file give one, if any names this family."""
        if ("", module.root) not in self._reached:
            self._reached["", module.root] = None
            ranks = {
                self.rank(module, each.node, False)
                for each in self.search.sightings(module)
                if each.node and each.api == OFFERED and each.algorithm.family == self.old.family
                if is_ordered(module, collection(module, each.node))
            }
            is_behind = not ranks or (Rank.BEHIND in ranks and Rank.AHEAD not in ranks)
            self._reached["", module.root] = Rank.BEHIND if is_behind else Rank.AHEAD
        return self._reached["", module.root] or Rank.ALONE

    def _in_branches(self, module: Module, node: Node) -> Rank:
        for other in alternatives(module, node):
            by_class = other.test and self.search.names_class(module, other.test, self.old.purpose, node)
            if by_class or self._is_new(module, other.code, node):
                return Rank.AHEAD if self._defaults_to_old(module, other) else Rank.BEHIND
        return Rank.ALONE

    def _defaults_to_old(self, module: Module, other: Alternative) -> bool:
        """The test never changes, or it reads a parameter whose default asks for the old way."""
        context = CallContext(module)
        fixed = self.evaluator.static.values(other.test, context)
        if fixed and all(isinstance(each, Constant) and isinstance(each.value, int) for each in fixed):
            return not any(isinstance(each, Constant) and each.value for each in fixed)
        function = module.function_around(other.code)
        for word in set(re.findall(r"[\w$]+", text(other.test))) if function else ():
            values = (each.binding.value for each in module.bindings(word, function or module.root))
            defaults = [each.default for each in values if isinstance(each, Parameter) and each.default]
            for value in self.evaluator.static.all(defaults, context):
                if isinstance(value, Constant) and asks_for_old(word, value.value):
                    return True
        return False

    def _is_new(self, module: Module, code: Node, old: Node) -> bool:
        return self.search.within(module, code, self.old.purpose, apart_from=old)


def asks_for_old(parameter: str, default: str | int | None) -> bool:
    if isinstance(default, str):
        return names_old(default)
    return default is not None and (names_old(parameter) if default else names_new(parameter))


def holders_of(module: Module, node: Node, is_run: bool) -> Iterator[tuple[str, Node]]:
    """Its classes, its functions and its variable, each with its name."""
    around = [
        each for each in ancestors(node) if each.type in module.syntax.classes | module.syntax.functions
    ]
    for each in reversed(around):
        if name := receiver_type(each):
            yield name, field(each, "receiver") or each
        if name := name_of(each):
            yield name, each
    is_local = module.function_around(node) is not None and not collection(module, node)
    own = None if is_run or is_local else addition(module, node)
    if own and not (own.is_keyed or own.side):
        yield own.name, own.statement


def is_reference(module: Module, leaf: Node) -> bool:
    """Not a declaration, an import, a type or a question. Java may name a class in a string."""
    if "identifier" not in leaf.type:
        return module.language == "java" and "string" in leaf.type
    if module.bound_at(leaf.start_byte) or module.is_import(leaf):
        return False
    fork = enclosing(leaf, FORKS)
    is_tested = fork is not None and covers(test_of(fork) or fork, leaf) and not module.call_of(leaf)
    is_made = module.call_of(leaf) is not None or kind(leaf.parent) in ("composite_literal", "superclass")
    return not is_tested and (is_made or call_on(module, leaf) is not None or not is_type(module, leaf))


def is_type(module: Module, leaf: Node) -> bool:
    return (
        leaf.type == "type_identifier"
        and is_mention(module, leaf)
        and not collection(module, leaf.parent or leaf)
    )


def call_on(module: Module, leaf: Node) -> Call | None:
    """The call in `Name.method()` or `new Name.Inner()`."""
    for parent in islice(ancestors(leaf), 2):
        view = module.view(parent)
        callee = module.expression(view.callee) if isinstance(view, Call) else None
        if isinstance(view, Call) and isinstance(callee, Member) and callee.owner == leaf:
            return view
    return None


def is_inline(module: Module, node: Node) -> bool:
    """In a function that is itself an item of a list or a table."""
    function = module.function_around(node)
    return function is not None and collection(module, function) is not None


def is_value(node: Node) -> bool:
    return any(field(each.parent, "value") == each for each in (node, node.parent) if each)


def is_sequence(module: Module, parent: Node, child: Node) -> bool:
    view = module.view(parent)
    is_joined = isinstance(view, Operation) and view.operator == "+"
    return is_joined or isinstance(view, Items) or collection(module, child) == parent


def is_ordered(module: Module, within: Node | None) -> bool:
    view = module.view(within) if within else None
    return within is not None and not (isinstance(view, Items) and any(key for key, _ in view.entries))
