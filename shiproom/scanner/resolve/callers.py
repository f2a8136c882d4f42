"""What a parameter holds: whatever its function's callers pass."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from tree_sitter import Node

from shiproom.scanner.resolve import names
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.resolve.values import (
    Context,
    Definition,
    Instance,
    Invocation,
    Namespace,
    Value,
    Values,
    merged,
)
from shiproom.scanner.syntax.base import children, enclosing, field, kind, text
from shiproom.scanner.syntax.terms import Call, Loop, Member, Name, Parameter, Super, Term, This, Typed

if TYPE_CHECKING:
    from shiproom.scanner.resolve.evaluator import Evaluator

MAX_CALLERS = 60
DEFAULT_IMPORT = re.compile(rb"""\b(?:import|const|let|var) +([\w$]+) *(?:from *|= *require\()["']([^"']+)""")
ITERATIONS = ("forEach", "map", "filter", "some", "every", "flatMap", "find")


def passed(evaluator: Evaluator, parameter: Parameter, context: Context) -> Values:
    declared = [each for each in evaluator.values(Typed(parameter.type), context) if each]
    invocation = current_call(evaluator, parameter.function, context)
    if invocation:
        values = argument(evaluator, parameter, invocation, context)
    elif evaluator.near is evaluator:
        values = [*evaluator.all([parameter.default] if parameter.default else [], context), None]
    else:
        values = from_callers(evaluator, parameter, context)
    return merged([values, declared])


def current_call(evaluator: Evaluator, function: Node, context: Context) -> Invocation | None:
    syntax = context.module.syntax
    owner = enclosing(function, syntax.classes) if context.calls and syntax.is_constructor(function) else None
    for called, invocation in reversed(context.calls):
        if called in (function, owner) and syntax.accepts(function, len(invocation.call.arguments)):
            return invocation
    return None


def argument(evaluator: Evaluator, parameter: Parameter, invocation: Invocation, home: Context) -> Values:
    call, context = invocation
    before = call.arguments[: parameter.position + 1]
    if parameter.name in call.keywords:
        return evaluator.values(call.keywords[parameter.name], context)
    if any(isinstance(each, Node) and each.type.endswith(("splat", "spread_element")) for each in before):
        return [*evaluator.values(parameter.default, home), None]
    if len(before) > parameter.position:
        return evaluator.values(before[-1], context)
    return evaluator.values(parameter.default, home)


def from_callers(evaluator: Evaluator, parameter: Parameter, context: Context) -> Values:
    function, module = parameter.function, context.module
    if (collection := iterated_by(function, module)) and parameter.position == 0:
        return evaluator.values(Loop(collection), context)
    if function not in evaluator.callers:
        evaluator.callers[function] = list(islice(callers(evaluator.near, function, module), MAX_CALLERS + 1))
    found = evaluator.callers[function]
    if context.receiver:
        found = [
            one
            for each in found
            for one in (for_receiver(evaluator, each, context.receiver) if each else [None])
        ]
    if not found or len(found) > MAX_CALLERS:
        found = [*found, None]
    return merged(
        argument(evaluator, parameter, each, context)
        if each
        else [*evaluator.values(parameter.default, context), None]
        for each in found
    )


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


def callers(evaluator: Evaluator, function: Node, home: Module) -> Iterator[Invocation | None]:
    """None stands for callers that we cannot see."""
    syntax = home.syntax
    target = (enclosing(function, syntax.classes) if syntax.is_constructor(function) else None) or function
    target = function if function.type in syntax.classes else target
    paths, complete = ([], True) if is_private(target, home) else evaluator.project.dependents(home)
    if not complete:
        yield None
    constants = map(home.view, children(field(target, "body")) if target.type == "enum_declaration" else [])
    yield from (
        Invocation(each, Context(home))
        for each in constants
        if isinstance(each, Call) and syntax.accepts(function, len(each.arguments))
    )
    for module, words in spellings(evaluator, target, home, paths):
        for call in calls_through(module, words):
            callees = evaluator.values(call.callee, Context(module))
            if any(means(evaluator, each, target, function) for each in callees):
                if syntax.accepts(function, len(call.arguments)):
                    yield Invocation(call, Context(module))
            elif not any(callees) and target == function:
                yield None


def spellings(
    evaluator: Evaluator, target: Node, home: Module, paths: list[str]
) -> Iterator[tuple[Module, list[str]]]:
    """The files that may call a function or class, each with the words that it would use."""
    name, project = name_of(target), evaluator.project
    words = [name, *home.syntax.constructor_words] if target.type in home.syntax.classes else [name]
    named = project.containing(paths, name) if name else []
    yield from ((module, words) for module in (home, *named))
    if (
        home.syntax.name == "javascript"
        and paths
        and means(evaluator, Namespace("", [home.path], home), target, target)
    ):
        # An importer may call a module's default export whatever it likes.
        for path in paths:
            imports = DEFAULT_IMPORT.findall(project.source(path).data)
            own = [
                word.decode() for word, origin in imports if origin.startswith(b".") and word.decode() != name
            ]
            if own:
                yield project.module(path), own


def calls_through(module: Module, words: list[str]) -> Iterator[Call]:
    for word in words:
        for leaf in module.leaves(word, module.root):
            if call := module.call_of(leaf):
                yield call
            elif alias := field(leaf.parent, "alias") or field(leaf.parent and leaf.parent.parent, "alias"):
                yield from filter(None, map(module.call_of, module.leaves(text(alias), module.root)))


def means(evaluator: Evaluator, callee: Value, target: Node, function: Node) -> bool:
    if isinstance(callee, Namespace) and callee.importer.syntax.name == "javascript":
        wholes = evaluator.member(callee, "default", target, callee.importer)
        return any(isinstance(each, Definition) and each.node == target for each in wholes)
    return isinstance(callee, Definition | Instance) and callee.node in (target, function)


def name_of(definition: Node) -> str:
    holder = definition.parent
    left = field(holder, "left") if kind(holder).startswith("assignment") else None
    named = field(holder, "name") if kind(holder) == "variable_declarator" else None
    key = field(holder, "key") if kind(holder) == "pair" else None
    return text(field(left, "property") or left or named or key or field(definition, "name"))


def is_private(definition: Node, module: Module) -> bool:
    """Whether only its own file can call it."""
    nested = (
        module.function_around(definition) is not None and kind(definition.parent) != "assignment_expression"
    )
    return nested or text(definition.child(0)).startswith("private")
