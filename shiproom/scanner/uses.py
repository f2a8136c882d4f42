"""Turns sightings into uses: the profile, hybrids and markers decide each one's status."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from tree_sitter import Node

from shiproom.guard import mask
from shiproom.scanner.algorithms import meets_cnsa2, read_name
from shiproom.scanner.detect.duplicates import without_echoes
from shiproom.scanner.detect.hybrids import Hybrids
from shiproom.scanner.detect.key_purposes import KeyPurposes
from shiproom.scanner.detect.sites import SiteSearch
from shiproom.scanner.markers.claims import Claims, objection_to_setting
from shiproom.scanner.markers.comments import MarkedCode, Marker, find_markers
from shiproom.scanner.model import Options, Use
from shiproom.scanner.resolve.callers import name_of
from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.resolve.values import CallContext, numbers
from shiproom.scanner.sighting import CHOSEN, Sighting
from shiproom.scanner.source import Source
from shiproom.scanner.syntax.terms import Call

MAX_SNIPPET = 160
STRING = re.compile(r"""("{3}|'{3}|["'`])((?:\\.|(?!\1).)*)(?:\1|$)""", re.DOTALL)
FIGURES = re.compile(r"\w*\d\w{15,}|(?:(?:\(byte\) ?)?-?(?:0x[0-9a-fA-F]+|\d+), ?){4,}\w*")


def plain_use(source: Source, language: str, sighting: Sighting, options: Options, scope: str = "") -> Use:
    family, name, purpose, status = sighting.algorithm
    if options.profile == "cnsa2" and status == "ok" and not meets_cnsa2(name):
        status = "below-policy"
    snippet = sighting.snippet or without_secrets(
        source.text(sighting.start, min(sighting.end, sighting.start + 1000))
    )
    place = source.locate(sighting.shown_at or sighting.start, sighting.end)
    return Use(
        **vars(replace(place, start_byte=sighting.start)),
        language=language,
        api=sighting.api.removeprefix("*."),
        family=family,
        algorithm=name,
        purpose=purpose,
        side=sighting.side,
        status=status,
        snippet=mask(snippet)[:MAX_SNIPPET],
        scope=scope[:MAX_SNIPPET],
        literal=sighting.literal,
        via=sighting.via,
    )


def without_secrets(code: str) -> str:
    """Any literal but an algorithm's name may be a key."""

    def masked(string: re.Match[str]) -> str:
        is_name = len(string[2]) < 4 or read_name(string[2]).pure or string[2].startswith(("TLSv", "SSLv"))
        is_lookup = re.search(r"\w\[$", code[: string.start()][-2:])
        return string[0] if is_name or is_lookup else f"{string[1]}…{string[1]}"

    return FIGURES.sub("…", " ".join(STRING.sub(masked, code).split()))


def with_markers(
    use: Use, markers: list[Marker], objection: Callable[[Marker], str], options: Options
) -> Use:
    """The first marker that is true of the use decides. If none is, the nearest says why."""
    notes = []
    for marker in markers:
        if note := marker.fault(options.today) or objection(marker):
            notes.append(note)
            continue
        side = "read" if marker.status == "legacy-read" else use.side
        return replace(use, status=marker.status or use.status, sunset=marker.sunset, side=side)
    return replace(use, note=notes[0]) if notes else use


def setting_uses(source: Source, found: list[tuple[str, Sighting]], options: Options) -> Iterator[Use]:
    """For settings and keys, where no code shows which way the data goes."""

    def in_comment(offset: int) -> bool:
        before = source.data[source.line_starts[source.line(offset) - 1] : offset]
        return any(sign in before for sign in (b"#", b"//", b"/*", b"<!--")) or before.lstrip()[:1] == b";"

    markers = find_markers(source, in_comment) if found else {}
    signs_twice = any(each.algorithm.family in ("ML-DSA", "SLH-DSA") for _, each in found)
    for language, sighting in found:
        use = plain_use(source, language, sighting, options)
        lines = (use.line, source.line(use.start_byte), use.end_line) if use.status != "ok" else ()
        own = [marker for line in lines for marker in markers.get(line, ())]
        yield with_markers(
            use, own, partial(objection_to_setting, use, sighting.operation, signs_twice), options
        )


def code_uses(search: SiteSearch, options: Options) -> Iterator[Use]:
    module, evaluator = search.module, search.evaluator
    everything = list(search.sightings())
    seen = [each for each in everything if each.api != CHOSEN]
    yield from (
        plain_use(module.source, module.language, each, options) for each in everything if each.api == CHOSEN
    )
    sightings = without_echoes(seen, module.source)
    hybrids, marked = Hybrids(module, sightings), MarkedCode(module)
    claims, keys = Claims(evaluator, module, sightings), KeyPurposes(module, sightings)
    for sighting in map(keys.settled, sightings):
        node = sighting.node or module.root
        function = module.function_around(node)
        use = plain_use(
            module.source, module.language, sighting, options, name_of(function) if function else ""
        )
        if use.status == "ok":
            yield use
        elif is_sized_elsewhere(use, seen):
            yield replace(use, status="ok", note="its size is chosen elsewhere in this file")
        elif hybrids.has_half(sighting):
            yield replace(use, status="ok", note="the classical half of a hybrid")
        elif is_declared_harmless(evaluator, module, node):
            yield replace(use, status="not-security")
        else:
            markers = marked.markers_on(use, sighting, node)
            yield with_markers(use, markers, partial(claims.objection, sighting, node), options)


def is_sized_elsewhere(use: Use, sightings: list[Sighting]) -> bool:
    """`mldsa.Verify` names no size. It meets CNSA 2.0 if every size that its file names does."""
    if use.algorithm not in ("ML-KEM", "ML-DSA"):
        return False
    sizes = {each.algorithm.name for each in sightings if each.algorithm.family == use.family} - {use.family}
    return bool(sizes) and all(map(meets_cnsa2, sizes))


def is_declared_harmless(evaluator: Evaluator, module: Module, node: Node) -> bool:
    call = module.view(node)
    flag = call.keywords.get("usedforsecurity") if isinstance(call, Call) else None
    values = evaluator.static.values(flag, CallContext(module))
    return len(values) == 1 and numbers(values) == [False]
