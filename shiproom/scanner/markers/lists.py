"""Lists and tables that are built up over several statements."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from shiproom.scanner.resolve.module import Module
from shiproom.scanner.resolve.project import Project
from shiproom.scanner.syntax.base import text

NAME = r"(?:[\w$]+\.)*(?P<name>[\w$]+)"
KEYED = re.compile(rf"{NAME}(?:\[[^=\n]+\]\s*=(?!=)|\.(?:put|set|setdefault|putIfAbsent|update)\()")
REGISTERED = re.compile(r"(?:[\w$]+\.)*(?P<name>(?i:register)\w*)\(")
PREPENDED = re.compile(
    rf"{NAME}\.(?:(?:unshift|appendleft|addFirst)\(|(?:insert|add|addAll|splice)\(\s*0\s*,)"
)
APPENDED = re.compile(rf"{NAME}(?:\.(?:push|append|extend|add|addAll|addLast)\(|\s*\+=)")
ASSIGNED = re.compile(rf"(?:[\w$<>,.?\[\]]+\s+)*?{NAME}\s*(?::[^=\n]+)?:?=(?![=>])")
SMALLEST = ("var_spec", "const_spec", "expression_statement")
MAX_HEAD = 200
MAX_STATEMENTS = 200


class Addition(NamedTuple):
    """A statement that fills a list or a table."""

    module: Module
    statement: Node
    name: str
    is_keyed: bool
    # Before, as, or after what the list starts with: -1, 0 or 1.
    side: int


def addition(module: Module, node: Node) -> Addition | None:
    statement = declaration_around(module, node)
    head = module.source.text(statement.start_byte, min(statement.end_byte, statement.start_byte + MAX_HEAD))
    for pattern, side in ((KEYED, 0), (REGISTERED, 0), (PREPENDED, -1), (APPENDED, 1)):
        if found := pattern.match(head):
            return Addition(module, statement, found["name"], not side, side)
    if not (found := ASSIGNED.match(head)):
        return None
    value, name = text(statement)[found.end() :], re.escape(found["name"])
    if re.search(
        rf"\b{name}\s*,\s*0\s*,|[\"'\w)\]}}]\s*(,|\+|\.concat\()\s*(\*|\.\.\.)?(\w+\.)*{name}\b", value
    ):
        side = -1
    else:
        side = 1 if re.search(rf"\b{name}\b", value) else 0
    return Addition(module, statement, found["name"], False, side)


def declaration_around(module: Module, node: Node) -> Node:
    """Go declares several variables in one statement, and an `if` may have no block."""
    statement, inner = module.statement_around(node), node
    while inner != statement and inner.parent and inner.type not in SMALLEST:
        inner = inner.parent
    return inner


def additions_to(project: Project, own: Addition) -> Iterator[Addition]:
    """In the order in which they run, this one included."""
    module = own.module
    package = (
        project.containing(project.package(module.path), own.name)
        if module.syntax.folder_is_package
        else [module]
    )
    for each in package:
        found = (addition(each, leaf) for leaf in each.leaves(own.name, each.root)[:MAX_STATEMENTS])
        yield from dict.fromkeys(one for one in found if one and one.name == own.name)
