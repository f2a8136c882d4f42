"""A test file's functions, each with what it asserts and how often it can bail out."""

import re
from collections import Counter
from dataclasses import dataclass, field

from tree_sitter import Node

from shiproom.scanner.parsers import language_of, parse
from shiproom.scanner.syntax import SYNTAXES
from shiproom.scanner.syntax.base import Syntax, text

# Each can take a run past an assertion.
_EXITS = ("return_statement", "try_statement", "continue_statement", "break_statement", "if_statement")
# Calls that define a test by its title, as in JavaScript and in Go's Ginkgo.
_TITLED_TEST = re.compile(r"(t\.)?x?(test|it)(\.\w+)*|(ginkgo\.)?(It|Specify)")
_ASSERTS = re.compile(
    r"assert|^expect|\braises$|^require\.|\.should\b|^t\.(is|not|true|\w*[eE]qual|throws|ok)", re.I
)
_SKIPS = re.compile(
    r"(?i:skip\w*|x(fail|it|test|describe)|expectedFailure|importorskip)|todo|only|Disabled|suppress"
)
_GO_FAILS = re.compile(r"\b[tb]\.(Fatal|Error|Fail)")
# Stands for everything outside the functions.
WHOLE_FILE = ""


@dataclass
class Unit:
    assertions: Counter[str] = field(default_factory=Counter)
    exits: int = 0
    skips: int = 0


def outline(path: str, source: bytes) -> dict[str, Unit] | None:
    """Units by `Class::name`, or None for a language that cannot be read."""
    language = language_of(path)
    if language is None:
        return None
    syntax, units = SYNTAXES[language], {WHOLE_FILE: Unit()}
    pending = [(parse(language, source).root_node, WHOLE_FILE, "")]
    while pending:
        node, owner, prefix = pending.pop()
        if node.type in syntax.classes and node.child_by_field_name("name"):
            prefix += f"{text(node.child_by_field_name('name'))}::"
        if owner == WHOLE_FILE and (name := _unit_name(node, syntax)):
            owner = prefix + name
        _tally(node, units.setdefault(owner, Unit()), syntax)
        pending.extend((child, owner, prefix) for child in node.named_children)
    return units


def _unit_name(node: Node, syntax: Syntax) -> str:
    if node.type == "decorated_definition":
        node = node.child_by_field_name("definition") or node
    # A function that is an expression, or an object's method, belongs to the test around it.
    if node.type in syntax.functions and node.type.endswith(("function_definition", "_declaration")):
        return text(node.child_by_field_name("name"))
    arguments = node.child_by_field_name("arguments")
    if node.type == "call_expression" and arguments and _TITLED_TEST.fullmatch(_callee(node)):
        title = arguments.named_children[:1]
        if title and "string" in title[0].type:
            return text(title[0])[1:-1]
    return ""


def _tally(node: Node, unit: Unit, syntax: Syntax) -> None:
    if node.type == "assert_statement":
        unit.assertions[_shape(node.named_children[0] if node.named_children else node)] += 1
    elif node.type in syntax.shapes.calls and _ASSERTS.search(_callee(node)):
        unit.assertions[_shape(node)] += 1
    elif node.type == "if_statement" and _GO_FAILS.search(text(node.child_by_field_name("consequence"))):
        unit.assertions[
            "".join(_shape(node.child_by_field_name(part)) for part in ("initializer", "condition"))
        ] += 1
    elif node.type in _EXITS:
        unit.exits += 1
    elif node.type.endswith("identifier") and _SKIPS.fullmatch(text(node)):
        unit.skips += 1


def _callee(call: Node) -> str:
    return text(call.child_by_field_name("function") or call.child_by_field_name("name"))[:200]


def _shape(node: Node | None) -> str:
    """The code without what a formatter would change."""
    return re.sub(r"""[\s"'(),;\\]""", "", text(node))
