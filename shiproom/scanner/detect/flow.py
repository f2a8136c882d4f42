"""Follows a result forward, to learn whether it only ever checks or opens what was written earlier."""

import re
from collections.abc import Mapping
from itertools import islice
from typing import Literal

from tree_sitter import Node

from shiproom.scanner.algorithms import words_of
from shiproom.scanner.detect.places import callee_name, is_comparison
from shiproom.scanner.model import Side
from shiproom.scanner.resolve.callers import callers
from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.syntax.base import ancestors, covers, field, text
from shiproom.scanner.syntax.terms import Call, Member

Fate = Literal["read", "write", "escapes"]
READS = frozenset(
    [
        "decrypt",
        "decryptor",
        "decrypter",
        "decipheriv",
        "unwrap",
        "verify",
        "compare",
        "equal",
        "equals",
        "open",
    ]
)
WRITES = frozenset(["encrypt", "encryptor", "encrypter", "cipheriv", "wrap", "sign", "seal"])
# Calls that feed a hash or a cipher, and keep nothing of it.
FEEDS = frozenset(["update", "copy", "reset", "init"])
CIPHER_MODE = re.compile(r"\b(?:(DECRYPT|UNWRAP)|ENCRYPT|WRAP)_MODE\b")
MAX_PLACES = 300


class Flow:
    def __init__(self, evaluator: Evaluator, sides: Mapping[Node, Side]) -> None:
        self.evaluator = evaluator
        self.sides = sides
        self.visited: set[Node] = set()

    def fates(self, module: Module, start: Node) -> set[Fate]:
        if start in self.visited:
            return set()
        self.visited.add(start)
        if len(self.visited) > MAX_PLACES:
            return {"escapes"}
        handed_over = False
        for parent in ancestors(start):
            view = module.view(parent)
            if is_comparison(parent):
                return {"read"}
            if isinstance(view, Call):
                words = set(words_of(callee_name(module, view)))
                if fate := self._fate_in(view, words):
                    return {fate}
                handed_over |= covers(field(parent, "arguments") or parent, start) and not words & FEEDS
            elif target := self._target(parent, start):
                return self._through_variable(module, target)
            elif parent.type == "return_statement" or parent.type in module.syntax.functions:
                return self._through_callers(module, start)
            elif parent.type in module.syntax.blocks or parent.type.startswith("yield"):
                return {"escapes"} if handed_over or parent.type.startswith("yield") else set()
        return {"escapes"}

    def _fate_in(self, call: Call, words: set[str]) -> Fate | None:
        side = self.sides.get(call.node, "both")
        mode = CIPHER_MODE.search(text(field(call.node, "arguments")))
        if side == "write" or words & WRITES or (mode and not mode[1]):
            return "write"
        return "read" if side == "read" or words & READS or mode else None

    def _target(self, parent: Node, start: Node) -> Node | None:
        if not re.search("assignment|declarator|var_declaration|_spec$", parent.type):
            return None
        target = field(parent, "left") or field(parent, "name")
        return target if target and not covers(target, start) else None

    def _through_variable(self, module: Module, target: Node) -> set[Fate]:
        if target.type == "expression_list":
            target = target.named_children[0]
        view = module.view(target)
        if not isinstance(view, Member) and "identifier" not in target.type:
            return {"escapes"}
        name = view.name if isinstance(view, Member) else text(target)
        block = None if isinstance(view, Member) else module.declaring_block(name, target)
        uses = [
            leaf
            for leaf in module.leaves(
                name,
                block or module.function_around(target) or module.root
                if not isinstance(view, Member)
                else module.root,
            )
            if "identifier" in leaf.type and module.syntax.binding(leaf) is None
        ]
        return set[Fate]().union(*(self.fates(module, leaf) for leaf in uses)) if uses else {"escapes"}

    def _through_callers(self, module: Module, start: Node) -> set[Fate]:
        function = module.function_around(start)
        found = list(islice(callers(self.evaluator.near, function, module), 50)) if function else []
        fates: set[Fate] = set() if found and all(found) else {"escapes"}
        return fates.union(*(self.fates(each.context.module, each.call.node) for each in found if each))
