"""A test file's functions, each with what it asserts and how often it can bail out."""

import re
from collections import Counter
from dataclasses import dataclass, field

from tree_sitter import Node

from shiproom.scanner.parsers import language_of, parse

_FUNCTIONS = ("function_definition", "function_declaration", "method_declaration")
_CALLS = ("call", "call_expression", "method_invocation")
# Each can take a run past an assertion.
_EXITS = ("return_statement", "try_statement", "continue_statement", "break_statement", "if_statement")
_JS_TEST = re.compile(r"(t\.)?x?(test|it)(\.\w+)*")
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
    units = {WHOLE_FILE: Unit()}
    pending = [(parse(language, source).root_node, WHOLE_FILE, "")]
    while pending:
        node, owner, prefix = pending.pop()
        if node.type in ("class_definition", "class_declaration"):
            prefix += f"{_text(node.child_by_field_name('name'))}::"
        if owner == WHOLE_FILE and (name := _unit_name(node)):
            owner = prefix + name
        _tally(node, units.setdefault(owner, Unit()))
        pending.extend((child, owner, prefix) for child in node.named_children)
    return units


def _unit_name(node: Node) -> str:
    if node.type == "decorated_definition":
        node = node.child_by_field_name("definition") or node
    if node.type in _FUNCTIONS:
        return _text(node.child_by_field_name("name"))
    arguments = node.child_by_field_name("arguments")
    if node.type == "call_expression" and arguments and _JS_TEST.fullmatch(_callee(node)):
        title = arguments.named_children[:1]
        if title and "string" in title[0].type:
            return _text(title[0])[1:-1]
    return ""


def _tally(node: Node, unit: Unit) -> None:
    if node.type == "assert_statement":
        unit.assertions[_shape(node.named_children[0] if node.named_children else node)] += 1
    elif node.type in _CALLS and _ASSERTS.search(_callee(node)):
        unit.assertions[_shape(node)] += 1
    elif node.type == "if_statement" and _GO_FAILS.search(_text(node.child_by_field_name("consequence"))):
        unit.assertions[
            "".join(_shape(node.child_by_field_name(part)) for part in ("initializer", "condition"))
        ] += 1
    elif node.type in _EXITS:
        unit.exits += 1
    elif node.type.endswith("identifier") and _SKIPS.fullmatch(_text(node)):
        unit.skips += 1


def _callee(call: Node) -> str:
    return _text(call.child_by_field_name("function") or call.child_by_field_name("name"))[:200]


def _shape(node: Node | None) -> str:
    """The code without what a formatter would change."""
    return re.sub(r"""[\s"'(),;\\]""", "", _text(node))


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""
