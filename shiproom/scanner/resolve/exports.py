"""What a module or package of the project offers under a name."""

from __future__ import annotations

from tree_sitter import Node

from shiproom.scanner.resolve import names
from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.module import Bound, Module
from shiproom.scanner.resolve.values import UNKNOWN, CallContext, Namespace, Symbol, Values, merged
from shiproom.scanner.syntax.base import field, kind, text
from shiproom.scanner.syntax.terms import Import, Member, Term


def exported(evaluator: Evaluator, space: Namespace, name: str, node: Node, module: Module) -> Values:
    project, importer = evaluator.project, space.importer
    if importer.syntax.imports_classes:
        return class_member(evaluator, space, name, node, module)
    if importer.syntax.has_default_export:
        return (
            merged(script_export(evaluator, project.module(path), name, node) for path in space.paths)
            or UNKNOWN
        )
    homes = [CallContext(each) for each in project.declaring(space.paths, name)]
    values = merged(names.top_level(evaluator, name, home) for home in homes)
    if any(values) or importer.syntax.folder_is_package:
        return values or UNKNOWN
    submodule = f"{space.name}{'' if space.name.endswith('.') else '.'}{name}"
    if paths := project.find(submodule, importer):
        return [Namespace(submodule, paths, importer)]
    return merged(reexported(evaluator, project.module(path), name, node) for path in space.paths) or UNKNOWN


def class_member(evaluator: Evaluator, space: Namespace, name: str, node: Node, module: Module) -> Values:
    full, project = f"{space.name}.{name.removesuffix('()')}", evaluator.project
    for path in space.paths:
        owners = names.top_level(evaluator, space.name.rpartition(".")[2], CallContext(project.module(path)))
        return merged(evaluator.member(owner, name, node, module) for owner in owners)
    for path in project.find(full, space.importer):
        return names.top_level(evaluator, name, CallContext(project.module(path)))
    return [Symbol(full, module, node, imported=True)]


def script_export(evaluator: Evaluator, module: Module, name: str, node: Node) -> Values:
    context = CallContext(module)
    wholes = evaluator.all(whole_exports(module), context)
    if name == "default":
        defaults = [field(each, "value") or field(each, "declaration") for each in default_exports(module)]
        return evaluator.all(defaults, context) or wholes or [Namespace("", [module.path], module)]
    bindings = module.bindings(name, module.root)
    stores = [each for each in bindings if owner_text(each) in ("exports", "module.exports")]
    values = merged(
        [
            names.held(evaluator, stores, context),
            *(evaluator.member(each, name, node, module) for each in wholes),
        ]
    )
    if any(values):
        return [value for value in values if value]
    return names.top_level(evaluator, name, context) or reexported(evaluator, module, name, node)


def owner_text(bound: Bound) -> str:
    return text(bound.binding.owner) if isinstance(bound.binding.owner, Node) else ""


def whole_exports(module: Module) -> list[Term]:
    return [
        each.binding.value for each in module.bindings("exports", module.root) if owner_text(each) == "module"
    ]


def default_exports(module: Module) -> list[Node]:
    statements = (each for each in module.root.named_children if each.type == "export_statement")
    return [each for each in statements if kind(each.child(1)) == "default"]


def reexported(evaluator: Evaluator, module: Module, name: str, node: Node) -> Values:
    terms = [Member(each, name, node) for each in module.wildcard_imports if isinstance(each, Import)]
    return [value for value in evaluator.all(terms, CallContext(module)) if value]
