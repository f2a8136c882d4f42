"""Calls of the project's own functions and classes that are named after an algorithm."""

import posixpath
import re
from collections.abc import Iterator

from tree_sitter import Node

from shiproom.scanner.algorithms import Algorithm, identify
from shiproom.scanner.detect.apis import method_start
from shiproom.scanner.detect.naming import named_in, operation_of, put_to_use, speaks_for_itself
from shiproom.scanner.model import WEAK
from shiproom.scanner.resolve.callers import name_of
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.resolve.values import Definition
from shiproom.scanner.rulebook import Rule
from shiproom.scanner.sighting import IMPLEMENTED, WRAPPED, Sighting
from shiproom.scanner.syntax.base import covers, enclosing, text

BIT_OPERATOR = re.compile(r" (\^|<<|>>>?)=? ")
MODULAR_POWER = re.compile(r"(?i)\b(mod_?pow\w*|pow_?mod)\(|\bpow\([^(),]+,[^(),]+,|\.Exp\(")
ARITHMETIC = {
    **dict.fromkeys(("MD4", "MD5", "SHA-1", "DES", "RC2", "RC4", "Blowfish"), BIT_OPERATOR),
    **dict.fromkeys(("RSA", "DSA", "DH", "ElGamal"), MODULAR_POWER),
}


def used(name: str, targets: list[Definition], node: Node, module: Module) -> Iterator[Sighting]:
    """`name` is the callee as written. Whether a wrapper holds a use is known once all files are read."""
    operation = operation_of(Rule(), name)
    for algorithm in named_in(name):
        if algorithm.status not in WEAK:
            continue
        for target in targets[:1]:
            home, body = target.context.module, implementation_of(algorithm, target)
            if home is module and covers(body or target.node, node):
                continue
            api = IMPLEMENTED if body and speaks_for_itself(name, is_sure=True) else WRAPPED
            yield Sighting(
                node.start_byte,
                node.end_byte,
                api,
                put_to_use(algorithm, operation),
                operation,
                node=node,
                shown_at=method_start(node),
                via=home.locate(body if body and api == IMPLEMENTED else target.node),
            )


def implementation_of(algorithm: Algorithm, target: Definition) -> Node | None:
    """The file, class or function that bears the name of the algorithm, if it does the arithmetic itself."""
    home = target.context.module
    owner = enclosing(target.node, home.syntax.classes)
    bearers = [
        (posixpath.basename(home.path).partition(".")[0], home.root),
        *((name_of(each), each) for each in (owner, target.node) if each),
    ]
    for name, body in bearers if algorithm.family in ARITHMETIC else ():
        if any(each.family == algorithm.family for each in identify(name)):
            return body if ARITHMETIC[algorithm.family].search(text(body)) else None
    return None
