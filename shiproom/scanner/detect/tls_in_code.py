"""TLS settings made in code."""

import re
from collections.abc import Iterator
from itertools import islice

from tree_sitter import Node

from shiproom.scanner import tls
from shiproom.scanner.algorithms import POST_QUANTUM, UNRESOLVED, Algorithm, identify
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
from shiproom.scanner.syntax.base import ancestors, covers, field, text

# Groups by their number in the TLS registry.
GROUPS = {
    **{23: "secp256r1", 24: "secp384r1", 25: "secp521r1", 29: "X25519", 30: "X448"},
    **{0x11EB: "SecP256r1MLKEM768", 0x11EC: "X25519MLKEM768", 0x11ED: "SecP384r1MLKEM1024"},
    0x6399: "X25519Kyber768Draft00",
}
VERSION_NAMES = {"VersionSSL30": "SSLv3", "MINIMUM_SUPPORTED": "TLSv1"}
CBC_SUITE = re.compile(r"(?:TLS|SSL)_\w*_(?:AES|CAMELLIA|ARIA)_\d+_CBC_SHA(\d*)")
SERVES = re.compile(r"[sS]erverSocket|HttpsConfigurator|HttpsServer|ClientMode\(false|ClientAuth\(|forServer")
CONNECTS = re.compile(
    r"[sS]ocketFactory\(\)\W+createSocket|getSocketFactory|ClientMode\(true|HttpClient|forClient"
)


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
        elif reader == "client-ceiling":
            reader = "" if only_serves(invocation) else "ceiling"
        if reader and rule.named_by:
            values = select(self.evaluator, rule.named_by[0], invocation) or ()
            yield from self._judged(api, reader, values, invocation.call.node)

    def of_name(self, api: str, rule: Rule, node: Node, context: CallContext) -> Iterator[Sighting]:
        if rule.tls == "floor" and is_key(node):
            # It is looked up, as for its name in a log.
            return iter(())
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
            for algorithm in suites(words) if reader == "ciphers" else tls.assess(reader, words):
                yield Sighting(node.start_byte, node.end_byte, api, algorithm, "", literal, node)


def suites(words: list[str]) -> list[Algorithm]:
    """Code that spells out a CBC suite asks for one that TLS 1.3 and HTTP/2 have dropped."""
    found = tls.assess("ciphers", words)
    for suite in filter(None, map(CBC_SUITE.fullmatch, words)):
        found.append(Algorithm("TLS", "CBC suite", "tls", "below-policy"))
        found += [] if suite[1] else [Algorithm("SHA-1", "SHA-1", "tls", "below-policy")]
    return list(dict.fromkeys(found))


def only_serves(invocation: Invocation) -> bool:
    """The version that names a Java context limits its clients. Its servers still enable TLS 1.3."""
    module = invocation.context.module
    for scope in filter(None, (module.function_around(invocation.call.node), module.root)):
        code = text(scope)
        if (connects := CONNECTS.search(code)) or SERVES.search(code):
            return not connects
    return False


def is_key(node: Node) -> bool:
    return any(
        parent.type in ("pair", "keyed_element") and (key := field(parent, "key")) and covers(key, node)
        for parent in islice(ancestors(node), 2)
    )


def word_of(value: Constant | Symbol) -> str:
    if isinstance(value, Symbol):
        name = "" if "()" in value.name else value.name.rpartition(".")[2]
        return VERSION_NAMES.get(name, name)
    if isinstance(value.value, int):
        return tls.ON_THE_WIRE.get(value.value) or GROUPS.get(value.value, "")
    return value.value if isinstance(value.value, str) and value.value != GAP else ""
