"""What a call returns."""

from __future__ import annotations

from shiproom.scanner.resolve import operations
from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.values import (
    UNKNOWN,
    Buffer,
    CallContext,
    Definition,
    Instance,
    Invocation,
    Namespace,
    Symbol,
    Table,
    Value,
    Values,
    merged,
)
from shiproom.scanner.syntax.base import field, kind
from shiproom.scanner.syntax.terms import Call, Items, Member, Name, Typed

MAX_NESTED_CALLS = 8


def returned(evaluator: Evaluator, call: Call, context: CallContext) -> Values:
    invocation = Invocation(call, context)
    callee = context.module.expression(call.callee)
    if isinstance(callee, Member) and (method := callee.name.removesuffix("()")) in operations.METHODS:
        owners = evaluator.values(callee.owner, context)
        if values := operations.method_result(evaluator, owners, method, invocation):
            return values
    name = callee.name if isinstance(callee, Member) else callee.text if isinstance(callee, Name) else ""
    if evaluator.static is evaluator and name.removesuffix("()") not in evaluator.rules.transparent:
        return UNKNOWN
    return merged(invoke(evaluator, each, invocation) for each in evaluator.values(call.callee, context))


def invoke(evaluator: Evaluator, callee: Value, invocation: Invocation) -> Values:
    if isinstance(callee, Symbol):
        return outside(evaluator, callee, invocation)
    if isinstance(callee, Namespace) and callee.importer.syntax.has_default_export:
        wholes = evaluator.member(callee, "default", invocation.call.node, invocation.context.module)
        return merged(
            invoke(evaluator, each, invocation) for each in wholes if not isinstance(each, Namespace)
        )
    if not isinstance(callee, Definition | Instance) or len(invocation.context.calls) > MAX_NESTED_CALLS:
        return UNKNOWN
    module = callee.context.module
    if callee.node.type == "type_spec":
        return evaluator.all(invocation.call.arguments, invocation.context)
    context = callee.context._replace(calls=(*callee.context.calls, (callee.node, invocation)))
    if callee.node.type in module.syntax.classes or invocation.call.node.type == "new_expression":
        return [Instance(callee.node, context)]
    if not module.syntax.accepts(callee.node, len(invocation.call.arguments)):
        return ()
    if any(function == callee.node for function, _ in invocation.context.calls):
        return ()
    return evaluator.all(module.results(callee.node) or [None], context)


def outside(evaluator: Evaluator, callee: Symbol, invocation: Invocation) -> Values:
    call, context = invocation
    behaviour = evaluator.rules.behaviour(callee.name)
    if behaviour == "same":
        return evaluator.all(call.arguments[:1], context) or UNKNOWN
    if behaviour == "cast" and len(call.arguments) == 2:
        return evaluator.all([call.arguments[1], Typed(call.arguments[0])], context)
    if behaviour == "list":
        return [Table(Items([(None, each) for each in call.arguments], call.node), context)]
    if behaviour == "map":
        return [
            Table(
                Items(list(zip(call.arguments[::2], call.arguments[1::2], strict=False)), call.node), context
            )
        ]
    if behaviour == "setting":
        return [*evaluator.all(call.arguments[1:2], context), None]
    if behaviour == "format" and call.arguments:
        return operations.formatted(
            evaluator, evaluator.values(call.arguments[0], context), call.arguments[1:], context
        )
    if behaviour in operations.TEXT_METHODS:
        return operations.changed(evaluator.all(call.arguments[:1], context), behaviour)
    return [Symbol(f"{callee.name}()", context.module, call.node, callee, invocation, callee.imported)]


def typed(evaluator: Evaluator, term: Typed, context: CallContext) -> Values:
    if evaluator.static is evaluator:
        return UNKNOWN
    types = evaluator.static.values(term.type, context)
    # In Go, `type Key [32]byte` gives a length.
    aliases = [(field(each.node, "type"), each.context) for each in types if isinstance(each, Definition)]
    sizes = [evaluator.near.values(node, home) for node, home in aliases if kind(node) == "array_type"]
    return merged(sizes) or [instance(each) for each in types]


def instance(of: Value) -> Value:
    if isinstance(of, Definition):
        return Instance(of.node, of.context, generic=True)
    if isinstance(of, Symbol) and of.imported:
        return Symbol(f"{of.name}()", of.module, of.node, of, imported=True)
    return of if isinstance(of, Buffer) else None
