"""What the resolver asks of a language, and helpers for reading its trees."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterator, Mapping, Set
from typing import NamedTuple

from tree_sitter import Node

from shiproom.scanner.syntax.terms import (
    Binding,
    Either,
    Element,
    Expression,
    Items,
    Member,
    Name,
    Operation,
    Scalar,
    Term,
)

# Finding a parent costs a walk from the root, so nobody climbs further than this.
MAX_CLIMB = 150
ESCAPE = re.compile(r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|[0-7]{1,3}|.)")
View = Callable[[Node], Expression | None]
Binder = Callable[[Node, Node], Binding | None]


class Shapes(NamedTuple):
    calls: Set[str]
    argument_lists: Set[str]
    members: Set[str]
    # `a[b]` and `a[b:c]`.
    elements: Set[str]
    # Between two operands.
    operations: Set[str]
    # Each has the value of the one expression in it.
    wrappers: Set[str]
    loops: Set[str]
    imports: Set[str]
    # A node that gives a value a name, and the fields that hold the two.
    bindings: Mapping[str, tuple[str, str]]
    # The bindings that make a variable of the function that they stand in.
    declarations: Set[str]
    # An expression within a string.
    substitutions: Set[str] = frozenset()


class Syntax(ABC):
    name: str
    functions: frozenset[str]
    classes: frozenset[str]
    blocks: frozenset[str]
    strings: frozenset[str]
    # Under these nodes a name is mentioned but not used: imports, types, comparisons, case labels.
    mentions: frozenset[str]
    # Node types by what they do, for code that edits or outlines a tree.
    shapes: Shapes
    # What starts a comment that runs to the end of its line.
    comment = "//"
    # Words through which a constructor is called without its class's name.
    constructor_words: tuple[str, ...] = ()
    # A module may itself be a function or a class, which each importer names as it likes.
    has_default_export = False
    # The files of a folder share their top-level names.
    folder_is_package = False
    # An import names a class, in a folder for each part of its package.
    imports_classes = False
    # Otherwise a wildcard only passes another module's names on.
    wildcards_bind_names = True
    # A bare name in a method may be a field or a method of its class, or of a parent class.
    members_need_no_owner = False
    # A method does not see the names that its class's body assigns.
    class_scope_is_closed = False
    # A short declaration's name is in scope only after its value.
    declares_after_value = False
    # The runtime orders TLS groups itself, with hybrids first.
    orders_tls_groups = False
    views: Mapping[str, View]
    # By the type of the name's parent.
    binders: Mapping[str, Binder]

    def binding(self, leaf: Node) -> Binding | None:
        parent = leaf.parent
        binder = self.binders.get(parent.type) if parent else None
        return binder(leaf, parent) if binder and parent else None

    def results(self, function: Node) -> list[Term]:
        body = function.child_by_field_name("body")
        if body is None or body.type not in self.blocks:
            return [body]
        return [first(node) for node in statements(body, "return_statement", self.functions | self.classes)]

    def grammar_for(self, language: str, code: bytes) -> str:
        return language

    def import_words(self, folder: str, stem: str) -> list[str]:
        """The parts of a file's path, one of which another file must name to import it."""
        return [folder] if stem in ("index", "__init__") else [stem, folder]

    def declared_words(self, code: bytes) -> set[bytes]:
        """Without parsing: every name that a file declares for its package, among some others."""
        return set(re.findall(rb"\w+", code))

    def is_constructor(self, function: Node) -> bool:
        return field_text(function, "name") in ("__init__", "constructor")

    def accepts(self, function: Node, count: int) -> bool:
        """Whether a call with this many arguments can mean this function."""
        return True

    @abstractmethod
    def bases(self, definition: Node) -> list[Term]:
        """What a class extends."""

    def narrowed(self, name: Name) -> Term:
        """The type that a test around this use of a variable has established."""
        return None

    def named_imports(self, root: Node) -> Mapping[str, Term]:
        """Imports that the binders do not see."""
        return {}

    def wildcard_imports(self, root: Node) -> list[Term]:
        """Namespaces whose every name is visible in this file."""
        return []


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def field_text(node: Node | None, name: str) -> str:
    return text(field(node, name))


def children(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra] if node else []


def first(node: Node | None) -> Node | None:
    return next(iter(children(node)), None)


def kind(node: Node | None) -> str:
    return node.type if node else ""


def ancestors(node: Node) -> Iterator[Node]:
    for _ in range(MAX_CLIMB):
        parent = node.parent
        if parent is None:
            return
        yield parent
        node = parent


def enclosing(node: Node, kinds: Container[str]) -> Node | None:
    parent = node.parent
    for _ in range(MAX_CLIMB):
        if parent is None or parent.type in kinds:
            return parent
        parent = parent.parent
    return None


def covers(outer: Node, inner: Node) -> bool:
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte


def statements(body: Node, wanted: str, boundaries: Container[str]) -> Iterator[Node]:
    pending = [body]
    while pending:
        node = pending.pop()
        if node.type == wanted:
            yield node
        elif node.type not in boundaries and not node.type.endswith(("expression_statement", "declaration")):
            pending.extend(reversed(node.named_children))


def name(node: Node) -> Name:
    return Name(text(node), node)


def unescaped(raw: str) -> str:
    """Only an escape's length matters to us: no algorithm's name holds one."""
    return ESCAPE.sub("~", raw) if "\\" in raw else raw


def quoted(node: Node) -> Scalar:
    return Scalar(unescaped(text(node)[1:-1]), node)


def number(node: Node) -> Scalar | None:
    try:
        return Scalar(int(text(node).rstrip("lLn"), 0), node)
    except ValueError:
        return None


def constant(value: int | None) -> View:
    return lambda node: Scalar(value, node)


def inner(node: Node) -> Either:
    return Either([first(node)])


def one_of(*fields: str) -> View:
    return lambda node: Either([field(node, each) for each in fields])


def member(owner: str, attribute: str) -> View:
    return lambda node: Member(field(node, owner), field_text(node, attribute), node)


def element(owner: str, key: str) -> View:
    return lambda node: Element(field(node, owner), field(node, key), node)


def listed(node: Node) -> Items:
    return Items([(None, child) for child in children(node)], node)


def binary(node: Node) -> Expression:
    operator, left, right = field_text(node, "operator"), field(node, "left"), field(node, "right")
    if operator in ("or", "||", "??"):
        return Either([left, right])
    if operator in ("and", "&&"):
        return Either([right])
    return Operation(operator, [left, right], node)
