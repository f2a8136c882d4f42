"""Finds the calls of a function or class, in its own file and in those that import it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tree_sitter import Node

from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.resolve.values import CallContext, Definition, Instance, Invocation, Namespace, Value
from shiproom.scanner.syntax.base import children, enclosing, field, kind, text
from shiproom.scanner.syntax.terms import Call

DEFAULT_IMPORT = re.compile(rb"""\b(?:import|const|let|var) +([\w$]+) *(?:from *|= *require\()["']([^"']+)""")

# A name that is followed by a comma, an operator or a member is neither called nor renamed there.
MAY_BE_CALLED = re.compile(rb"(?![ \t]*[,=.+%\]}])")


def callers(evaluator: Evaluator, function: Node, home: Module) -> Iterator[Invocation | None]:
    """None stands for callers that we cannot see."""
    syntax = home.syntax
    target = (enclosing(function, syntax.classes) if syntax.is_constructor(function) else None) or function
    target = function if function.type in syntax.classes else target
    # An importer may call a module's default export whatever it likes.
    is_default = syntax.has_default_export and means(
        evaluator, Namespace("", [home.path], home), target, target
    )
    word = "" if is_default else name_of(target)
    paths, complete = ([], True) if is_private(target, home) else evaluator.project.dependents(home, word)
    if not complete:
        evaluator.crowded.add(name_of(target))
        yield None
    constants = map(home.view, children(field(target, "body")) if target.type == "enum_declaration" else [])
    yield from (
        Invocation(each, CallContext(home))
        for each in constants
        if isinstance(each, Call) and syntax.accepts(function, len(each.arguments))
    )
    for module, words in spellings(evaluator, target, home, paths, is_default):
        for call in calls_through(module, words):
            callees = evaluator.values(call.callee, CallContext(module))
            if any(means(evaluator, each, target, function) for each in callees):
                if syntax.accepts(function, len(call.arguments)):
                    yield Invocation(call, CallContext(module))
            elif not any(callees) and target == function:
                yield None


def spellings(
    evaluator: Evaluator, target: Node, home: Module, paths: list[str], is_default: bool
) -> Iterator[tuple[Module, list[str]]]:
    """The files that may call a function or class, each with the words that it would use."""
    name, project = name_of(target), evaluator.project
    words = [name, *home.syntax.constructor_words] if target.type in home.syntax.classes else [name]
    named = project.containing(paths, name, MAY_BE_CALLED) if name else []
    yield from ((module, words) for module in (home, *named))
    if is_default:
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
    if isinstance(callee, Namespace) and callee.importer.syntax.has_default_export:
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
