"""What a key is for, where the call that makes or loads it does not say."""

import re
from collections.abc import Iterator
from functools import lru_cache

from tree_sitter import Node

from shiproom.scanner.algorithms import words_of
from shiproom.scanner.detect.flow import assigned_in, reads_of
from shiproom.scanner.model import Purpose
from shiproom.scanner.resolve.callers import name_of
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.sighting import Sighting
from shiproom.scanner.syntax.base import enclosing, text

SIGNS = re.compile(r"\b(sign(er|ing|ature)?|verif(y|ier)|ecdsa|(open ?)?sshd?|host key|jws)\b")
HIDES = re.compile(
    r"\b((en|de)crypt(or|er)?|(?<!no )(?<!available )(en|de)cryption key|(un)?wrap|oaep"
    r"|ecdhe?|ecies|exchange|agreement|kex|jwe|derive (bits|key)|shared (secret|key))\b"
)
CIPHER_INIT = re.compile(r"(?:ENCRYPT|DECRYPT)_MODE\s*,\s*(?:this\.)?([\w$]+)")
MAX_TEXT = 4000
MAX_PLACES = 30


@lru_cache(maxsize=64)
def speaks_of(code: str) -> tuple[bool, bool]:
    """Whether it speaks of signing, and whether of hiding. The keys of one function all ask the same."""
    words = " ".join(words_of(code))
    return SIGNS.search(words) is not None, HIDES.search(words) is not None


class KeyPurposes:
    def __init__(self, module: Module, sightings: list[Sighting]) -> None:
        self.module = module
        self.hides = any(
            each.algorithm.purpose in ("encryption", "key-exchange")
            and each.algorithm.family in ("RSA", "ECDH")
            for each in sightings
        )

    def settled(self, sighting: Sighting) -> Sighting:
        algorithm, node = sighting.algorithm, sighting.node
        if node is None or algorithm.family not in ("RSA", "EC"):
            return sighting
        if sighting.api.endswith("Cipher.getInstance") and self._signs_by_cipher(node):
            return sighting._replace(algorithm=algorithm._replace(purpose="signature"))
        purpose = self._of_key(node, algorithm.family) if algorithm.purpose == "key" else None
        return sighting._replace(algorithm=algorithm._replace(purpose=purpose)) if purpose else sighting

    def _of_key(self, node: Node, family: str) -> Purpose | None:
        """The nearest code that says anything decides. A key that serves both ends stays a bare key."""
        for code in self._surroundings(node):
            signs, hides = speaks_of(code)
            if signs and hides:
                return None
            if signs or hides:
                return "signature" if signs else "encryption" if family == "RSA" else "key-exchange"
        return None

    def _surroundings(self, node: Node) -> Iterator[str]:
        module = self.module
        function, statement = module.function_around(node), module.statement_around(node)
        reads = [leaf for target in assigned_in(node, statement) for leaf in reads_of(module, target)]
        yield " ".join(self._code(module.statement_around(each)) for each in (node, *reads[:MAX_PLACES]))
        if function and (name := name_of(function)):
            yield name
            calls = [each for each in module.leaves(name, module.root)[:MAX_PLACES] if module.call_of(each)]
            yield " ".join(name_of(each) for each in map(module.function_around, calls) if each)
        if not self.hides:
            yield self._code(function or statement)
            owner = enclosing(node, module.syntax.classes)
            yield f"{name_of(owner) if owner else ''} {module.path.rpartition('/')[2]}"

    def _code(self, node: Node) -> str:
        return self.module.source.text(node.start_byte, min(node.end_byte, node.start_byte + MAX_TEXT))

    def _signs_by_cipher(self, node: Node) -> bool:
        """Java's RSA cipher signs when it encrypts with a private key, and verifies with a public one."""
        module = self.module
        targets = assigned_in(node, module.statement_around(node))
        reads = [leaf for target in targets for leaf in reads_of(module, target)][:MAX_PLACES]
        inits = [found for leaf in reads if (found := CIPHER_INIT.search(text(leaf.parent)))]
        return bool(inits) and all(
            self._is_half(each[1], "Private" if each[0].startswith("EN") else "Public", node, each.string)
            for each in inits
        )

    def _is_half(self, name: str, half: str, node: Node, call: str) -> bool:
        """By its declared type, or else by how it is named or fetched."""
        for within in (self.module.function_around(node), self.module.root):
            declaration = rf"\b\w*(Private|Public)\w*Key\s+{re.escape(name)}\b"
            if declared := re.search(declaration, text(within)):
                return declared[1] == half
        return half.lower() in call.partition(",")[2].lower()
