"""What `owner.name` and `owner[key]` hold."""

from __future__ import annotations

from tree_sitter import Node

from shiproom.scanner.resolve import names
from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.exports import exported
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.resolve.values import (
    GAP,
    UNKNOWN,
    CallContext,
    Constant,
    Definition,
    Instance,
    Namespace,
    Symbol,
    Table,
    Value,
    Values,
    merged,
)
from shiproom.scanner.syntax.base import field, text
from shiproom.scanner.syntax.terms import Element, Loop, Member, Name, Term


def dotted(evaluator: Evaluator, term: Member, context: CallContext) -> Values:
    owners = evaluator.values(term.owner, context)
    generic: list[Value] = []
    particular: list[Value] = []
    for each in owners:
        (generic if isinstance(each, Instance) and each.generic else particular).append(each)
    values = merged(
        evaluator.member(each, term.name, term.node, context.module) if each else UNKNOWN
        for each in particular
    )
    if generic and not (values and all(values)):
        possible = (evaluator.member(each, term.name, term.node, context.module) for each in generic)
        values = merged([[each for each in values if each], *possible])
    if any(values) or not owners:
        return values
    return by_convention(evaluator, term, context) or assigned_nearby(evaluator, term, context) or UNKNOWN


def by_convention(evaluator: Evaluator, term: Member, context: CallContext) -> Values:
    """Whatever is called `subtle` or `forge` is that library, however it got here."""
    conventional, module = evaluator.rules.conventional, context.module
    if term.name in conventional:
        return [Symbol(conventional[term.name], module, term.node)]
    owner = module.view(term.owner) if isinstance(term.owner, Node) else None
    if isinstance(owner, Name) and owner.text in conventional:
        return [Symbol(f"{conventional[owner.text]}.{term.name}", module, term.node)]
    return ()


def assigned_nearby(evaluator: Evaluator, term: Member, context: CallContext) -> Values:
    """`options.hash = "md5"` earlier in this function, whatever `options` is."""
    module = context.module
    if not isinstance(term.owner, Node):
        return ()
    stores = [
        bound
        for bound in module.bindings(term.name, module.function_around(term.node) or module.root)
        if isinstance(bound.binding.owner, Node) and text(bound.binding.owner) == text(term.owner)
    ]
    return [*names.held(evaluator, stores, context), None] if stores else ()


def member(evaluator: Evaluator, owner: Value, name: str, node: Node, module: Module) -> Values:
    match owner:
        case Symbol() if name == "default":
            return [owner]
        case Symbol():
            full = evaluator.rules.canonical(f"{owner.name}.{name.removesuffix('()')}")
            if name in evaluator.rules.conventional and not evaluator.rules.mentions(full):
                full = evaluator.rules.conventional[name]
            return [Symbol(full, module, node, owner, imported=owner.imported)]
        case Constant() if name == "value":
            # The member of a Python enumeration.
            return [owner]
        case Namespace():
            return exported(evaluator, owner, name, node, module)
        case Table():
            return merged([entry(evaluator, owner, name), stored(evaluator, owner, name)]) or UNKNOWN
        case Definition() if name == "prototype":
            return [Instance(owner.node, owner.context)]
        case Definition() | Instance():
            return inherited(evaluator, owner, name, node, module)
    return UNKNOWN


def inherited(
    evaluator: Evaluator, owner: Definition | Instance, name: str, node: Node, module: Module
) -> Values:
    found: list[Values] = []
    family = names.lineage(evaluator, owner)
    for each in family:
        body = each.node if each.node.type == "type_spec" else field(each.node, "body")
        declared = (
            each.context.module.variable(name, body) if body and each.context.module.class_of(body) else []
        )
        found += [names.held(evaluator, declared, each.context), stored(evaluator, each, name)]
        if declared or any(found):
            return merged(found) or UNKNOWN
    outside = [base for each in family for base in names.bases(evaluator, each) if isinstance(base, Symbol)]
    return merged(member(evaluator, base, name, node, module) for base in outside if base.imported) or UNKNOWN


def stored(evaluator: Evaluator, owner: Definition | Table, name: str) -> Values:
    """What assignments to `something.name` put there, where that something is this owner."""
    home, project = owner.context.module, evaluator.project
    modules = (
        project.containing(project.package(home.path), name) if home.syntax.folder_is_package else [home]
    )
    return merged(
        evaluator.values(binding.value, owner.context._replace(module=module))
        for module in modules
        for _, binding in module.bindings(name, module.root)
        if binding.owner is not None
        and any(same(each, owner) for each in evaluator.near.values(binding.owner, CallContext(module)))
    )


def same(value: Value, owner: Definition | Table) -> bool:
    if isinstance(owner, Table):
        return isinstance(value, Table) and value.items.node == owner.items.node
    return isinstance(value, Definition | Instance) and value.node == owner.node


def entry(evaluator: Evaluator, table: Table, wanted: str | int) -> Values:
    entries, context = table.items.entries, table.context
    if isinstance(wanted, int) and all(key is None for key, _ in entries):
        return evaluator.all([value for _, value in entries[wanted : wanted + 1 or None]], context)
    keyed = by_key(evaluator, table)
    if wanted in keyed:
        return evaluator.values(keyed[wanted], context)
    views = (context.module.view(value) for key, value in entries if key is None and isinstance(value, Node))
    spread = evaluator.all([view.over for view in views if isinstance(view, Loop)], context)
    return merged(
        entry(evaluator, each, wanted) for each in spread if isinstance(each, Table) and each != table
    )


def by_key(evaluator: Evaluator, table: Table) -> dict[str | int | None, Term]:
    node = table.items.node
    if node not in evaluator.tables:
        # Set first, since a key may refer to its own table.
        evaluator.tables[node] = {}
        evaluator.tables[node] = {
            each.value: value
            for key, value in table.items.entries
            for each in evaluator.static.values(key, table.context)
            if isinstance(each, Constant)
        }
    return evaluator.tables[node]


def contents(evaluator: Evaluator, table: Table) -> Values:
    return evaluator.all((value for _, value in table.items.entries), table.context)


def element(evaluator: Evaluator, term: Element, context: CallContext) -> Values:
    owners = evaluator.values(term.owner, context)
    keys = evaluator.values(term.key, context) if any(owners) else ()
    return merged(
        indexed(evaluator, owner, key, term.node, context) for owner in owners for key in keys or UNKNOWN
    )


def indexed(evaluator: Evaluator, owner: Value, key: Value, node: Node, context: CallContext) -> Values:
    wanted = key.value if isinstance(key, Constant) and GAP not in str(key.value) else None
    if isinstance(owner, Table):
        return contents(evaluator, owner) if wanted is None else entry(evaluator, owner, wanted) or UNKNOWN
    if isinstance(owner, Symbol) and owner.invocation and not isinstance(wanted, str):
        # Half of a key pair is still that key.
        return [owner]
    if isinstance(key, Constant) and isinstance(wanted, str):
        return member(evaluator, owner, wanted, key.node, key.module)
    return member(evaluator, owner, GAP, node, context.module) if isinstance(owner, Symbol) else UNKNOWN


def iterated(evaluator: Evaluator, term: Loop, context: CallContext) -> Values:
    return merged(
        evaluator.all((value if key is None else key for key, value in each.items.entries), each.context)
        if isinstance(each, Table)
        else UNKNOWN
        for each in evaluator.values(term.over, context)
    )
