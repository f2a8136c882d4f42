"""Which algorithms a rule finds in a call, and which ones a value carries on to other calls."""

import re
from collections import defaultdict
from typing import NamedTuple

from shiproom.scanner.algorithms import (
    POST_QUANTUM,
    PUBLIC_KEY,
    UNRESOLVED,
    Algorithm,
    identify,
    most_specific,
    read_name,
    rule_file,
    sized,
)
from shiproom.scanner.detect.arguments import key_bits, select
from shiproom.scanner.detect.naming import CURVE_SCHEMES, named_in, operation_of, put_to_use
from shiproom.scanner.model import WEAK, Location
from shiproom.scanner.resolve import members
from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.values import GAP, Constant, Invocation, Symbol, Table, Value, Values
from shiproom.scanner.rulebook import Rule

MAX_DEPTH = 8
OPTION_NAMES = ("name", "hash", "alg", "enc", "algorithm", "key")
MIN_REGISTRY = 4
MAX_WEAK_FAMILIES = 5
KEY_PART = re.compile(r"(?i)(key|pair|private|public|curve)$")


class Choice(NamedTuple):
    algorithm: Algorithm
    literal: Location | None = None
    # Further places that choose the same algorithm.
    others: tuple[Location, ...] = ()


def chosen(
    evaluator: Evaluator, rule: Rule, api: str, invocation: Invocation | None, depth: int = 0
) -> list[Choice]:
    found = [Choice(each) for each in own_algorithms(rule, api)]
    for selector in rule.named_by if invocation else ():
        values = select(evaluator, selector, invocation)
        named = alternatives(evaluator, values or (), depth)
        assumed = rule.default if values is None else rule.fallback if named == [Choice(UNRESOLVED)] else ""
        found += [Choice(each) for each in identify(assumed)] or named
    # The receiver comes last: an argument such as `ec.ECDSA()` says more than where a key came from.
    for selector in sorted(rule.refined_by, key=lambda each: each == "self"):
        values = select(evaluator, selector, invocation) or ()
        refinements = alternatives(evaluator, [each for each in values if each], depth)
        refinements = [each for each in refinements if each.algorithm != UNRESOLVED or each.literal]
        found += of_one_key(refinements, found) if selector == "self" or rule.algorithm else refinements
    found = [one for each in found for one in with_size(evaluator, each, rule, invocation)]
    operation = operation_of(rule, api)
    return settled([each._replace(algorithm=put_to_use(each.algorithm, operation)) for each in found])


def alternatives(evaluator: Evaluator, values: Values, depth: int) -> list[Choice]:
    """A look-up in a registry seems to yield all that it holds, hashes and ciphers alike. That is a guess."""
    possible = carried(evaluator, values, depth)
    if sum(isinstance(each, Constant) for each in values) < MIN_REGISTRY:
        return possible
    kinds: dict[Location | None, set[str]] = defaultdict(set)
    for algorithm, literal, _ in possible:
        if algorithm != UNRESOLVED:
            is_key = algorithm.family in PUBLIC_KEY or algorithm.family in POST_QUANTUM
            kinds[literal].add("key" if is_key else "cipher" if algorithm.purpose == "encryption" else "hash")
    # A name like "SHA1withRSA" is a key's name first.
    leading = {min(each, key=("key", "cipher", "hash").index) for each in kinds.values()}
    weak = {each.algorithm.family for each in possible if each.algorithm.status in WEAK}
    return possible if len(leading) < 2 and len(weak) <= MAX_WEAK_FAMILIES else [Choice(UNRESOLVED)]


def own_algorithms(rule: Rule, api: str) -> list[Algorithm]:
    if rule.algorithm:
        return [UNRESOLVED] if rule.algorithm == GAP else list(identify(rule.algorithm))
    return [] if rule.named_by or rule.refined_by else list(named_in(api))


