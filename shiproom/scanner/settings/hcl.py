"""Terraform and the other files in HashiCorp's language."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from shiproom.scanner.parsers import parse
from shiproom.scanner.settings.entries import MAX_DEPTH, Entry, Malformed, Word

# Each of these gives the value of one of its parts.
WRAPPERS = ("expression", "literal_value", "collection_value", "template_expr", "for_expr")
HASH_CALL = re.compile(r"\b(?:file)?(md5|sha1)(?=\()")
LOOPS = ("for_tuple_expr", "for_object_expr")


def hcl_entries(text: Word) -> list[Entry]:
    root = parse("hcl", text.text.encode()).root_node
    if root.has_error:
        raise Malformed("a syntax error", text.start + first_error(root).start_byte)
    entries = [entry for body in root.named_children for entry in HclReader(text).body(body, 0)]
    return [*entries, *hash_calls(root, text)]


def hash_calls(root: Node, text: Word) -> Iterator[Entry]:
    for call in HASH_CALL.finditer(text.text):
        name = root.descendant_for_byte_range(*call.span())
        if name and name.parent and name.parent.type == "function_call":
            yield Entry("hash", text.start + call.start(), [text.part(*call.span(1))])


def first_error(node: Node) -> Node:
    while not node.is_error and (inner := next((each for each in node.children if each.has_error), None)):
        node = inner
    return node


def parts(node: Node) -> list[Node]:
    return [each for each in node.named_children if each.type != "comment"]


class HclReader:
    def __init__(self, text: Word) -> None:
        self.text = text

    def body(self, body: Node, depth: int) -> Iterator[Entry]:
        for node in body.named_children:
            if node.type in ("attribute", "object_elem"):
                key, value = self._word(parts(node)[0]).unquoted(), parts(node)[-1]
                for each in self._values(value, depth + 1):
                    yield Entry(key.text, key.start, each.words, each.children)
            elif node.type == "block":
                yield self._block(node, depth + 1)

    def _block(self, node: Node, depth: int) -> Entry:
        """`resource "a" "b"` has the key `resource.a.b`."""
        self._check(node, depth)
        labels = [self._word(each) for each in parts(node) if each.type in ("identifier", "string_lit")]
        inner = [entry for each in parts(node) if each.type == "body" for entry in self.body(each, depth)]
        return Entry(".".join(label.unquoted().text for label in labels), labels[0].start, (), inner)

    def _values(self, node: Node, depth: int) -> list[Entry]:
        """Each value that an expression may have. A function's arguments stand for its result."""
        self._check(node, depth)
        word, inner = self._word(node), parts(node)
        if node.type in ("string_lit", "quoted_template", "numeric_lit"):
            return [Entry("", word.start, [word.unquoted()])]
        if node.type == "heredoc_template":
            return [Entry("", word.start, [word.part(word.text.find("\n") + 1, word.text.rfind("\n"))])]
        if node.type in ("null_lit", "bool_lit"):
            return []
        if node.type == "object":
            return [Entry("", word.start, (), list(self.body(node, depth)))]
        if node.type == "tuple":
            items = self._each([each for each in inner if each.type == "expression"], depth)
            return [
                Entry("", word.start, [w for e in items for w in e.words], [e for e in items if e.children])
            ]
        chosen = choices(node, inner)
        return self._each(chosen, depth) if chosen else [Entry("", word.start, [Word("$", word.start)])]

    def _each(self, nodes: list[Node], depth: int) -> list[Entry]:
        return [value for node in nodes for value in self._values(node, depth + 1)]

    def _word(self, node: Node) -> Word:
        return self.text.part(node.start_byte, node.end_byte)

    def _check(self, node: Node, depth: int) -> None:
        # An expression takes about three nodes for each level.
        if depth > 3 * MAX_DEPTH:
            raise Malformed(f"more than {MAX_DEPTH} levels of nesting", self.text.start + node.start_byte)


def choices(node: Node, inner: list[Node]) -> list[Node]:
    if node.type == "conditional":
        return inner[1:]
    if node.type == "function_call":
        return parts(inner[-1])
    if node.type in LOOPS:
        return [each for each in inner if each.type == "expression"][-1:]
    return inner if node.type in WRAPPERS and len(inner) == 1 else []
