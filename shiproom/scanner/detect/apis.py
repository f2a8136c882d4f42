"""Calls of a library's functions, and such functions passed on as values."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from shiproom.scanner.algorithms import POST_QUANTUM, PUBLIC_KEY, UNRESOLVED, read_name
from shiproom.scanner.detect import call_algorithms
from shiproom.scanner.detect.naming import HASH_PURPOSES, operation_of, speaks_for_itself
from shiproom.scanner.detect.tls_in_code import Transport
from shiproom.scanner.detect.usage_context import is_compared, is_mention
from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.values import CallContext, Invocation, Symbol
from shiproom.scanner.rulebook import Rule, Rulebook
from shiproom.scanner.sighting import Sighting
from shiproom.scanner.syntax.base import field
from shiproom.scanner.syntax.terms import Member

KEY_TYPE = re.compile(r"((Private|Public)Key\w*|EllipticCurve)$")


def called(
    evaluator: Evaluator, transport: Transport, symbols: list[Symbol], invocation: Invocation
) -> Iterator[Sighting]:
    call = invocation.call
    for api, rule in rules_for(evaluator.rules, symbols, invocation).items():
        if rule.tls:
            yield from transport.of_call(api, rule, invocation)
        elif not rule.quiet:
            yield from sightings(evaluator, rule, api, call.node, invocation)


def rules_for(rules: Rulebook, symbols: list[Symbol], invocation: Invocation) -> dict[str, Rule]:
    call, context = invocation
    found = {each.name: rule for each in symbols if (rule := rules.find(each.name))}
    callee = context.module.expression(call.callee)
    if not found and isinstance(callee, Member) and (rule := rules.method(callee.name)):
        found = {f"*.{callee.name.removesuffix('()')}": rule}
    return found or {
        each.name: Rule()
        for each in symbols
        if is_unmistakable(each) or (each.imported and "()" not in each.name and speaks_for_itself(each.name))
    }


def is_unmistakable(symbol: Symbol) -> bool:
    """Like `RS256` or `RSASHA1Method`, from a library that has no rules."""
    reading = read_name(symbol.name.rpartition(".")[2])
    is_member = symbol.imported and symbol.parent is not None and "()" not in symbol.name
    return is_member and (reading.unmistakable or len(reading.algorithms) > 1)


def referred(
    evaluator: Evaluator, transport: Transport, symbols: list[Symbol], node: Node, context: CallContext
) -> Iterator[Sighting]:
    for symbol in symbols:
        if "()" in symbol.name or (KEY_TYPE.search(symbol.name) and node.type != "qualified_type"):
            continue
        rule = evaluator.rules.find(symbol.name) or (Rule() if is_unmistakable(symbol) else None)
        if (
            rule is None
            or rule.quiet
            or not is_origin(symbol, node, context)
            or is_mention(context.module, node)
        ):
            continue
        if rule.tls:
            yield from transport.of_name(symbol.name, rule, node, context)
        elif symbol.name.endswith(".?"):
            yield Sighting(node.start_byte, node.end_byte, symbol.name, UNRESOLVED, node=node)
        else:
            yield from sightings(evaluator, rule, symbol.name, node, None)


def is_origin(symbol: Symbol, node: Node, context: CallContext) -> bool:
    """A variable that merely holds the function is not a second use of it."""
    if symbol.module is context.module and node.start_byte <= symbol.node.start_byte < node.end_byte:
        return True
    return symbol.module.is_import(symbol.node)


def sightings(
    evaluator: Evaluator, rule: Rule, api: str, node: Node, invocation: Invocation | None
) -> Iterator[Sighting]:
    operation = operation_of(rule, api)
    for algorithm, literal, others in call_algorithms.chosen(evaluator, rule, api, invocation):
        # Any object may have a method called `sign`. It counts when that object is a key.
        is_key = algorithm.family in PUBLIC_KEY or algorithm.family in POST_QUANTUM or algorithm == UNRESOLVED
        if algorithm == UNRESOLVED:
            algorithm = algorithm._replace(purpose=HASH_PURPOSES.get(operation, "unknown"))
        if (algorithm.family == "EC" and is_compared(node)) or (algorithm.family == "AES" and not invocation):
            continue
        if is_key or not (api.startswith("*.") and "self" in rule.refined_by):
            yield Sighting(
                node.start_byte,
                node.end_byte,
                api,
                algorithm,
                operation,
                literal,
                node,
                shown_at=method_start(node),
                other_literals=others,
            )


def method_start(call: Node) -> int | None:
    """In a chain of calls over several lines, a use is shown where its own method is named."""
    callee = field(call, "function")
    method = callee.named_children[-1] if callee and callee.named_child_count > 1 else field(call, "name")
    return method.start_byte if method and method.start_point.row > call.start_point.row else None
