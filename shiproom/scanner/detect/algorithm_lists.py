"""Algorithms named in lists of what is offered, and in settings that reach no call we know."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from shiproom.scanner.algorithms import Algorithm, ParsedName, read_name, words_of
from shiproom.scanner.detect.tls_in_code import suites
from shiproom.scanner.detect.usage_context import collection, holders, is_mention
from shiproom.scanner.model import WEAK, Location
from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.resolve.values import GAP, CallContext, Definition, texts
from shiproom.scanner.sighting import CHOSEN, NAMED, OFFERED, PASSED, WRAPPED, Sighting
from shiproom.scanner.syntax.base import kind, text
from shiproom.scanner.syntax.terms import Call, Operation

HOLDER = re.compile(
    r"\b(alg|algs|algo|algos|algorithms?|ciphers?|digests?|hash(es|er)?|hmac|macs?|kex|curves?|crv|kty|prf|"
    r"md(?! \d)|signature|sig|sign type|enc ?types?|checksum|digestmod|transformation|encryption|"
    r"key ?(types?|spec)|generate key|(sig|hash|key|enc)(alg|algo|name|type)|fingerprint|thumbprint|"
    r"(create|import|generate) (private|public|secret) key|"
    r"(auth|authentication|priv|privacy) proto(col)?)\b"
)
RECORD = re.compile(r"\b(columns|cols|fields|fieldnames|list display)$")
SUITE = re.compile(r"^(TLS|SSL)_|^[A-Z0-9]+(-[A-Z0-9]+)+-(SHA\d*|MD5)$")
QUOTED = re.compile(r"""["'`]([\w@./+-]{2,60})["'`]""")
QUOTED_OR_CONSTANT = re.compile(r"""((?<=["'`])[\w@./+-]{2,60}(?=["'`])|\b[A-Z]\w{1,60}\b(?!\.))""")
STANDARD_NAME = re.compile(
    r"MD[245]|SHA-?1|RSA|DSA|ECDSA|ECDH|EdDSA|Ed25519|X25519|DES|DESede|3DES|RC4|Blowfish"
)
CRYPTOGRAPHIC = re.compile(rb"[cC]rypto|java\.security|hashlib|bouncycastle|Cipher|Digest")
MAX_STRING = 2000
NEARBY = 400


def offered(evaluator: Evaluator, node: Node, context: CallContext) -> Iterator[Sighting]:
    """`node` is a string, or a constant that stands in a list."""
    module = context.module
    is_string = node.type in module.syntax.strings
    if node.end_byte - node.start_byte > MAX_STRING:
        return
    within = collection(module, node)
    values = evaluator.static.values(node, context) if is_string or within else ()
    for value in texts(values) if len(values) == 1 else ():
        # "HmacSHA" + bits is not yet SHA-1.
        is_unfinished = value.lower().endswith(("sha", "_", "-")) and isinstance(
            module.expression(node.parent), Operation
        )
        names = re.split(r", ?|(?<!http):(?!//)", value + GAP * is_unfinished)
        readings = [read_name(name) for name in names]
        if not any(each.pure for each in readings) or any(" " in name for name in names):
            continue
        if is_mention(module, node):
            continue
        is_plain = any(each.unmistakable for each in readings)
        is_sure = is_plain or is_meant(evaluator, module, node, within)
        algorithms = [
            each for name, reading in zip(names, readings, strict=True) for each in meant_by(name, reading)
        ]
        yield from name_sightings(
            evaluator, module, node, algorithms, module.locate(node), is_sure=is_sure, is_plain=is_plain
        )


def name_sightings(
    evaluator: Evaluator,
    module: Module,
    node: Node,
    algorithms: list[Algorithm],
    literal: Location,
    *,
    is_sure: bool,
    is_plain: bool = False,
) -> Iterator[Sighting]:
    """A doubtful name counts only if it goes to a call that we know, or to a helper that holds a use.

    A plain one, such as "RS256", is the caller's own choice even where it goes to a helper in another file.
    """
    helper = helper_given(evaluator, module, node)
    if is_plain and kind(node.parent) in ("arguments", "argument_list") and not collection(module, node):
        api, helper = PASSED, helper if helper and helper.path == module.path else None
    else:
        api = WRAPPED if not is_sure else OFFERED if collection(module, node) else NAMED
    if not (is_sure or helper):
        api = CHOSEN
    for algorithm in dict.fromkeys(algorithms):
        if algorithm.status in WEAK or (algorithm.status == "ok" and api != CHOSEN):
            yield Sighting(node.start_byte, node.end_byte, api, algorithm, "", literal, node, via=helper)


def helper_given(evaluator: Evaluator, module: Module, node: Node) -> Location | None:
    """The project's own function that the name is passed to."""
    call = module.expression(node.parent and node.parent.parent)
    callees = evaluator.static.values(call.callee, CallContext(module)) if isinstance(call, Call) else ()
    own = (each for each in callees if isinstance(each, Definition))
    return next((each.context.module.locate(each.node) for each in own), None)


def meant_by(name: str, reading: ParsedName) -> list[Algorithm]:
    if not reading.pure or name.startswith(("!", "-")):
        return []
    return suites([name]) if SUITE.search(name) else list(reading.algorithms)


def is_meant(evaluator: Evaluator, module: Module, node: Node, within: Node | None) -> bool:
    """A bare "DES" may be anything. It counts among other algorithms, or under a name like `cipher`."""
    labels = [" ".join(words_of(name)) for name in holders(module, node)[:2]]
    if any(map(HOLDER.search, labels)):
        # What a function in this very file does with a name is traced, and needs no guess.
        helper = helper_given(evaluator, module, node)
        return helper is None or helper.path != module.path
    if any(map(RECORD.search, labels)):
        return False
    if within is not None:
        return is_among_algorithms(module, node, within)
    return is_standard_name(module, node)


def is_standard_name(module: Module, node: Node) -> bool:
    """Spelled as the JCA and WebCrypto do, and passed to a call in a file that is about cryptography."""
    return (
        STANDARD_NAME.fullmatch(text(node)[1:-1]) is not None
        and kind(node.parent) in ("arguments", "argument_list")
        and CRYPTOGRAPHIC.search(module.source.data) is not None
    )


def is_among_algorithms(module: Module, node: Node, within: Node) -> bool:
    start, end = (
        max(within.start_byte, node.start_byte - NEARBY),
        min(within.end_byte, node.end_byte + NEARBY),
    )
    pattern = QUOTED if node.type in module.syntax.strings else QUOTED_OR_CONSTANT
    neighbours = set(pattern.findall(module.source.text(start, end)))
    algorithms = {read_name(name).algorithms for name in neighbours if read_name(name).pure}
    return len(algorithms) > 1 and 2 * sum(read_name(name).pure for name in neighbours) > len(neighbours)
