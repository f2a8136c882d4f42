"""Expressions that every language shares. Children stay as tree nodes until someone asks for them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from tree_sitter import Node


class Scalar(NamedTuple):
    value: str | int | None
    node: Node


class Name(NamedTuple):
    text: str
    node: Node


class Member(NamedTuple):
    owner: "Term"
    name: str
    node: Node


class Element(NamedTuple):
    """`owner[key]`. Without a key, any element."""

    owner: "Term"
    key: "Term"
    node: Node


class Loop(NamedTuple):
    """What iterating yields: a list's items or a mapping's keys."""

    over: "Term"


class Call(NamedTuple):
    callee: "Term"
    arguments: Sequence["Term"]
    keywords: Mapping[str, "Term"]
    node: Node


class Operation(NamedTuple):
    operator: str
    operands: Sequence["Term"]
    node: Node


class Either(NamedTuple):
    options: Sequence["Term"]


class Items(NamedTuple):
    """A list, whose keys are None, or a mapping."""

    entries: Sequence[tuple["Term", "Term"]]
    node: Node


class Bytes(NamedTuple):
    """A buffer or slice that runs from `start` to `end`."""

    start: "Term"
    end: "Term"
    node: Node


class Typed(NamedTuple):
    """Some value of this type."""

    type: "Term"


class Import(NamedTuple):
    module: str
    node: Node


class Declared(NamedTuple):
    """A function or a class."""

    node: Node


class This(NamedTuple):
    node: Node


class Super(NamedTuple):
    node: Node


class Parameter(NamedTuple):
    function: Node
    position: int
    name: str
    default: "Term" = None
    type: "Term" = None


class Binding(NamedTuple):
    """A name gets a value. A declaration has the `block` that sees it; `owner.name = value` has an owner."""

    value: "Term"
    block: Node | None = None
    owner: "Term" = None
    # A Java method lives apart from a variable of the same name.
    method: bool = False


Expression: TypeAlias = (
    Scalar
    | Name
    | Member
    | Element
    | Loop
    | Call
    | Operation
    | Either
    | Items
    | Bytes
    | Typed
    | Import
    | Declared
    | This
    | Super
    | Parameter
)
# None is whatever we cannot read.
Term: TypeAlias = Node | Expression | None
NOTHING = Either(())
