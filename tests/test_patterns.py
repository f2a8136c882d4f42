"""Before 3.11.5, as in Debian 12, Python loses its place after the last try of a group such as `(?:ab?)*+`.

A key is then not found and a secret not masked. With an atomic group, `(?>ab?)*+`, every version agrees.
"""

import ast
import re
import warnings
from contextlib import suppress
from pathlib import Path
from re import _parser

import shiproom

POSSESSIVE_GROUP = re.compile(r"\)(?:[*+?]|\{[\d,]+\})\+")
SAFE_TO_REPEAT = {"ATOMIC_GROUP", "IN", "ANY", "LITERAL", "NOT_LITERAL"}


def texts(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.JoinedStr):
            yield "".join(part.value if isinstance(part, ast.Constant) else "x" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            yield node.value if isinstance(node.value, str) else node.value.decode("latin-1")


def is_unsafe(node):
    if not isinstance(node, tuple | list | _parser.SubPattern):
        return False
    if len(node) == 2 and node[0] is _parser.POSSESSIVE_REPEAT:
        body = node[1][2]
        if len(body) != 1 or str(body[0][0]) not in SAFE_TO_REPEAT:
            return True
    return any(map(is_unsafe, node))


def unsafe_patterns(source):
    for text in filter(POSSESSIVE_GROUP.search, texts(source)):
        with suppress(re.error), warnings.catch_warnings(action="ignore"):
            if is_unsafe(_parser.parse(text)):
                yield text


def test_every_possessive_group_is_atomic():
    assert list(unsafe_patterns('a, b = f"(?:{c}b?)*+", "(?>ab?)*+"')) == ["(?:xb?)*+"]
    sources = (path.read_text() for path in Path(shiproom.__file__).parent.rglob("*.py"))
    found = [text for source in sources if re.search(r"[*+?}]\+", source) for text in unsafe_patterns(source)]
    assert found == []
