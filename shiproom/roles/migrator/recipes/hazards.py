"""Signs, in the functions that a digest passes through, that something expects the old hash.

They hold wherever the digest ends. Each check raises NotMechanical.
"""

import re
from collections.abc import Collection, Iterable

from tree_sitter import Node

from shiproom.roles.migrator.recipes import advice, syntax
from shiproom.roles.migrator.recipes.digests import Digest
from shiproom.roles.migrator.recipes.source import EditableFile, NotMechanical, SourceTree
from shiproom.scanner.syntax.base import ancestors, kind, text

PASSWORD = re.compile(r"passw(or)?d|passphrase|(?<![a-z])pwd?(?![a-z])", re.IGNORECASE)
MANDATE = re.compile(
    r"\b(rfc ?\d+|spec(ification)?|protocol|requires?|required|mandate[sd]|compatib)", re.IGNORECASE
)
NOT_SECURITY = re.compile(rb"not-security|usedforsecurity\s*=\s*False")


def check_protocols(source: EditableFile, scope: Node) -> None:
    """In the function, the constants that it reads, and the names of its class and its file."""
    code = list(syntax.code_in(scope))
    names = {text(node) for node in code if node.type.endswith("identifier")}
    constants = [
        value
        for name in sorted(names)
        for value in source.values.get(name, [])
        if value.type in syntax.STRINGS
    ]
    passages = [(node, text(node)) for node in (*code, *constants) if not node.named_child_count]
    passages += [(node, text(node)) for node in (*code, *constants) if node.type in syntax.STRINGS]
    passages += [(owner, syntax.name_of(owner)) for owner in ancestors(scope)] + [(scope, source.path)]
    for protocol, sign in advice.section("protocols").items():
        for node, words in passages:
            if re.search(sign, words, re.IGNORECASE):
                raise NotMechanical(f"{source.where(node)} seems to handle {protocol}, which fixes the hash")


def check_passwords(source: EditableFile, scope: Node) -> None:
    for node in syntax.code_in(scope):
        if node.type.endswith("identifier") and PASSWORD.search(text(node)):
            raise NotMechanical(
                f"{source.where(node)} handles a password, and stored ones must move to a password hash"
            )


def check_promises(source: EditableFile, scope: Node, digest: Digest) -> None:
    if digest.spelling.search(source.path.rpartition("/")[2]):
        raise NotMechanical(f"{source.path} is named for {digest.family}, so its users expect it")
    for owner in (scope, *ancestors(scope)):
        if digest.spelling.search(name := syntax.name_of(owner)):
            raise NotMechanical(
                f"{name} at {source.where(owner)} is named for {digest.family}, so callers expect it"
            )
    for remark in remarks(scope, digest):
        if MANDATE.search(text(remark)):
            raise NotMechanical(
                f"the comment at {source.where(remark)} suggests that {digest.family} is required"
            )
    for node in syntax.code_in(scope):
        if node.type == "array_type" and text(node) == f"[{digest.size}]byte":
            raise NotMechanical(f"{source.where(node)} has room for {digest.size} bytes of digest")


def remarks(scope: Node, digest: Digest) -> list[Node]:
    """The comments in and right above a function that name the old hash."""
    above, previous = [], scope.prev_named_sibling
    while previous and syntax.is_prose(previous):
        above.append(previous)
        previous = previous.prev_named_sibling
    prose = [*above, *filter(syntax.is_prose, syntax.walk(scope))]
    return [node for node in prose if digest.spelling.search(text(node))]


def check_labels(source: EditableFile, code: Iterable[Node], digest: Digest, edited: Collection[int]) -> None:
    """A key, a prefix or a field that still says MD5 would lie about its value."""
    for node in code:
        if node.named_child_count or node.start_byte in edited or not digest.spelling.search(text(node)):
            continue
        if not NOT_SECURITY.search(source.data[source.line_start(node) : source.line_end(node)]):
            raise NotMechanical(
                f"{source.where(node)} also names {digest.family}, so something expects that hash"
            )


def check_only_called(source: EditableFile, alias: str, repository: SourceTree) -> None:
    """Another name for a hash function may change with it only if every use of that name is in sight."""
    handed_on = [
        node for node in syntax.variables(source.root, alias)[1:] if kind(node.parent) not in syntax.CALLS
    ]
    if "." in alias or handed_on or repository.is_borrowed(source, alias):
        raise NotMechanical(f"{alias} in {source.path} stands for the hash, and other code may use it")
