"""Calls of the project's own functions and classes that are named after an algorithm."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache

from tree_sitter import Node

from shiproom.scanner.algorithms import identify
from shiproom.scanner.detect.apis import method_start
from shiproom.scanner.detect.naming import (
    named_in,
    names_work,
    operation_of,
    performs,
    put_to_use,
    says_only_what_it_does,
)
from shiproom.scanner.model import WEAK
from shiproom.scanner.resolve.callers import name_of
from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.resolve.values import CallContext, Definition
from shiproom.scanner.rulebook import Rule
from shiproom.scanner.sighting import IMPLEMENTED, PERFORMED, WRAPPED, Sighting
from shiproom.scanner.syntax.base import covers, enclosing, text
from shiproom.scanner.syntax.terms import Expression, Member, Name

BIT_OPERATOR = re.compile(rb" (\^|<<|>>>?)=? ")
MODULAR_POWER = re.compile(rb"(?i)\b(mod_?pow\w*|pow_?mod)\(|\bpow\([^(),]+,[^(),]+,|\.Exp\(")
CURVE_FIELD = re.compile(rb"(?i)\b((car|pack|sel|inv)25519|fe_?(mul|square))\(")
ARITHMETIC = {
    **dict.fromkeys(("MD4", "MD5", "SHA-1", "DES", "RC2", "RC4", "Blowfish"), BIT_OPERATOR),
    **dict.fromkeys(("RSA", "DSA", "DH", "ElGamal"), MODULAR_POWER),
    **dict.fromkeys(("EdDSA", "ECDH"), CURVE_FIELD),
}


class Routines:
    def __init__(self, evaluator: Evaluator, module: Module) -> None:
        self.evaluator, self.module = evaluator, module
        self._computes = cache(computes)

    def used(self, callee: Expression, node: Node) -> Iterator[Sighting]:
        """Whether a wrapper holds a use is known only once all files are read."""
        name = written(callee)
        weak = [each for each in named_in(name) if each.status in WEAK]
        values = self.evaluator.near.values(callee, CallContext(self.module)) if weak else ()
        target = next((each for each in values if isinstance(each, Definition)), None)
        if target is None:
            return
        home, operation = target.context.module, operation_of(Rule(), name)
        for algorithm in weak:
            body = self._implementation(algorithm.family, target)
            if home is self.module and covers(body or target.node, node):
                continue
            # Any code may shift bits, but only a curve needs its field's arithmetic.
            is_telling = ARITHMETIC.get(algorithm.family) is CURVE_FIELD and names_work(name)
            body = body if is_telling or says_only_what_it_does(name) else None
            yield Sighting(
                node.start_byte,
                node.end_byte,
                IMPLEMENTED if body else PERFORMED if performs(name) else WRAPPED,
                put_to_use(algorithm, operation),
                operation,
                node=node,
                shown_at=method_start(node),
                via=home.locate(body or target.node),
            )

    def _implementation(self, family: str, target: Definition) -> Node | None:
        """The file, class or function that bears the algorithm's name, if it does the arithmetic itself."""
        home = target.context.module
        owner = enclosing(target.node, home.syntax.classes)
        bearers = [
            (posixpath.basename(home.path).partition(".")[0], home.root),
            *((name_of(each), each) for each in (owner, target.node) if each),
        ]
        for name, body in bearers if family in ARITHMETIC else ():
            if any(each.family == family for each in identify(name)):
                return body if self._computes(family, home, body) else None
        return None


def computes(family: str, module: Module, body: Node) -> bool:
    return ARITHMETIC[family].search(module.source.data, body.start_byte, body.end_byte) is not None


def written(callee: Expression) -> str:
    """The last two parts of its dotted name."""
    if not isinstance(callee, Member):
        return callee.text.removesuffix("()") if isinstance(callee, Name) else ""
    owner = text(callee.owner)[-60:] if isinstance(callee.owner, Node) else ""
    return f"{owner.rpartition('.')[2]}.{callee.name.removesuffix('()')}"
