"""Goes from the words worth a look to the calls, references and strings that hold them."""

import re
from collections.abc import Iterator
from itertools import islice

from tree_sitter import Node

from shiproom.scanner.algorithms import identify
from shiproom.scanner.detect import algorithm_lists, apis, constants
from shiproom.scanner.detect.guards import narrowed
from shiproom.scanner.detect.own_functions import Routines
from shiproom.scanner.detect.prefilter import CONSTANTS
from shiproom.scanner.detect.tls_in_code import Transport
from shiproom.scanner.detect.usage_context import callee_name, is_handed_on, is_mention
from shiproom.scanner.resolve.evaluations import new_evaluator
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.resolve.project import Project
from shiproom.scanner.resolve.values import CallContext, Definition, Invocation, Symbol
from shiproom.scanner.sighting import CHOSEN, Sighting
from shiproom.scanner.syntax.base import ancestors, field, kind, text
from shiproom.scanner.syntax.terms import Call, Either, Element, Import, Member, Name

MAX_PLACES = 10_000
KEYWORDS = ("import", "from", "as", "type")


class SiteSearch:
    """One file's search. A name that turns out to be an alias is then searched for as well."""

    def __init__(self, project: Project, module: Module, words: list[str]) -> None:
        self.module, self.context = module, CallContext(module)
        # Each word, and the part of the file to search for it.
        self.words = [(word, module.root) for word in words]
        self.evaluator = new_evaluator(project)
        self.transport = Transport(self.evaluator)
        self.routines = Routines(self.evaluator, module)
        self.aliases: set[str] = set()
        self.seen: set[Node] = set()

    def sightings(self) -> Iterator[Sighting]:
        # The list grows while we read it.
        for word, within in self.words:
            for leaf in self.module.leaves(word, within):
                if len(self.seen) > MAX_PLACES:
                    return
                for each in self._at(leaf, word):
                    yield narrowed(self.evaluator, self.module, each)

    def shortfall(self) -> str:
        """Why the file was understood only in part, if it was."""
        if len(self.seen) > MAX_PLACES:
            return f"more than {MAX_PLACES} places name an algorithm"
        if crowded := self.evaluator.near.crowded:
            return f"{min(crowded) or 'a function'} has too many callers to follow them all"
        line = self.module.first_error_line()
        return f"syntax error at line {line}" if line else ""

    def _at(self, leaf: Node, word: str) -> Iterator[Sighting]:
        if "identifier" in leaf.type:
            yield from self._at_name(leaf, word)
        elif "string" in leaf.type:
            string = leaf if leaf.type in self.module.syntax.strings else leaf.parent
            if string and string.type in self.module.syntax.strings and self._is_new(string):
                yield from self._at_string(string)
        elif not leaf.is_extra and (name := CONSTANTS.get(word.lower().rstrip("l"))):
            yield Sighting(leaf.start_byte, leaf.end_byte, "implementation", identify(name)[0], node=leaf)

    def _at_string(self, string: Node) -> Iterator[Sighting]:
        for parent in islice(ancestors(string), 2):
            view = self.module.view(parent)
            if parent.type in ("import_statement", "import_spec") or isinstance(view, Import):
                self._follow_import(parent)
                yield from self._at_expression(parent) if view else ()
                return
            if isinstance(view, Element) and view.key == string:
                yield from self._at_expression(parent)
        yield from algorithm_lists.offered(self.evaluator, string, self.context)

    def _at_name(self, leaf: Node, word: str) -> Iterator[Sighting]:
        if word in self.evaluator.rules.settings:
            yield from self.transport.of_setting(word, leaf, self.context)
        elif self.module.is_import(leaf):
            self._follow_import(leaf)
        elif self.module.bound_at(leaf.start_byte) is None:
            yield from self._at_expression(leaf)
        else:
            yield from constants.enumerated(self.module, leaf)

    def _at_expression(self, start: Node) -> Iterator[Sighting]:
        node, call = self._whole(start)
        if not self._is_new(call.node if call else node):
            return
        view = self.module.expression(call.callee if call else node)
        if not isinstance(view, Name | Member | Element | Import | Either) and not (
            call and isinstance(view, Call)
        ):
            return
        name = view.name if isinstance(view, Member) else view.text if isinstance(view, Name) else ""
        # Only a method or an alias needs to know what an object is. The rest is reached through imports.
        needs_objects = name in self.aliases or name.removesuffix("()") in self.evaluator.rules.methods
        # So does a member whose name is worked out, and a function that another one returns.
        needs_objects |= call is not None and isinstance(view, Element | Call)
        resolver = self.evaluator.near if needs_objects else self.evaluator.static
        values = resolver.values(view, self.context)
        symbols = [each for each in values if isinstance(each, Symbol)]
        if call:
            is_own = bool(values) and all(isinstance(each, Definition) for each in values)
            invocation = Invocation(call, self.context)
            found = [] if is_own else list(apis.called(self.evaluator, self.transport, symbols, invocation))
            yield from found or self.routines.used(view, call.node)
            if is_own and name.removesuffix("()") in self.aliases:
                yield from self._at_result(call)
            return
        found = list(apis.referred(self.evaluator, self.transport, symbols, node, self.context))
        is_known = any(self.evaluator.rules.mentions(each.name) and "()" not in each.name for each in symbols)
        # What is declared with a library's type holds an object, and is no second name for that type.
        if is_known and not node.type.endswith(("_type", "type_identifier")):
            self._follow_alias(node)
        for search in (algorithm_lists.offered, constants.selected):
            if all(each.api == CHOSEN for each in found):
                found = list(search(self.evaluator, node, self.context)) or found
        is_open = all(each.api == CHOSEN for each in found)
        is_function = is_open and any(isinstance(each, Definition) for each in values)
        if is_function and is_handed_on(self.module, node) and not is_mention(self.module, node):
            found = list(self.routines.used(view, node))
        yield from found

    def _at_result(self, call: Call) -> Iterator[Sighting]:
        """A call of a helper that returns a library's function: `hasher()(data)` or `make = hasher()`."""
        outer = self.module.expression(call.node.parent)
        if isinstance(outer, Call) and outer.callee == call.node:
            values = self.evaluator.near.values(call.node, self.context)
            symbols = [each for each in values if isinstance(each, Symbol) and "()" not in each.name]
            yield from apis.called(self.evaluator, self.transport, symbols, Invocation(outer, self.context))
        else:
            self._follow_alias(call.node)

    def _whole(self, node: Node) -> tuple[Node, Call | None]:
        """The dotted name that this one is part of, and the call that it is the callee of."""
        whole = node
        for parent in ancestors(node):
            view = self.module.view(parent)
            if isinstance(view, Call) and node != field(parent, "arguments"):
                return whole, view
            if isinstance(view, Member) or (isinstance(view, Element) and view.owner == node):
                whole = parent
            elif parent.type == "argument_list":
                # `getattr(module, name)` and `partial(function, ...)` say more about their first argument.
                outer = self.module.expression(parent.parent)
                if isinstance(outer, Element) and outer.owner == node:
                    return self._whole(outer.node)
                return whole, outer if isinstance(outer, Call) and outer.callee == node else None
            elif parent.type == "arguments":
                return whole, self._call_through(parent.parent)
            elif not (isinstance(view, Either) and list(view.options) == [node]) or "assign" in parent.type:
                break
            node = parent
        return whole, None

    def _call_through(self, wrapper: Node | None) -> Call | None:
        """The second call in `promisify(crypto.generateKeyPair)("rsa")`."""
        inner = self.module.expression(wrapper)
        if (
            not isinstance(inner, Call)
            or callee_name(self.module, inner) not in self.evaluator.rules.transparent
        ):
            return None
        outer = self.module.expression(inner.node.parent)
        return outer if isinstance(outer, Call) and outer.callee == inner.node else None

    def _is_new(self, node: Node) -> bool:
        is_new = node not in self.seen
        self.seen.add(node)
        return is_new

    def _follow_alias(self, node: Node) -> None:
        """`make = hashlib.md5`, `const make = promisify(crypto.pbkdf2)` or a parameter's default."""
        for parent in islice(ancestors(node), 4):
            label = field(parent, "left") or field(parent, "name") or field(parent, "key")
            view = self.module.view(parent)
            if parent.type == "return_statement":
                label = field(self.module.function_around(parent), "name")
            if label and label.end_byte <= node.start_byte and "binary" not in parent.type:
                names = [] if "string" in label.type else re.findall(r"[\w$]+", text(label))[-1:]
                self.aliases.update(names)
                self._search_for(names, self._scope_of(label))
                return
            if (
                isinstance(view, Call)
                and callee_name(self.module, view) not in self.evaluator.rules.transparent
            ):
                return

    def _follow_import(self, node: Node) -> None:
        """Whatever an import or a destructuring binds next to a word of ours."""
        # One name out of several says nothing about the others; the module's name speaks for them all.
        is_named = kind(node.parent) == "import_specifier" or (
            "identifier" in node.type
            and field(node.parent and node.parent.parent, "module_name") != node.parent
        )
        for parent in (node, *islice(ancestors(node), 4)):
            label = field(parent, "alias") or (
                field(parent, "value") if parent.type == "pair_pattern" else None
            )
            if parent.type in ("variable_declarator", "import_spec"):
                label = field(parent, "name")
            elif parent.type in ("import_statement", "import_from_statement") and not is_named:
                label = parent
            if label:
                self._search_for(re.findall(r"[\w$]+", text(label)))
                return

    def _scope_of(self, label: Node) -> Node | None:
        """The block that a local variable is confined to."""
        leaf = label.named_children[-1] if label.type == "expression_list" else label
        bound = self.module.bound_at(leaf.start_byte) if leaf.type == "identifier" else None
        if bound is None or bound.binding.owner is not None:
            return None
        block = self.module.declaring_block(text(leaf), leaf) or bound.binding.block
        return None if block is None or self.module.class_of(block) else block

    def _search_for(self, words: list[str], within: Node | None = None) -> None:
        root = self.module.root
        for word in words:
            if word not in KEYWORDS and (word, root) not in self.words and (word, within) not in self.words:
                self.words.append((word, within or root))