def with_size(
    evaluator: Evaluator, choice: Choice, rule: Rule, invocation: Invocation | None
) -> list[Choice]:
    if choice.algorithm.family not in ("AES", "RSA", "DSA", "DH"):
        return [choice]
    sizes = [
        (each.value, each.module.locate(each.node))
        for each in (rule.bits and select(evaluator, rule.bits, invocation)) or ()
        if isinstance(each, Constant) and isinstance(each.value, int)
    ]
    if rule.key and choice.algorithm.family == "AES":
        sizes += [
            size for key in select(evaluator, rule.key, invocation) or () for size in key_bits(evaluator, key)
        ]
    return [Choice(sized(choice.algorithm, bits), at) for bits, at in sizes] or [choice]


def settled(found: list[Choice]) -> list[Choice]:
    """One entry for each algorithm. A known key or a weak algorithm makes "unknown" moot."""
    kept = most_specific([each.algorithm for each in found])
    is_weak = any(each.status == "broken" and each.purpose != "signature" for each in kept)
    if is_weak or key_families(found):
        kept = [each for each in kept if each != UNRESOLVED]
    if (
        len(kept) > 1
        and len({(each.family, each.purpose) for each in kept}) == 1
        and kept[0].family in PUBLIC_KEY
    ):
        kept = [min(kept, key=lambda each: each.status != "broken")]
    places: dict[Algorithm, dict[Location, None]] = defaultdict(dict)
    for algorithm, literal, others in found:
        places[algorithm].update(dict.fromkeys(filter(None, (literal, *others))))
    return [Choice(each, next(iter(places[each]), None), tuple(places[each])[1:]) for each in kept]


def carried(evaluator: Evaluator, values: Values, depth: int) -> list[Choice]:
    if depth > MAX_DEPTH:
        return [Choice(UNRESOLVED)]
    return list(
        dict.fromkeys(choice for value in values for choice in carried_by(evaluator, value, depth + 1))
    )


def carried_by(evaluator: Evaluator, value: Value, depth: int) -> list[Choice]:
    if isinstance(value, Constant):
        return spelled(value)
    if isinstance(value, Symbol):
        return from_outside(evaluator, value, depth)
    if not isinstance(value, Table):
        return [Choice(UNRESOLVED)]
    if all(key is None for key, _ in value.items.entries):
        return carried(evaluator, members.contents(evaluator, value), depth)
    options = [each for name in OPTION_NAMES for each in members.entry(evaluator, value, name)]
    return carried(evaluator, options or [None], depth)


def spelled(constant: Constant) -> list[Choice]:
    if not isinstance(constant.value, str) or constant.value.lower() in rule_file("algorithms")["neutral"]:
        return []
    reading = read_name(constant.value)
    if not reading.algorithms or " " in constant.value.strip():
        return [Choice(UNRESOLVED)]
    return [Choice(each, constant.module.locate(constant.node)) for each in reading.algorithms]


def from_outside(evaluator: Evaluator, symbol: Symbol, depth: int) -> list[Choice]:
    """A key's public half, or a field of it, carries what the key does."""
    link: Symbol | None = symbol
    while link is not None:
        api = link.name.removesuffix("()")
        if rule := evaluator.rules.find(api):
            found = chosen(evaluator, rule, api, link.invocation, depth)
            if found or rule.algorithm:
                return [
                    each._replace(literal=each.literal or link.module.locate(link.node)) for each in found
                ]
        if not link.name.endswith("()") and not KEY_PART.search(link.name):
            break
        link = link.parent.parent if link.invocation and link.parent else link.parent
        link = link if link and "()" in link.name else None
    is_only_a_type = symbol.name.endswith("()") and symbol.invocation is None
    return [] if is_only_a_type else [Choice(UNRESOLVED)]


def of_one_key(possible: list[Choice], known: list[Choice]) -> list[Choice]:
    """A receiver that may be any of several kinds of key tells us nothing."""
    if families := key_families(known):
        return [
            each for each in possible if key_families([each]) <= families and each.algorithm != UNRESOLVED
        ]
    return [Choice(UNRESOLVED)] if len(key_families(possible)) > 1 else possible


def key_families(choices: list[Choice]) -> set[str]:
    families = {each.algorithm.family for each in choices} & (PUBLIC_KEY | POST_QUANTUM)
    return {"EC" if each in CURVE_SCHEMES.values() else each for each in families}
