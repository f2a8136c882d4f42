"""A key of unknown type is post-quantum where the code has just checked that it is."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from shiproom.scanner.algorithms import POST_QUANTUM, Algorithm, identify
from shiproom.scanner.detect.usage_context import CASES
from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.resolve.values import CallContext, texts
from shiproom.scanner.sighting import Sighting
from shiproom.scanner.syntax.base import ancestors, children, field, field_text, text

EXITS = re.compile(r"[\s{]*(throw|return|raise)\b")
KEY_TYPE = re.compile(r"(?i)type|alg")


def narrowed(evaluator: Evaluator, module: Module, sighting: Sighting) -> Sighting:
    old, node = sighting.algorithm, sighting.node
    if old.family != "unknown" or node is None or sighting.operation not in ("sign", "verify", "exchange"):
        return sighting
    names = (
        name
        for term in established(module, node)
        for name in texts(evaluator.static.values(term, CallContext(module)))
    )
    found: Iterator[Algorithm] = (each for name in names for each in identify(name))
    known = next(
        (each for each in found if each.family in POST_QUANTUM and each.purpose == old.purpose), None
    )
    return sighting._replace(algorithm=known) if known else sighting


def established(module: Module, node: Node) -> Iterator[Node]:
    """What a key's type must equal, or start with, for the code to get here."""
    child = node
    for parent in ancestors(node):
        if parent.type in module.syntax.functions:
            return
        if child == field(parent, "consequence"):
            yield from equalled(field(parent, "condition"), True)
        elif child == field(parent, "alternative"):
            yield from equalled(field(parent, "condition"), False)
        elif parent.type in CASES and (label := field(parent, "value")):
            yield label
        elif parent.type in module.syntax.blocks:
            for each in children(parent):
                if each.end_byte <= child.start_byte and EXITS.match(field_text(each, "consequence")):
                    yield from equalled(field(each, "condition"), False)
        child = parent


def equalled(test: Node | None, outcome: bool) -> Iterator[Node]:
    if test is None:
        return
    operator, parts = field_text(test, "operator"), children(test)
    if test.type == "parenthesized_expression" or operator == "!":
        yield from equalled(parts[0] if parts else None, outcome != (operator == "!"))
    elif operator == ("&&" if outcome else "||"):
        yield from (each for part in parts for each in equalled(part, outcome))
    elif operator in (("==", "===") if outcome else ("!=", "!==")) and KEY_TYPE.search(text(test)):
        yield from parts
    elif outcome and field_text(test, "function").endswith("startsWith"):
        yield from children(field(test, "arguments"))
