"""`md5 = hashlib.md5()` in a function: the variable is renamed along with the hash."""

from tree_sitter import Node

from shiproom.roles.migrator.recipes import syntax
from shiproom.roles.migrator.recipes.digests import Digest
from shiproom.roles.migrator.recipes.source import Edit, EditableFile
from shiproom.scanner.syntax.base import ancestors, text


def rename_locals(source: EditableFile, scope: Node, uses: list[Node], digest: Digest) -> list[Edit]:
    """A name that cannot be changed safely stays, and the check for leftover labels then declines."""
    code = list(syntax.code_in(scope))
    if scope.parent is None or any(node.type in ("global_statement", "nonlocal_statement") for node in code):
        return []
    taken = {text(node) for node in code if syntax.is_variable(node)}
    passed_in = syntax.parameter_names(scope)
    return [
        source.replace(node, digest.respell(text(node)))
        for target in filter(None, map(declared_name, uses))
        if text(target) not in passed_in and digest.respell(text(target)) not in taken
        for node in syntax.variables(scope if source.language == "python" else block_of(target), text(target))
    ]


def declared_name(use: Node) -> Node | None:
    for node in (use, *ancestors(use)):
        if node.type in syntax.FUNCTIONS:
            break
        if target := syntax.bound_to(node):
            declaration = next(outer for outer in ancestors(target) if outer.type in syntax.BINDINGS)
            return target if declaration.type in syntax.DECLARATIONS else None
    return None


def block_of(node: Node) -> Node:
    return next((outer for outer in ancestors(node) if outer.type.endswith(("block", "body"))), node)
