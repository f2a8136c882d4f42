"""What an expression may turn out to hold. None stands for a value that we could not work out."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple, TypeAlias

from tree_sitter import Node

from shiproom.scanner.resolve.module import Module
from shiproom.scanner.syntax.terms import Call, Items

# Stands in a text for a part that is only known at run time.
GAP = "?"
MAX_VALUES = 96


class CallContext(NamedTuple):
    """Where a term stands, and the calls that led there, by the function or class called."""

    module: Module
    calls: tuple[tuple[Node, "Invocation"], ...] = ()
    # In inherited code, the subclass that we came from.
    receiver: "Definition | None" = None

    @property
    def is_plain(self) -> bool:
        return not self.calls and self.receiver is None


class Invocation(NamedTuple):
    call: Call
    context: CallContext


class Constant(NamedTuple):
    value: str | int | None
    module: Module
    node: Node


class Symbol(NamedTuple):
    """Something from outside the project. `hashlib.md5()` is what `hashlib.md5`, its parent, returns."""

    name: str
    module: Module
    node: Node
    parent: "Symbol | None" = None
    invocation: Invocation | None = None
    # False for a built-in or a name that nothing declares.
    imported: bool = False


class Definition(NamedTuple):
    """A function or class of the project's own."""

    node: Node
    context: CallContext


class Instance(NamedTuple):
    node: Node
    context: CallContext
    # Known only by its declared type, so it may be any instance.
    generic: bool = False


class Namespace(NamedTuple):
    name: str
    paths: Sequence[str]
    importer: Module


class Table(NamedTuple):
    items: Items
    context: CallContext


class Buffer(NamedTuple):
    size: int
    module: Module
    node: Node


Value: TypeAlias = Constant | Symbol | Definition | Instance | Namespace | Table | Buffer | None
Values: TypeAlias = Sequence[Value]
UNKNOWN: Values = (None,)


def texts(values: Values) -> list[str]:
    return [each.value for each in values if isinstance(each, Constant) and isinstance(each.value, str)]


def numbers(values: Values) -> list[int]:
    return [each.value for each in values if isinstance(each, Constant) and isinstance(each.value, int)]


def merged(groups: Iterable[Values]) -> Values:
    """Without repeats. Past the limit, the rest counts as unknown."""
    found: Values = ()
    by_id: dict[int, Value] = {}
    for group in groups:
        if not found:
            found = group
        else:
            for value in group if by_id else (*found, *group):
                by_id[id(value)] = value
        if len(by_id or found) > MAX_VALUES:
            return [*islice(by_id.values() or found, MAX_VALUES), None]
    return list(by_id.values()) or found
