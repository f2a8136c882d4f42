"""Constants, enumeration members and classes that choose an algorithm by their own name."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from shiproom.scanner import tls
from shiproom.scanner.algorithms import Reading, read_name, vocabulary, words_of
from shiproom.scanner.detect.naming import is_certain
from shiproom.scanner.detect.offers import HOLDER, RECORD, is_among_algorithms
from shiproom.scanner.detect.places import collection, holders, is_handed_on, is_mention
from shiproom.scanner.model import Location
from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.resolve.values import Buffer, Constant, Context, Definition, Instance, Symbol, Value
from shiproom.scanner.sighting import NAMED, OFFERED, PASSED, Sighting
from shiproom.scanner.syntax.base import enclosing, field_text, kind, text
from shiproom.scanner.syntax.terms import Member, Name

OID = re.compile(r"\d+(\.\d+){3,}")


def selected(evaluator: Evaluator, node: Node, context: Context) -> Iterator[Sighting]:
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
    if not (is_algorithm_alone(name) and (name[0].isupper() or owner[:1].isupper())):
        return
    if not is_handed_on(module, node) or is_mention(module, node):
        return
    owners = evaluator.static.values(view.owner, context) if isinstance(view, Member) else ()
    values = evaluator.static.values(view, context)
    if owners and not any(each and not isinstance(each, Instance) for each in owners):
        return
    if not all(may_select(evaluator, each, read_name(name)) for each in values):
        return
    within = collection(module, node)
    spelled = [each for each in values if isinstance(each, Constant) and isinstance(each.value, str)]
    labels = [" ".join(words_of(each)) for each in (owner, *holders(module, node)[:2])]
    is_sure = (
        read_name(name).unmistakable
        or bool(read_name(name).others)
        or any(map(HOLDER.search, labels))
        or (is_certain(name) and not spelled)
        or (within is not None and is_among_algorithms(module, node, within))
    )
    if is_sure and not any(map(RECORD.search, labels)):
        is_passed = kind(node.parent) in ("arguments", "argument_list")
        origin = spelled[0].module.locate(spelled[0].node) if spelled else module.locate(node)
        yield from sightings(name, node, OFFERED if within else PASSED if is_passed else NAMED, origin)


def enumerated(module: Module, leaf: Node) -> Iterator[Sighting]:
    """A member of a Java enumeration that carries the parameters of its algorithm."""
    name, constant = text(leaf), leaf.parent
    if kind(constant) != "enum_constant" or not field_text(constant, "arguments"):
        return
    title = " ".join(words_of(field_text(enclosing(leaf, module.syntax.classes), "name")))
    if is_algorithm_alone(name) and (
        read_name(name).unmistakable or is_certain(name) or HOLDER.search(title)
    ):
        yield from sightings(name, leaf, OFFERED, module.locate(leaf))


def is_algorithm_alone(name: str) -> bool:
    reading = read_name(name)
    is_negated = "no" in words_of(name)
    return bool(reading.algorithms) and reading.others <= vocabulary("kind_words") and not is_negated


def may_select(evaluator: Evaluator, value: Value, reading: Reading) -> bool:
    """What the name holds must not contradict it, as in `RSA_KEY = "key.pem"`."""
    if isinstance(value, Constant) and isinstance(value.value, str):
        families = {each.family for each in read_name(value.value).algorithms}
        return bool(OID.fullmatch(value.value)) or any(each.family in families for each in reading.algorithms)
    if isinstance(value, Symbol):
        return (value.imported or value.module.language == "go") and evaluator.rules.find(
            value.name.removesuffix("()")
        ) is None
    if isinstance(value, Definition):
        return value.node.type in value.context.module.syntax.classes
    return not isinstance(value, Buffer)


def sightings(name: str, node: Node, api: str, origin: Location) -> Iterator[Sighting]:
    is_suite = words_of(name)[0] in ("tls", "ssl")
    algorithms = tls.assess("ciphers", [name]) if is_suite else read_name(name).algorithms
    for algorithm in algorithms:
        if algorithm.status != "review":
            yield Sighting(node.start_byte, node.end_byte, api, algorithm, "", origin, node)
