"""Picks a call's arguments as a rule names them, and measures keys."""

from tree_sitter import Node

from shiproom.scanner.model import Location
from shiproom.scanner.resolve import members
from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.values import (
    GAP,
    UNKNOWN,
    Buffer,
    Constant,
    Invocation,
    Symbol,
    Table,
    Value,
    Values,
    merged,
)
from shiproom.scanner.syntax.terms import Member

# Methods whose result is as long as what they are called on says.
KEEP_LENGTH = ("derive", "generateKey", "getEncoded", "digest")


def select(evaluator: Evaluator, selector: str, invocation: Invocation | None) -> Values | None:
    """The first of "0|name|1.option|self" that the call gives. None when it gives none."""
    if invocation is None:
        return None
    call, context = invocation
    for choice in selector.split("|"):
        head, _, option = choice.partition(".")
        if head == "self":
            callee = context.module.expression(call.callee)
            return evaluator.values(callee.owner, context) if isinstance(callee, Member) else UNKNOWN
        given = call.arguments[int(head) :][:1] if head.isdigit() else [call.keywords.get(head)]
        if given and given[0] is not None:
            values = evaluator.values(given[0], context)
            values = merged(option_of(evaluator, each, option) for each in values) if option else values
            if values or not option:
                return values or UNKNOWN
    spread = any(
        isinstance(each, Node) and each.type.endswith(("splat", "spread_element")) for each in call.arguments
    )
    return UNKNOWN if spread else None


def option_of(evaluator: Evaluator, options: Value, name: str) -> Values:
    if isinstance(options, Table):
        return merged([members.entry(evaluator, options, name), members.stored(evaluator, options, name)])
    return UNKNOWN if options is None or isinstance(options, Symbol) else ()


def key_bits(evaluator: Evaluator, value: Value, depth: int = 0) -> list[tuple[int, Location]]:
    """How long a key is, and where that is written."""
    if isinstance(value, Buffer):
        return [(8 * value.size, value.module.locate(value.node))]
    if isinstance(value, Constant) and isinstance(value.value, str) and GAP not in value.value:
        return [(8 * len(value.value), value.module.locate(value.node))]
    if isinstance(value, Table) and all(key is None for key, _ in value.items.entries):
        return [(8 * len(value.items.entries), value.context.module.locate(value.items.node))]
    return made_bits(evaluator, value, depth + 1) if isinstance(value, Symbol) and depth < 8 else []


def made_bits(evaluator: Evaluator, made: Symbol, depth: int) -> list[tuple[int, Location]]:
    name = made.name.removesuffix("()")
    rule = evaluator.rules.find(name)
    if rule and rule.size.startswith("="):
        return [(8 * int(rule.size[1:]), made.module.locate(made.node))]
    if rule and (selector := rule.size or rule.bits or rule.key):
        found = []
        for each in select(evaluator, selector, made.invocation) or ():
            if isinstance(each, Constant) and isinstance(each.value, int):
                found.append((each.value * (8 if rule.size else 1), each.module.locate(each.node)))
            else:
                found += [(int(bits * rule.scale), at) for bits, at in key_bits(evaluator, each, depth)]
        return found
    owner = made.parent and made.parent.parent
    return key_bits(evaluator, owner, depth) if name.rpartition(".")[2] in KEEP_LENGTH else []
