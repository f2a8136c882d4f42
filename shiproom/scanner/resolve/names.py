"""What a bare name, an import and `this` mean."""

from __future__ import annotations

from tree_sitter import Node

from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.module import Bound
from shiproom.scanner.resolve.values import (
    UNKNOWN,
    CallContext,
    Definition,
    Instance,
    Namespace,
    Symbol,
    Table,
    Values,
    merged,
)
from shiproom.scanner.syntax.base import ancestors, enclosing, field, field_text, kind
from shiproom.scanner.syntax.terms import Import, Items, Member, Name, Super, This


def named(evaluator: Evaluator, name: Name, context: CallContext) -> Values:
    module = context.module
    block = module.declaring_block(name.text, name.node)
    if block is None:
        return undeclared(evaluator, name, context)
    owner = module.class_of(block)
    if owner is not None and module.syntax.members_need_no_owner:
        return evaluator.member(Instance(owner, context), name.text, name.node, module)
    narrowed = module.syntax.narrowed(name) if evaluator.static is not evaluator else None
    if narrowed and (
        keys := [each for each in evaluator.values(narrowed, context) if isinstance(each, Symbol)]
    ):
        return keys
    return held(evaluator, module.reaching(name.text, block, name.node), context)


def held(evaluator: Evaluator, bindings: list[Bound], context: CallContext) -> Values:
    return evaluator.all([bound.binding.value for bound in bindings], context)


def top_level(evaluator: Evaluator, name: str, context: CallContext) -> Values:
    return held(evaluator, context.module.reaching(name, context.module.root, None), context)


def undeclared(evaluator: Evaluator, name: Name, context: CallContext) -> Values:
    """Imported, inherited, declared elsewhere in the package, or else built in."""
    module, word = context.module, name.text.removesuffix("()")
    if word in module.named_imports:
        imported = module.named_imports[word]
        term = Member(imported.owner, name.text, name.node) if isinstance(imported, Member) else imported
        return evaluator.values(term, context)
    owners: list[Values] = []
    if module.syntax.folder_is_package:
        owners = [[Namespace("", evaluator.project.package(module.path), module)]]
    elif module.syntax.members_need_no_owner and not word.istitle():
        owners = [parent_classes(evaluator, Super(name.node), context)]
    if module.syntax.wildcards_bind_names:
        owners += [evaluator.values(each, context) for each in module.wildcard_imports]
    # A rule such as `a.*` fits any name, so a package that is known to have this one comes first.
    guess: Values = ()
    for owner in merged(owners):
        values = evaluator.member(owner, name.text, name.node, module)
        if any(
            each and (not isinstance(each, Symbol) or evaluator.rules.names(each.name)) for each in values
        ):
            return values
        if not guess and any(
            isinstance(each, Symbol) and evaluator.rules.mentions(each.name) for each in values
        ):
            guess = values
    return guess or [Symbol(evaluator.rules.canonical(word), module, name.node)]


def imported(evaluator: Evaluator, term: Import, context: CallContext) -> Values:
    module, name = context.module, evaluator.rules.canonical(term.module)
    paths, outside = (
        evaluator.project.find(term.module, module),
        Symbol(name, module, term.node, imported=True),
    )
    if not (paths or name.startswith(".") or module.syntax.imports_classes):
        return [outside]
    # A library's own packages import each other by the names that its rules use.
    is_package = module.syntax.folder_is_package or any(path.endswith("/__init__.py") for path in paths)
    is_library = evaluator.rules.has_package(name) and (is_package or "." in name)
    return [
        Namespace(name, paths, module),
        *([outside] if is_library and not module.syntax.imports_classes else []),
    ]


def this(evaluator: Evaluator, term: This, context: CallContext) -> Values:
    syntax, function = context.module.syntax, None
    for parent in ancestors(term.node):
        if parent.type in syntax.classes:
            return [Instance(parent, context)]
        if parent.type == "object" and isinstance(items := context.module.view(parent), Items) and function:
            return [Table(items, context)]
        if parent.type in ("function_declaration", "function_expression", "method_definition"):
            function = function or parent
        if function == parent and kind(parent.parent) not in ("class_body", "object", "pair"):
            return prototype_owner(evaluator, parent, context)
    return UNKNOWN


def prototype_owner(evaluator: Evaluator, function: Node, context: CallContext) -> Values:
    """`this` in `Thing.prototype.method = function`, or in the function `Thing` itself."""
    owner = field(field(function.parent, "left"), "object")
    is_method = field_text(owner, "property") == "prototype"
    return evaluator.near.values(owner, context) if is_method else [Instance(function, context)]


def parent_classes(evaluator: Evaluator, term: Super, context: CallContext) -> Values:
    owner = enclosing(term.node, context.module.syntax.classes)
    return bases(evaluator, Definition(owner, context)) if owner else UNKNOWN


def bases(evaluator: Evaluator, owner: Definition | Instance, /) -> Values:
    module = owner.context.module
    return evaluator.static.all(module.syntax.bases(owner.node), CallContext(module))


def lineage(evaluator: Evaluator, owner: Definition | Instance) -> list[Definition]:
    """A class and those of its ancestors that the project holds, nearest first."""
    found = [Definition(owner.node, owner.context)]
    receiver = owner.context.receiver or Definition(owner.node, CallContext(owner.context.module))
    for each in found:
        for base in bases(evaluator, each):
            if isinstance(base, Definition) and all(base.node != known.node for known in found):
                found.append(
                    Definition(base.node, CallContext(base.context.module, owner.context.calls, receiver))
                )
    return found
