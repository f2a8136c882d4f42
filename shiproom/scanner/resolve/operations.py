"""Simple work on texts, numbers and tables."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence
from itertools import islice, product

from tree_sitter import Node

from shiproom.scanner.resolve import members
from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.values import (
    GAP,
    MAX_VALUES,
    UNKNOWN,
    Buffer,
    CallContext,
    Constant,
    Invocation,
    Table,
    Value,
    Values,
    merged,
    numbers,
    texts,
)
from shiproom.scanner.syntax.terms import Bytes, Items, Operation, Scalar, Term

MAX_TEXT = 4000
PLACEHOLDER = re.compile(r"%[sdvb]|\{\d*\}")
ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": lambda left, right: min(left * right, 2**32),
    **dict.fromkeys(("/", "//"), lambda left, right: left // (right or 1)),
    ">>": lambda left, right: left >> abs(right),
}
TEXT_METHODS: dict[str, Callable[[str], str]] = {
    **dict.fromkeys(("lower", "casefold", "toLowerCase"), str.lower),
    **dict.fromkeys(("upper", "toUpperCase"), str.upper),
    **dict.fromkeys(("strip", "trim"), str.strip),
    **dict.fromkeys(("encode", "decode", "toString", "getBytes", "intern"), str),
}
TABLE_METHODS = (
    "get",
    "getOrDefault",
    "keys",
    "values",
    "items",
    "concat",
    "slice",
    "copy",
    "toArray",
    "filter",
)
METHODS = frozenset({*TEXT_METHODS, *TABLE_METHODS, "replace", "replaceAll", "format", "split", "join"})


def computed(evaluator: Evaluator, term: Operation, context: CallContext) -> Values:
    match term.operator, term.operands:
        case "result", [call, Scalar() as position]:
            values = evaluator.values(call, context)
            return merged(result(evaluator, each, position, context) for each in values)
        case "results", [only]:
            return evaluator.values(only, context)
        case "results", several:
            return [Table(Items([(None, each) for each in several], term.node), context)]
        case "%", [template, argument]:
            view = context.module.view(argument) if isinstance(argument, Node) else None
            arguments = [each for _, each in view.entries] if isinstance(view, Items) else [argument]
            return formatted(evaluator, evaluator.values(template, context), arguments, context)
        case "|", options:
            return evaluator.all(options, context)
        case symbol, operands if symbol == "join" or symbol in ARITHMETIC:
            choices = [evaluator.values(each, context) or UNKNOWN for each in operands]
            combinations = islice(product(*choices), MAX_VALUES)
            return merged(combined(term, parts, context) for parts in combinations)
    return UNKNOWN


def result(evaluator: Evaluator, value: Value, position: Scalar, context: CallContext) -> Values:
    """One of the several results of a Go function."""
    if isinstance(value, Table) and value.items.node.type == "expression_list":
        return members.entry(evaluator, value, int(position.value or 0))
    return [value]


def combined(term: Operation, parts: Sequence[Value], context: CallContext) -> Values:
    figures, module = numbers(parts), context.module
    if term.operator != "join" and len(figures) == 2:
        return [Constant(ARITHMETIC[term.operator](*figures), module, term.node)]
    if term.operator == "*" and figures and texts(parts):
        return [Buffer(len(texts(parts)[0]) * figures[0], module, term.node)]
    if term.operator == "+" and any(isinstance(each, Table) for each in parts):
        return parts
    if term.operator not in ("+", "join") or not any(isinstance(each, Constant) for each in parts):
        return UNKNOWN
    return [Constant("".join(map(spelled, parts))[:MAX_TEXT], module, term.node)]


def spelled(value: Value) -> str:
    return str(value.value) if isinstance(value, Constant) else GAP


def formatted(
    evaluator: Evaluator, templates: Values, arguments: Sequence[Term], context: CallContext
) -> Values:
    choices = [evaluator.values(each, context) or UNKNOWN for each in arguments]
    return [
        template._replace(value=filled(str(template.value), parts))
        if isinstance(template, Constant)
        else None
        for template, *parts in islice(product(templates, *choices), MAX_VALUES)
    ]


def filled(template: str, parts: Sequence[Value]) -> str:
    remaining = iter(parts)
    return PLACEHOLDER.sub(lambda _: spelled(next(remaining, None)), template)[:MAX_TEXT]


def changed(values: Values, method: str) -> Values:
    change = TEXT_METHODS[method]
    return [
        each._replace(value=change(each.value))
        if isinstance(each, Constant) and isinstance(each.value, str)
        else None
        for each in values
    ]


def method_result(evaluator: Evaluator, owners: Values, method: str, invocation: Invocation) -> Values:
    """Empty when no owner is a text or a table."""
    if not any(isinstance(each, Constant | Table) for each in owners):
        return ()
    return merged(
        table_method(evaluator, owner, method, invocation)
        if isinstance(owner, Table)
        else text_method(evaluator, owner, method, invocation)
        for owner in owners
    )


def table_method(evaluator: Evaluator, table: Table, method: str, invocation: Invocation) -> Values:
    call, context = invocation
    if method in ("get", "getOrDefault"):
        keys = evaluator.all(call.arguments[:1], context)
        found = merged(members.indexed(evaluator, table, key, call.node, context) for key in keys)
        return merged([found, evaluator.all(call.arguments[1:], context)])
    if method == "values":
        entries = [(None, value) for _, value in table.items.entries]
        return [Table(Items(entries, table.items.node), table.context)]
    if method == "concat":
        return [table, *evaluator.all(call.arguments, context)]
    return [table] if method in ("keys", "slice", "copy", "toArray", "filter", "join") else UNKNOWN


def text_method(evaluator: Evaluator, owner: Value, method: str, invocation: Invocation) -> Values:
    call, context = invocation
    if not isinstance(owner, Constant) or not isinstance(owner.value, str):
        return UNKNOWN
    if method in TEXT_METHODS:
        return changed([owner], method)
    if method == "format":
        return formatted(evaluator, [owner], call.arguments, context)
    arguments = evaluator.all(call.arguments, context)
    given = texts(arguments)
    if method == "join":
        return [each for each in arguments if isinstance(each, Table)] or UNKNOWN
    if method.startswith("replace") and len(given) == 2:
        return [owner._replace(value=owner.value.replace(given[0], given[1])[:MAX_TEXT])]
    if method == "split" and given and given[0]:
        entries = [(None, Scalar(part, owner.node)) for part in owner.value.split(given[0])]
        return [Table(Items(entries, owner.node), CallContext(owner.module))]
    return UNKNOWN


def buffer(evaluator: Evaluator, term: Bytes, context: CallContext) -> Values:
    starts, ends = (numbers(evaluator.values(each, context)) for each in (term.start, term.end))
    sizes = [end - start for start in starts for end in ends if end > start >= 0]
    return [Buffer(size, context.module, term.node) for size in sizes[:MAX_VALUES]] or UNKNOWN
