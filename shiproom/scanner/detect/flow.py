"""Follows a result forward, to learn whether it only ever checks or opens what was written earlier."""

import re
from collections.abc import Mapping
from itertools import islice
from typing import Literal

from tree_sitter import Node

from shiproom.scanner.algorithms import words_of
from shiproom.scanner.detect.usage_context import callee_name, is_comparison
from shiproom.scanner.model import Side
from shiproom.scanner.resolve.callers import callers
from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.syntax.base import ancestors, children, covers, field, text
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
ASSIGNMENT = re.compile("assignment|declarator|var_declaration|(var|const)_spec")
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
            elif targets := targets_of(parent, start):
                # An attribute outlives the function, and other files can read it.
                stored: set[Fate] = (
                    {"escapes"} if any("identifier" not in each.type for each in targets) else set()
                )
                return stored | self._through_variables(module, targets)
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

    def _through_variables(self, module: Module, targets: list[Node]) -> set[Fate]:
        reads = [leaf for target in targets for leaf in reads_of(module, target)]
        return set[Fate]().union(*(self.fates(module, leaf) for leaf in reads)) if reads else {"escapes"}

    def _through_callers(self, module: Module, start: Node) -> set[Fate]:
        function = module.function_around(start)
        found = list(islice(callers(self.evaluator.near, function, module), 50)) if function else []
        fates: set[Fate] = set() if found and all(found) else {"escapes"}
        return fates.union(*(self.fates(each.context.module, each.call.node) for each in found if each))


def targets_of(node: Node, value: Node) -> list[Node]:
    """The variables and attributes that `node` assigns `value` to, if it is an assignment."""
    target = (field(node, "left") or field(node, "name")) if ASSIGNMENT.search(node.type) else None
    if target is None or covers(target, value):
        return []
    if not target.type.endswith(("_list", "_pattern")):
        return [target]
    names = (field(each, "value") or each for each in children(target))
    return [each for each in names if text(each) not in ("_", "err")]


def assigned_in(value: Node, statement: Node) -> list[Node]:
    around = (each for each in ancestors(value) if covers(statement, each))
    return next((targets for each in around if (targets := targets_of(each, value))), [])


def reads_of(module: Module, target: Node) -> list[Node]:
    """Where a variable or attribute is read while it may still hold what `target` got."""
    view = module.view(target)
    name = view.name if isinstance(view, Member) else text(target)
    bound = module.bound_at(target.start_byte)
    block = (
        module.root
        if isinstance(view, Member)
        else (bound and bound.binding.block) or module.declaring_block(name, target)
    )
    if block is None:
        return []
    leaves = [leaf for leaf in module.leaves(name, block) if "identifier" in leaf.type]
    reads = [leaf for leaf in leaves[:MAX_PLACES] if module.bound_at(leaf.start_byte) is None]
    reads = [
        leaf
        for leaf in reads
        if is_attribute(leaf) == isinstance(view, Member) or module.syntax.members_need_no_owner
    ]
    if isinstance(view, Member) or bound is None:
        return reads
    return [leaf for leaf in reads if any(each.leaf == target for each in module.reaching(name, block, leaf))]


def is_attribute(leaf: Node) -> bool:
    return leaf.type in ("property_identifier", "field_identifier") or field(leaf.parent, "attribute") == leaf
