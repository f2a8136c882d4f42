"""One parsed file: where a name occurs, and which of its bindings reach a given place."""

from collections.abc import Mapping
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from tree_sitter import Node

from shiproom.scanner.model import Location
from shiproom.scanner.parsers import parse
from shiproom.scanner.source import Source
from shiproom.scanner.syntax import SYNTAXES
from shiproom.scanner.syntax.base import ancestors, covers, enclosing, kind
from shiproom.scanner.syntax.terms import Binding, Call, Either, Expression, Member, Term

# Only minified or generated code binds one name this often.
MAX_BINDINGS = 400
LOOPS = ("for_statement", "for_in_statement", "while_statement", "enhanced_for_statement", "do_statement")
CONDITIONS = ("if_statement", "else_clause", "ternary_expression", "binary_expression", *LOOPS)
IMPORT_PARTS = ("dotted_name", "aliased_import", "relative_import", "pair_pattern", "namespace_import")


class Bound(NamedTuple):
    leaf: Node
    binding: Binding


def unknowable(within: Node) -> Bound:
    return Bound(within, Binding(None, within))


class Module:
    def __init__(self, source: Source, language: str) -> None:
        self.source = source
        self.path = source.path
        self.language = language
        self.syntax = SYNTAXES[language]
        self.root = parse(language, source.data).root_node
        self._results: dict[Node, list[Term]] = {}
        self._bound_at: dict[int, Bound | None] = {}
        self._views: dict[Node, Expression | None] = {}
        self._bound: dict[tuple[str, Node], list[Bound]] = {}
        self._functions: dict[Node, Node | None] = {}
        self._blocks: dict[tuple[str, Node], Node | None] = {}
        self._variables: dict[tuple[str, Node], list[Bound]] = {}
        self._reaching: dict[tuple[str, Node, Node | None], list[Bound]] = {}
        self._declarations: dict[tuple[str, Node], list[tuple[Node, Node]]] = {}

    def view(self, node: Node) -> Expression | None:
        view = self._views.get(node)
        if view is None and (reader := self.syntax.views.get(node.type)):
            view = self._views[node] = reader(node)
        return view

    def expression(self, term: Term) -> Expression | None:
        return self.view(term) if isinstance(term, Node) else term

    def call_of(self, leaf: Node) -> Call | None:
        """The call that this name is the callee of, or the last part of its callee."""
        node = leaf
        for parent in islice(ancestors(leaf), 5):
            view = self.view(parent)
            if isinstance(view, Call):
                callee = self.expression(view.callee)
                return None if isinstance(callee, Member) and callee.owner == node else view
            is_last = isinstance(view, Member) and view.owner != node
            if not is_last and not (isinstance(view, Either) and list(view.options) == [node]):
                break
            node = parent
        return None

    def is_import(self, node: Node) -> bool:
        """Whether a name stands in an import, or in a pattern that takes a module apart."""
        for parent in chain([node], islice(ancestors(node), 4)):
            if parent.type.startswith("import_") or parent.type == "object_pattern":
                return True
            if parent.type not in IMPORT_PARTS and "identifier" not in parent.type:
                break
        return False

    def first_error_line(self) -> int | None:
        if not self.root.has_error:
            return None
        node = self.root
        while node.type != "ERROR" and (faulty := [child for child in node.children if child.has_error]):
            node = faulty[0]
        return self.source.line(node.start_byte)

    def results(self, function: Node) -> list[Term]:
        if function not in self._results:
            self._results[function] = self.syntax.results(function)
        return self._results[function]

    def locate(self, node: Node) -> Location:
        return self.source.locate(node.start_byte, node.end_byte)

    @cached_property
    def named_imports(self) -> Mapping[str, Term]:
        return self.syntax.named_imports(self.root)

    @cached_property
    def wildcard_imports(self) -> list[Term]:
        return self.syntax.wildcard_imports(self.root)

    def leaves(self, word: str, within: Node) -> list[Node]:
        """The smallest node around each occurrence of a word, comments and strings included."""
        needle = word.lstrip("#").encode()
        offsets = self.source.offsets(needle, within.start_byte, within.end_byte) if needle else []
        found = (within.descendant_for_byte_range(at, at + len(needle)) for at in offsets)
        return [leaf for leaf in found if leaf]

    def bindings(self, name: str, within: Node) -> list[Bound]:
        if (name, within) not in self._bound:
            word = name.removesuffix("()")
            offsets = self.source.offsets(
                word.lstrip("#").encode() or b"?", within.start_byte, within.end_byte
            )
            found = [
                each for each in map(self.bound_at, offsets) if each and each.binding.method == (word != name)
            ]
            self._bound[name, within] = found if len(found) <= MAX_BINDINGS else [unknowable(within)]
        return self._bound[name, within]

    def bound_at(self, offset: int) -> Bound | None:
        if offset not in self._bound_at:
            leaf = self.root.descendant_for_byte_range(offset, offset + 1)
            binding = self.syntax.binding(leaf) if leaf and "identifier" in leaf.type else None
            self._bound_at[offset] = Bound(leaf, binding) if leaf and binding else None
        return self._bound_at[offset]

    def function_around(self, node: Node) -> Node | None:
        if node not in self._functions:
            self._functions[node] = enclosing(node, self.syntax.functions)
        return self._functions[node]

    def statement_around(self, node: Node) -> Node:
        for parent in ancestors(node):
            if parent.type in self.syntax.blocks or parent.type.endswith(("statement_list", "_body")):
                break
            node = parent
        return node

    def class_of(self, block: Node) -> Node | None:
        """The class whose body this is."""
        if block.type == "type_spec":
            return block
        return block.parent if kind(block.parent) in self.syntax.classes else None

    def declaring_block(self, name: str, use: Node) -> Node | None:
        if (name, use) not in self._blocks:
            self._blocks[name, use] = self._find_block(name, use)
        return self._blocks[name, use]

    def _find_block(self, name: str, use: Node) -> Node | None:
        # Most files never declare an imported name again, and then its function need not be found.
        if name in self.named_imports and not self._declared(name, self.root):
            return None
        function = self.function_around(use)
        for within in (function, self.root) if function else (self.root,):
            for leaf, block in self._declared(name, within):
                if self._sees(use, leaf, block):
                    return block
        return None

    def _declared(self, name: str, within: Node) -> list[tuple[Node, Node]]:
        """Each declaration of a name with its block, the smallest block first."""
        if (name, within) not in self._declarations:
            found = [(leaf, each.block) for leaf, each in self.bindings(name, within) if each.block]
            found.sort(key=lambda each: each[1].end_byte - each[1].start_byte)
            self._declarations[name, within] = found
        return self._declarations[name, within]

    def _sees(self, use: Node, leaf: Node, block: Node) -> bool:
        if not covers(block, use) or "property_identifier" in leaf.type.removeprefix("shorthand_property"):
            return False
        if self.syntax.class_scope_is_closed and self.class_of(block):
            function = self.function_around(use)
            body = function and function.child_by_field_name("body")
            return not (body and covers(block, body) and covers(body, use))
        if self.syntax.declares_after_value and block != self.root:
            # In `sha1 := sha1.New()` the right side still means the package.
            statement = leaf.parent and leaf.parent.parent
            is_short = statement is not None and statement.type == "short_var_declaration"
            return (statement.end_byte if statement and is_short else leaf.start_byte) <= use.start_byte
        return True

    def variable(self, name: str, block: Node) -> list[Bound]:
        """The declarations in this block, and the assignments that mean them."""
        if (name, block) not in self._variables:
            self._variables[name, block] = [
                bound
                for bound in self.bindings(name, block)
                if bound.binding.block == block
                or (
                    bound.binding.block is None
                    and bound.binding.owner is None
                    and self.declaring_block(name, bound.leaf) == block
                )
            ]
        return self._variables[name, block]

    def reaching(self, name: str, block: Node, use: Node | None) -> list[Bound]:
        """Leaves out what is always overwritten before the use, and what is only assigned after it."""
        candidates = self.variable(name, block)
        if len(candidates) < 2:
            return candidates
        if (name, block, use) not in self._reaching:
            self._reaching[name, block, use] = self._not_overwritten(candidates, block, use)
        return self._reaching[name, block, use]

    def _not_overwritten(self, candidates: list[Bound], block: Node, use: Node | None) -> list[Bound]:
        home = self.function_around(use) if use else None
        local = [each for each in candidates if self.function_around(each.leaf) == home] if use else []
        if use is None or not local:
            return self._last_certain(candidates, block)
        earlier = [each for each in local if self._statement_end(each.leaf) <= use.start_byte]
        loop = enclosing(use, LOOPS)
        certain = [each for each in earlier if self._always_runs(each.leaf, use)]
        later = [each for each in local if each not in earlier and loop and covers(loop, each.leaf)]
        if not certain:
            return [each for each in candidates if each not in local] + earlier + later or candidates
        kept = earlier[earlier.index(certain[-1]) :]
        return kept if loop and covers(loop, certain[-1].leaf) else kept + later

    def _last_certain(self, candidates: list[Bound], block: Node) -> list[Bound]:
        certain = [each for each in candidates if self._always_runs(each.leaf, block)]
        return [each for each in candidates if each not in certain[:-1]]

    def _statement_end(self, leaf: Node) -> int:
        for parent in ancestors(leaf):
            if parent.type.endswith(("assignment", "assignment_expression", "declarator", "var_declaration")):
                return parent.end_byte
            if parent.type == "assignment_statement":
                return parent.end_byte
            if parent.type in self.syntax.blocks:
                break
        return leaf.end_byte

    def _always_runs(self, leaf: Node, use: Node) -> bool:
        for parent in ancestors(leaf):
            if parent.type in self.syntax.blocks or parent.type in self.syntax.functions:
                return covers(parent, use)
            if parent.type in CONDITIONS:
                return False
        return False
