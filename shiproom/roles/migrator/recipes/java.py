"""Java hashes that a method's name picks: Commons Codec's DigestUtils and Guava's Hashing."""

from tree_sitter import Node

from shiproom.roles.migrator.recipes.digests import Digest
from shiproom.roles.migrator.recipes.source import Edit, EditableFile, NotMechanical, SourceTree
from shiproom.roles.migrator.recipes.syntax import code_in, walk
from shiproom.scanner.syntax.base import field, text

METHODS = {
    "DigestUtils": {
        **dict.fromkeys(("md5", "sha", "sha1"), "sha256"),
        **dict.fromkeys(("md5Hex", "shaHex", "sha1Hex"), "sha256Hex"),
        **dict.fromkeys(("getMd5Digest", "getShaDigest", "getSha1Digest"), "getSha256Digest"),
    },
    "Hashing": {"md5": "sha256", "sha1": "sha256", "hmacMd5": "hmacSha256", "hmacSha1": "hmacSha256"},
}


def respell_errors(source: EditableFile, scope: Node, digest: Digest) -> list[Edit]:
    """`getInstance` throws a checked exception, and its handler tends to say "MD5 is not available"."""
    handlers = [
        node
        for node in code_in(scope)
        if node.type == "catch_clause" and "NoSuchAlgorithmException" in text(node.named_children[0])
    ]
    return [
        source.replace(node, digest.spelling.sub("SHA-256", text(node)))
        for handler in handlers
        for node in walk(handler)
        if node.type == "string_fragment" and text(node).isascii() and digest.spelling.search(text(node))
        if " " in text(node)
    ]


def rewrite(source: EditableFile, uses: list[Node], digest: Digest, _repository: SourceTree) -> list[Edit]:
    edits = []
    for use in uses:
        owner, method = text(field(use, "object")).rpartition(".")[2], field(use, "name")
        new = METHODS.get(owner, {}).get(text(method))
        if method is None or new is None:
            raise NotMechanical(f"{source.where(use)} gets {digest.family} in a way that no recipe follows")
        edits.append(source.replace(method, new))
    return edits
