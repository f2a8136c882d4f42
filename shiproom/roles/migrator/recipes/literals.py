"""Hashes that a string picks, as in `createHash("md5")`, directly or through a constant."""

import re

from tree_sitter import Node

from shiproom.repo.paths import PathRules
from shiproom.roles.migrator.recipes import syntax
from shiproom.roles.migrator.recipes.digests import Digest, in_case_of
from shiproom.roles.migrator.recipes.source import Edit, EditableFile, NotMechanical, SourceTree
from shiproom.scanner.model import Use
from shiproom.scanner.syntax.base import ancestors, kind, text

NAME = re.compile(r"(hmac)?(md5|sha-?1?)", re.IGNORECASE)


def is_picked_by_string(use: Use, repository: SourceTree) -> bool:
    literal = use.literal
    return literal is not None and repository.parsed(literal.path).node_at(literal).type in syntax.STRINGS


def rewrite(
    source: EditableFile, uses: dict[Node, Use], digest: Digest, repository: SourceTree
) -> list[Edit]:
    edits, constants = [], {}
    for node, use in uses.items():
        if not use.literal:
            continue
        home = repository.parsed(use.literal.path)
        literal = home.node_at(use.literal)
        edits.append(respell(home, literal, use))
        if home is source and node in ancestors(literal):
            check_not_a_choice(home, literal, node)
        else:
            constants[literal] = home
        edits += [respell(source, label, use) for label in key_labels(node, text(literal))]
    for literal, home in constants.items():
        edits += follow_constant(home, literal, set(uses), digest, repository)
    return edits


def respell(source: EditableFile, literal: Node, use: Use) -> Edit:
    content = syntax.string_content(literal)
    name = NAME.fullmatch(text(content))
    if content is None or name is None:
        raise NotMechanical(f"the hash's name at {source.where(literal)} is not one plain string")
    prefix, old = name[1] or "", name[2]
    needs_hyphen = "-" in old or source.language == "java" or "subtle" in use.api
    return source.replace(
        content, prefix + in_case_of(old, "sha-256" if needs_hyphen and not prefix else "sha256")
    )


def check_not_a_choice(source: EditableFile, literal: Node, use: Node) -> None:
    for outer in ancestors(literal):
        if outer == use:
            return
        if outer.type in ("conditional_expression", "ternary_expression"):
            raise NotMechanical(f"{source.where(literal)} picks this hash on purpose, from several")


def is_key_label(node: Node) -> bool:
    """Java names a MAC's algorithm a second time, on its key."""
    call = syntax.receiving_call(node)
    return call is not None and syntax.callee(call).endswith("SecretKeySpec")


def key_labels(use: Node, spelled: str) -> list[Node]:
    if "hmac" not in spelled.lower():
        return []
    code = syntax.code_in(syntax.scope_of(use))
    return [
        node for node in code if node.type in syntax.STRINGS and text(node) == spelled and is_key_label(node)
    ]


def follow_constant(
    home: EditableFile, literal: Node, uses: set[Node], digest: Digest, repository: SourceTree
) -> list[Edit]:
    """A constant may change only if these uses are all that read it. A private one is renamed to match."""
    target = syntax.bound_to(literal)
    if target is None:
        raise NotMechanical(f"the hash's name at {home.where(literal)} is one entry among others")
    name, scope = text(target).rpartition(".")[2], syntax.scope_of(literal)
    is_local = scope.parent is not None and target.type not in syntax.MEMBERS
    regions = (
        [(home, scope)] if is_local else [(source, source.root) for source in repository.mentioning(name)]
    )
    readers = [
        (source, node)
        for source, region in regions
        if not PathRules().is_test(source.path)
        for node in syntax.walk(region, is_import)
        if node.type.endswith("identifier") and text(node) == name and target not in (node, node.parent)
    ]
    for source, node in readers:
        if not (uses.intersection(ancestors(node)) or is_key_label(node)):
            raise NotMechanical(f"{name} names the hash, and {source.where(node)} uses it for something else")
    if not digest.spelling.search(name):
        return []
    if len(regions) > 1 or not is_private(home, target) or digest.respell(name).encode() in home.data:
        raise NotMechanical(
            f"{name} at {home.where(target)} is named for {digest.family}, and others may use it"
        )
    return [
        home.replace(node, digest.respell(text(node))) for node in (target, *(node for _, node in readers))
    ]


def is_import(node: Node) -> bool:
    return node.type in syntax.IMPORTS or node.type in ("object_pattern", "export_clause")


def is_private(source: EditableFile, target: Node) -> bool:
    declaration = list(ancestors(target))[1]
    if source.language == "python":
        return text(target).startswith("_")
    if source.language == "java":
        return declaration.type == "local_variable_declaration" or "private" in text(declaration).split()
    exported = any(node.type == "export_clause" for node in syntax.walk(source.root))
    return kind(target.parent) == "variable_declarator" and not (
        exported or kind(declaration.parent) == "export_statement"
    )
