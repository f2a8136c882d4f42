"""A classical key exchange is sound when its result is combined with a post-quantum one."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from shiproom.scanner.algorithms import POST_QUANTUM
from shiproom.scanner.detect.flow import assigned_in, reads_of
from shiproom.scanner.detect.usage_context import callee_name
from shiproom.scanner.resolve.callers import name_of
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.sighting import NAMES, Sighting
from shiproom.scanner.syntax.base import ancestors, covers, field, field_text, first, kind, text
from shiproom.scanner.syntax.terms import Call, Member

CHOICES = ("conditional_expression", "ternary_expression")
FALLBACKS = ("or", "and", "||", "&&", "??")
ALWAYS_RUN = ("with_statement", "block", "class_definition", "class_declaration")
CIPHERTEXT = re.compile(r"(?i)c|ct|enc|\w*(_ct|cipher_?text|encapsulat(ed|ion))\w*")
FAILURE = re.compile(r"^(nil|None|null)\b|\berr\b")
CURVE = re.compile(r"(?i)x25519|x448|p-\d+|secp\d+r1|prime256v1")
KEY_API = re.compile(r"(?i)(public|private|secret)_?key|base(point|mult)")
# These leave their result in an argument.
FILLS = re.compile(r"calculateAgreement|generateSecret|ScalarMult|scalarMult|copy|arraycopy")
RETURN = "return_statement"
MAX_PLACES = 200
MAX_PARTNERS = 50
MAX_HANDOVERS = 50


class DataStep(NamedTuple):
    statement: Node
    # The branches that a value took to get here.
    branches: tuple[Node, ...]
    is_ciphertext: bool

    def runs_with(self, classical: Node) -> bool:
        """The post-quantum half must not be the optional one."""
        return all(covers(branch, classical) for branch in self.branches)


def leaves_function(place: Node, statement: Node) -> bool:
    stored = (each for each in assigned_in(place, statement) if "identifier" not in each.type)
    return statement.type == RETURN or any(stored)


def is_key_handling(sighting: Sighting) -> bool:
    """It makes, loads or names a key, and computes no shared secret."""
    if sighting.api in NAMES:
        return CURVE.fullmatch(text(sighting.node).strip("\"'`")) is not None
    last = sighting.api.rpartition(".")[2]
    return sighting.operation in ("generate", "load") or (
        not sighting.operation and bool(KEY_API.search(last))
    )


class Hybrids:
    def __init__(self, module: Module, sightings: list[Sighting]) -> None:
        self.module = module
        exchanges = [each for each in sightings if each.algorithm.purpose == "key-exchange"]
        self.modern = [each for each in exchanges if each.algorithm.family in POST_QUANTUM]
        self.classical = [each for each in exchanges if each.algorithm.family == "ECDH"]
        # Where a file makes ML-KEM keys, its encapsulations use them.
        self.partners = [
            each.node
            for each in exchanges
            if self.modern and (each in self.modern or each.api.endswith("capsulate"))
            if each.node and isinstance(module.view(each.node), Call)
        ][:MAX_PARTNERS]

    def has_half(self, sighting: Sighting) -> bool:
        if not self.modern or sighting.algorithm.family not in ("ECDH", "EC") or sighting.node is None:
            return False
        return self._is_half(sighting, sighting.node) or self._serves_hybrids(sighting, sighting.node)

    def _serves_hybrids(self, sighting: Sighting, node: Node) -> bool:
        """A key that is handled where each classical exchange is half of a hybrid.

        That is its function, or else its file. But a key that is made elsewhere may be for another file.
        """
        if not is_key_handling(sighting):
            return False
        home = self.module.function_around(node)
        verdicts = self._exchanges.get(home)
        if verdicts is None and home and sighting.operation != "generate":
            verdicts = set().union(*self._exchanges.values())
        return verdicts == {True}

    @cached_property
    def _exchanges(self) -> dict[Node | None, set[bool]]:
        """By function, whether its classical exchanges are halves of hybrids."""
        found = defaultdict(set)
        for each in self.classical[:MAX_PLACES]:
            if each.node and each.api not in NAMES and not each.via and not is_key_handling(each):
                found[self.module.function_around(each.node)].add(self._is_half(each, each.node))
        return dict(found)

    def _is_half(self, sighting: Sighting, node: Node) -> bool:
        is_key = sighting.operation in ("generate", "load")
        # A hybrid that is only named, as in a list of SSH key exchanges, is made of no key of ours.
        used = (each.algorithm.name for each in self.modern if each.api not in NAMES)
        if is_key and any(sighting.algorithm.name in name for name in used) and not self._may_be_alone(node):
            return True
        return self._is_combined(node, is_key, set())

    def _may_be_alone(self, key: Node) -> bool:
        """Whether the file also has a plain classical exchange, and no hybrid beside this key."""
        home = self.module.function_around(key)
        beside = any(each.node and self.module.function_around(each.node) == home for each in self.modern)
        return not beside and any(False in verdicts for verdicts in self._exchanges.values())

    def _is_combined(self, start: Node, is_key: bool, visited: set[Node]) -> bool:
        """In its own function, or else at every call of that function, or where an attribute hands it on."""
        if start in visited or len(visited) > MAX_HANDOVERS:
            return False
        visited.add(start)
        home = self.module.function_around(start)
        ours = self._reached(start, lambda place: self.module.function_around(place) == home)
        calls: list[Node] = []
        reads: list[Node] = []
        for place, step in ours.items():
            outside = [each for each in self._onward(place, step.statement) if each not in ours]
            (calls if step.statement.type == RETURN else reads).extend(outside)
        for theirs in self._partner_places:
            certain = {place: step for place, step in theirs.items() if step.runs_with(start)}
            # A key's public half may well travel alone or beside a ciphertext. A secret may not.
            if is_key and self._meetings(ours, certain):
                return True
            secret = {place: step for place, step in certain.items() if not step.is_ciphertext}
            met = self._meetings(ours, secret)
            alone = ((place, step.statement) for place, step in ours.items() if place not in secret)
            if met and not any(leaves_function(*each) for each in alone if each[1] not in met):
                return True
        if calls and all(self._is_combined(each, is_key, visited) for each in dict.fromkeys(calls)):
            return True
        return any(self._is_combined(each, is_key, visited) for each in reads)

    @cached_property
    def _partner_places(self) -> list[dict[Node, DataStep]]:
        return [self._reached(partner, lambda _: True) for partner in self.partners]

    def _meetings(self, ours: dict[Node, DataStep], theirs: dict[Node, DataStep]) -> set[Node]:
        """The statements that hold both values."""
        statements = {step.statement for place, step in theirs.items() if place not in ours}
        return statements & {step.statement for place, step in ours.items() if place not in theirs}

    def _reached(self, start: Node, is_wanted: Callable[[Node], bool]) -> dict[Node, DataStep]:
        """The places that a result gets to within its file."""
        places: dict[Node, DataStep] = {}
        pending: list[tuple[Node, DataStep | None]] = [(start, None)]
        while pending and len(places) < MAX_PLACES:
            place, last = pending.pop(0)
            if place not in places and is_wanted(place):
                step = places[place] = self._step(place, last)
                pending += ((each, step) for each in self._onward(place, step.statement))
        return places

    def _step(self, place: Node, last: DataStep | None) -> DataStep:
        statement, branches = self.module.statement_around(place), self._branch(place)
        if last is None:
            return DataStep(statement, branches, is_ciphertext=False)
        if self._may_hold_another(place, last.statement):
            branches += (last.statement,)
        is_ciphertext = last.is_ciphertext or CIPHERTEXT.fullmatch(text(place)) is not None
        return DataStep(statement, last.branches + branches, is_ciphertext)

    def _may_hold_another(self, place: Node, origin: Node) -> bool:
        """Whether a variable, or a function's result, can also come from somewhere else than `origin`."""
        module, name = self.module, text(place)
        if origin.type == RETURN and (function := module.function_around(origin)):
            results = (each for each in module.results(function) if isinstance(each, Node))
            return any(not covers(origin, each) and not FAILURE.search(text(each)) for each in results)
        block = module.declaring_block(name, place)
        bindings = module.reaching(name, block, place) if block else []
        return any(origin.end_byte <= each.leaf.start_byte < place.start_byte for each in bindings)

    def _branch(self, place: Node) -> tuple[Node, ...]:
        """The innermost part of its function that holds the place and may not run, if there is one."""
        syntax, child = self.module.syntax, place
        for parent in ancestors(place):
            if parent.type in syntax.functions:
                break
            is_choice = parent.type in CHOICES or field_text(parent, "operator") in FALLBACKS
            is_arm = is_choice and child != field(parent, "condition")
            is_block = child.type in syntax.blocks and parent.type not in ALWAYS_RUN
            if is_arm or is_block or child == field(parent, "consequence") or child.type == "else_clause":
                return (child,)
            child = parent
        return ()

    def _onward(self, place: Node, statement: Node) -> Iterator[Node]:
        module = self.module
        for target in assigned_in(place, statement):
            yield from reads_of(module, target)
        function = module.function_around(place)
        if statement.type == RETURN and function:
            yield from (
                leaf for leaf in module.leaves(name_of(function), module.root) if module.call_of(leaf)
            )
        # `digest.update(secret)` puts the secret into `digest`.
        call = module.expression(first(statement)) if kind(statement) == "expression_statement" else None
        callee = module.expression(call.callee) if isinstance(call, Call) else None
        if isinstance(callee, Member) and isinstance(callee.owner, Node) and callee.owner != place:
            yield from (
                leaf for leaf in reads_of(module, callee.owner) if leaf.start_byte > statement.end_byte
            )
        if isinstance(call, Call) and FILLS.fullmatch(callee_name(module, call).removesuffix("()")):
            names = (variable_in(each) for each in call.arguments if isinstance(each, Node))
            reads = (leaf for name in names if name and name != place for leaf in reads_of(module, name))
            yield from (leaf for leaf in reads if leaf.start_byte > statement.end_byte)


def variable_in(argument: Node) -> Node | None:
    """The variable in `secret`, `&secret` or `secret[32:]`."""
    node = field(argument, "operand") or argument
    return node if node.type == "identifier" else None
