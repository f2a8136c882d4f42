"""Signs that swapping a hash would break something. Each check raises NotMechanical."""

import re
from collections.abc import Collection, Iterable

from tree_sitter import Node

from shiproom.roles.migrator.recipes import advice, syntax
from shiproom.roles.migrator.recipes.digest_flow import DigestFlow
from shiproom.roles.migrator.recipes.digests import Digest
from shiproom.roles.migrator.recipes.source import EditableFile, NotMechanical, SourceTree
from shiproom.roles.migrator.recipes.syntax import text

PASSWORD = re.compile(r"passw(or)?d|passphrase|(?<![a-z])pwd?(?![a-z])", re.IGNORECASE)
MANDATE = re.compile(
    r"\b(rfc ?\d+|spec(ification)?|protocol|requires?|required|mandate[sd]|compatib)", re.IGNORECASE
)
KEY_TAKER = re.compile(r"cipher|keyspec|\b(aes|des3?|a?rc4|blowfish|fernet)|importkey", re.IGNORECASE)
FIXED_WIDTH_TAKER = re.compile(r"uuid|unpack|^copy$|arraycopy", re.IGNORECASE)
# A number given to one of these is a radix, a cut or an amount of other bytes.
OTHER_NUMBERS = re.compile(
    r"^(slice|substring|substr|toString|parseInt|int|BigInteger|read)$|[rR]andom|token_"
)
ARITHMETIC = {"*", "**", "<<", ">>", ">>>"}
NOT_SECURITY = re.compile(rb"not-security|usedforsecurity\s*=\s*False")


def check_file(source: EditableFile, digest: Digest) -> None:
    content = source.data.decode(errors="replace")
    for protocol, sign in advice.section("protocols").items():
        if re.search(sign, f"{source.path}\n{content}", re.IGNORECASE):
            raise NotMechanical(f"{source.path} seems to handle {protocol}, which fixes the hash")
    if digest.spelling.search(source.path.rpartition("/")[2]):
        raise NotMechanical(f"{source.path} is named for {digest.family}, so its users expect it")
    digits = digest.size * 2
    signs = {
        rf"[\"'`][0-9a-f]{{{digits}}}[\"'`]": f"holds what looks like a stored {digest.family} digest",
        rf"\{{{digits}\}}|[%:]0?{digits}[xs]|(max_?length\W{{1,3}}|char\(|string\(){digits}\b": (
            f"assumes a digest of {digits} characters"
        ),
    }
    for sign, meaning in signs.items():
        if found := re.search(sign, content, re.IGNORECASE):
            line = content.count("\n", 0, found.start()) + 1
            raise NotMechanical(f"{source.path}:{line} {meaning}")


def check_scope(source: EditableFile, scope: Node, digest: Digest) -> None:
    for owner in (scope, *syntax.ancestors(scope)):
        if digest.spelling.search(name := syntax.name_of(owner)):
            raise NotMechanical(
                f"{name} at {source.where(owner)} is named for {digest.family}, so callers expect it"
            )
    for node in syntax.code_in(scope):
        if node.type.endswith("identifier") and PASSWORD.search(text(node)):
            raise NotMechanical(
                f"{source.where(node)} handles a password, and stored ones must move to a password hash"
            )
    for remark in remarks(scope, digest):
        if MANDATE.search(text(remark)):
            raise NotMechanical(
                f"the comment at {source.where(remark)} suggests that {digest.family} is required"
            )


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


def check_lengths(source: EditableFile, scope: Node, digest: Digest) -> None:
    lengths = set(map(str, digest.lengths))
    code = list(syntax.code_in(scope))
    names = {text(node) for node in code if node.type.endswith("identifier")}
    constants = [node for node in source.numbers if text(syntax.bound_to(node)) in names]
    for node in (*code, *constants):
        if node.type in syntax.NUMBERS and text(node) in lengths and may_be_length(node):
            raise NotMechanical(
                f"the {text(node)} at {source.where(node)} may be the length of the {digest.family} digest"
            )


def may_be_length(number: Node) -> bool:
    call = syntax.receiving_call(number)
    if call and OTHER_NUMBERS.search(syntax.callee(call)):
        return False
    if syntax.parent_type(number) in ("slice", "slice_expression"):
        # `[:16]` keeps its length with any hash; `[16:]` does not.
        return text(number.parent).rstrip("] ").endswith(":")
    return text(syntax.field(number.parent, "operator")) not in ARITHMETIC


def check_only_called(source: EditableFile, alias: str, repository: SourceTree) -> None:
    """Another name for a hash function may change with it only if every use of that name is in sight."""
    handed_on = [
        node
        for node in syntax.variables(source.root, alias)[1:]
        if syntax.parent_type(node) not in syntax.CALLS
    ]
    if "." in alias or handed_on or repository.is_borrowed(source, alias):
        raise NotMechanical(f"{alias} in {source.path} stands for the hash, and other code may use it")


def check_flow(source: EditableFile, flow: DigestFlow, digest: Digest) -> None:
    for comparison in flow.checks():
        raise NotMechanical(
            f"{source.where(comparison)} checks a digest that was made earlier or elsewhere, "
            f"and those made with {digest.family} would stop matching"
        )
    for call in flow.calls:
        if KEY_TAKER.search(text(call).partition("(")[0]):
            raise NotMechanical(
                f"{source.where(call)} uses the digest as a key, so old data would not decrypt"
            )
        if FIXED_WIDTH_TAKER.search(syntax.callee(call)):
            raise NotMechanical(f"{source.where(call)} needs a digest of a fixed length")
