"""Constants, enumeration members and classes that choose an algorithm by their own name."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from shiproom.scanner.algorithms import Algorithm, read_name, vocabulary, words_of
from shiproom.scanner.detect.algorithm_lists import HOLDER, RECORD, is_among_algorithms, name_sightings
from shiproom.scanner.detect.naming import is_certain, named_in
from shiproom.scanner.detect.tls_in_code import suites
from shiproom.scanner.detect.usage_context import collection, holders, is_handed_on, is_mention
from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.resolve.values import Buffer, CallContext, Constant, Definition, Instance, Symbol, Value
from shiproom.scanner.sighting import OFFERED, Sighting
from shiproom.scanner.syntax.base import enclosing, field_text, kind, text
from shiproom.scanner.syntax.terms import Member, Name

ENUMERATION = re.compile(r"(?i)(alg|algorithms?|mechanisms?)$")
OID = re.compile(r"\d+(\.\d+){3,}")
# Also a column, a country or a release candidate.
EVERYDAY = re.compile(r"(?i)md_?[45]|sha_?1|rsa|rc_?4")


def selected(evaluator: Evaluator, node: Node, context: CallContext) -> Iterator[Sighting]:
    """`Hash.SHA1` or `AlgRS256`, where it is listed, passed, assigned or returned."""
    module = context.module
    view = module.view(node)
    if isinstance(view, Member) and view.name == "value":
        view = module.expression(view.owner)
    if not isinstance(view, Member | Name):
        return
    name = view.name if isinstance(view, Member) else view.text
    owner = text(view.owner) if isinstance(view, Member) and isinstance(view.owner, Node) else ""
    owner = owner.rpartition(".")[2]
    if not is_constant_name(owner, name) or not is_handed_on(module, node) or is_mention(module, node):
        return
    owners = evaluator.static.values(view.owner, context) if isinstance(view, Member) else ()
    is_field = bool(owners) and all(each is None or isinstance(each, Instance) for each in owners)
    values = evaluator.static.values(view, context)
    if is_field or not all(may_select(evaluator, each, name) for each in values):
        return
    spelled = [each for each in values if isinstance(each, Constant) and isinstance(each.value, str)]
    labels = [owner, *holders(module, node)[:2]]
    if any(RECORD.search(" ".join(words_of(label))) for label in labels):
        return
    within = collection(module, node)
    is_sure = (
        leaves_no_doubt(name, labels if name[0].isupper() else [owner])
        or any(read_name(str(each.value)).unmistakable for each in spelled)
        or (within is not None and is_certain(name) and is_among_algorithms(module, node, within))
    )
    origin = spelled[0].module.locate(spelled[0].node) if spelled else module.locate(node)
    yield from name_sightings(evaluator, module, node, algorithms_in(name), origin, is_sure=is_sure)


def enumerated(module: Module, leaf: Node) -> Iterator[Sighting]:
    """A member of a Java enumeration that carries the parameters of its algorithm."""
    name, constant = text(leaf), leaf.parent
    if kind(constant) != "enum_constant" or not field_text(constant, "arguments"):
        return
    title = field_text(enclosing(leaf, module.syntax.classes), "name")
    if is_constant_name(title, name) and leaves_no_doubt(name, [title]):
        for algorithm in algorithms_in(name):
            yield Sighting(leaf.start_byte, leaf.end_byte, OFFERED, algorithm, "", module.locate(leaf), leaf)


def is_constant_name(owner: str, name: str) -> bool:
    """An algorithm and at most what sort of thing it is. A member of `KeyAlgorithm` may say more."""
    reading = read_name(name)
    is_plain = bool(reading.algorithms) and reading.others <= vocabulary("kind_words")
    is_member = bool(ENUMERATION.search(owner) and named_in(name))
    is_capital = name[:1].isupper() or owner[:1].isupper()
    return (is_plain or is_member) and is_capital and "no" not in words_of(name)


def leaves_no_doubt(name: str, labels: Sequence[str]) -> bool:
    """By the name alone, or because it or a name around it has a word such as `hash` or `cipher`."""
    is_alone_enough = is_certain(name) and not EVERYDAY.fullmatch(name)
    return is_alone_enough or any(HOLDER.search(" ".join(words_of(each))) for each in (name, *labels))


def may_select(evaluator: Evaluator, value: Value, name: str) -> bool:
    """What the name holds must not contradict it, as in `RSA_KEY = "key.pem"`."""
    if isinstance(value, Constant) and isinstance(value.value, str):
        held, named = (
            {re.sub(r"^AES-\d+", "AES", each.family) for each in read_name(one).algorithms}
            for one in (value.value, name)
        )
        return bool(held & named or OID.fullmatch(value.value))
    if isinstance(value, Symbol):
        # In Go, a name that we cannot follow is still declared somewhere in its package.
        is_declared = value.imported or value.module.syntax.folder_is_package
        return is_declared and evaluator.rules.find(value.name.removesuffix("()")) is None
    if isinstance(value, Definition):
        return value.node.type in value.context.module.syntax.classes
    return not isinstance(value, Buffer)


def algorithms_in(name: str) -> list[Algorithm]:
    is_suite = words_of(name)[0] in ("tls", "ssl")
    found = suites([name]) if is_suite else read_name(name).algorithms
    return [each for each in found if each.status != "review"]
