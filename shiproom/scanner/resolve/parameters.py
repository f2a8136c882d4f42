"""What a parameter holds: whatever its function's callers pass."""

from __future__ import annotations

import re
from collections import Counter
from itertools import islice

from tree_sitter import Node

from shiproom.scanner.resolve import names
from shiproom.scanner.resolve.callers import callers, name_of
from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.resolve.values import CallContext, Definition, Invocation, Values, merged
from shiproom.scanner.syntax.base import enclosing, text
from shiproom.scanner.syntax.terms import Call, Loop, Member, Name, Parameter, Super, Term, This, Typed

MAX_CALLERS = 60
MAX_CALLERS_LISTED = 1000
ITERATIONS = ("forEach", "map", "filter", "some", "every", "flatMap", "find")


def passed(evaluator: Evaluator, parameter: Parameter, context: CallContext) -> Values:
    declared = [each for each in evaluator.values(Typed(parameter.type), context) if each]
    invocation = current_call(evaluator, parameter.function, context)
    if invocation:
        values = argument(evaluator, parameter, invocation, context)
    elif evaluator.near is evaluator:
        values = [*evaluator.all([parameter.default] if parameter.default else [], context), None]
    else:
        values = from_callers(evaluator, parameter, context)
    return merged([values, declared])


def current_call(evaluator: Evaluator, function: Node, context: CallContext) -> Invocation | None:
    syntax = context.module.syntax
    owner = enclosing(function, syntax.classes) if context.calls and syntax.is_constructor(function) else None
    for called, invocation in reversed(context.calls):
        if called in (function, owner) and syntax.accepts(function, len(invocation.call.arguments)):
            return invocation
    return None


def argument(evaluator: Evaluator, parameter: Parameter, invocation: Invocation, home: CallContext) -> Values:
    call, context = invocation
    before = call.arguments[: parameter.position + 1]
    if parameter.name in call.keywords:
        return evaluator.values(call.keywords[parameter.name], context)
    if any(isinstance(each, Node) and each.type.endswith(("splat", "spread_element")) for each in before):
        return [*evaluator.values(parameter.default, home), None]
    if len(before) > parameter.position:
        return evaluator.values(before[-1], context)
    return evaluator.values(parameter.default, home)


def from_callers(evaluator: Evaluator, parameter: Parameter, context: CallContext) -> Values:
    function, module = parameter.function, context.module
    if (collection := iterated_by(function, module)) and parameter.position == 0:
        return evaluator.values(Loop(collection), context)
    if function not in evaluator.callers:
        evaluator.callers[function] = callers_to_follow(evaluator.near, function, module)
    found = evaluator.callers[function]
    if context.receiver:
        found = [
            one
            for each in found
            for one in (for_receiver(evaluator, each, context.receiver) if each else [None])
        ]
    found = found or [None]
    return merged(
        argument(evaluator, parameter, each, context)
        if each
        else [*evaluator.values(parameter.default, context), None]
        for each in found
    )


def callers_to_follow(evaluator: Evaluator, function: Node, module: Module) -> list[Invocation | None]:
    """Of too many, those whose arguments differ most from the others'. None stands for the rest."""
    found = list(islice(callers(evaluator, function, module), MAX_CALLERS_LISTED))
    calls = [each for each in found if each]
    if len(calls) > MAX_CALLERS or len(found) == MAX_CALLERS_LISTED:
        evaluator.crowded.add(name_of(function))
        counts = Counter(word for each in calls for word in words_in(each))
        calls = sorted(calls, key=lambda each: min(map(counts.__getitem__, words_in(each)), default=0))[
            :MAX_CALLERS
        ]
    return [*calls, None] if len(calls) < len(found) else [*calls]


def words_in(invocation: Invocation) -> set[str]:
    return set(re.findall(r"\w+", text(invocation.call.node)[:200]))


def for_receiver(evaluator: Evaluator, invocation: Invocation, receiver: Definition) -> list[Invocation]:
    """What a sibling class passes to the parent that they share never reaches this one."""
    call, context = invocation
    callee = context.module.expression(call.callee)
    owner = context.module.expression(callee.owner) if isinstance(callee, Member) else callee
    is_own = isinstance(owner, This | Super) or (
        isinstance(owner, Name) and owner.text.endswith(("()", "self"))
    )
    caller = enclosing(call.node, context.module.syntax.classes)
    if not is_own or caller is None:
        return [invocation]
    if any(each.node == caller for each in names.lineage(evaluator, receiver)):
        return [Invocation(call, context._replace(receiver=receiver))]
    is_below = any(
        each.node == receiver.node for each in names.lineage(evaluator, Definition(caller, context))
    )
    return [invocation] if is_below else []


def iterated_by(function: Node, module: Module) -> Term:
    """The list in `list.forEach(function)`."""
    outer = function.parent and function.parent.parent
    call = module.view(outer) if outer else None
    callee = module.expression(call.callee) if isinstance(call, Call) else None
    return (
        callee.owner if isinstance(callee, Member) and callee.name.removesuffix("()") in ITERATIONS else None
    )
