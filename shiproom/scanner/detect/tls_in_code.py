"""TLS settings made in code."""

from collections.abc import Iterator

from tree_sitter import Node

from shiproom.scanner import tls
from shiproom.scanner.algorithms import POST_QUANTUM, UNRESOLVED, identify
from shiproom.scanner.detect.arguments import select
from shiproom.scanner.model import Location
from shiproom.scanner.resolve import members
from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.values import (
    GAP,
    CallContext,
    Constant,
    Invocation,
    Symbol,
    Table,
    Values,
    texts,
)
from shiproom.scanner.rulebook import Rule
from shiproom.scanner.sighting import Sighting
from shiproom.scanner.syntax.base import ancestors, covers, field


class Transport:
    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        # Names that were judged as TLS settings, and so are not to be judged again as a list.
        self.claimed: set[Location] = set()

    def of_call(self, api: str, rule: Rule, invocation: Invocation) -> Iterator[Sighting]:
        reader = rule.tls
        if reader == "property":
            names = texts(select(self.evaluator, "0", invocation) or ())
            reader = self.evaluator.rules.settings.get(names[0], "") if names else ""
        if reader and rule.named_by:
            values = select(self.evaluator, rule.named_by[0], invocation) or ()
            yield from self._judged(api, reader, values, invocation.call.node)

    def of_name(self, api: str, rule: Rule, node: Node, context: CallContext) -> Iterator[Sighting]:
        return self._judged(api, rule.tls, [Symbol(api, context.module, node)], node)

    def of_setting(self, name: str, leaf: Node, context: CallContext) -> Iterator[Sighting]:
        """`name: value`, `name=value` or `something.name = value`."""
        for parent in list(ancestors(leaf))[:3]:
            key = field(parent, "key") or field(parent, "left") or field(parent, "name")
            value = field(parent, "value") or field(parent, "right")
            if key and value and covers(key, leaf) and parent.type != "binary_expression":
                values = self.evaluator.values(value, context)
                yield from self._judged(name, self.evaluator.rules.settings[name], values, parent)
                return

    def _judged(self, api: str, reader: str, values: Values, node: Node) -> Iterator[Sighting]:
        for value in values:
            if isinstance(value, Table) and any(key is not None for key, _ in value.items.entries):
                continue
            items = members.contents(self.evaluator, value) if isinstance(value, Table) else [value]
            known = [each for each in items if isinstance(each, Constant | Symbol) and word_of(each)]
            if not known or (reader == "groups" and not identify(word_of(known[0]))):
                is_default = known and not tls.assess(reader, [word_of(known[0])])
                if reader == "groups" and not is_default and not isinstance(value, Constant):
                    yield Sighting(node.start_byte, node.end_byte, api, UNRESOLVED, node=node)
                continue
            words = [word_of(each) for each in known]
            if reader == "ciphers" and not any(word.isupper() or ":" in word for word in words):
                continue
            if known[0].module.syntax.orders_tls_groups:
                words.sort(key=lambda word: not any(each.family in POST_QUANTUM for each in identify(word)))
            self.claimed.update(each.module.locate(each.node) for each in known)
            literal = known[0].module.locate(known[0].node)
            if isinstance(value, Table):
                literal = value.context.module.locate(value.items.node)
            for algorithm in tls.assess(reader, words):
                yield Sighting(node.start_byte, node.end_byte, api, algorithm, "", literal, node)


def word_of(value: Constant | Symbol) -> str:
    if isinstance(value, Symbol):
        return "" if "()" in value.name else value.name.rpartition(".")[2]
    if isinstance(value.value, int):
        return tls.ON_THE_WIRE.get(value.value, "")
    return value.value if isinstance(value.value, str) and value.value != GAP else ""
