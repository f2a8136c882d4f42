"""Turns sightings into uses: the profile, hybrids and markers decide each one's status."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from shiproom.scanner.algorithms import POST_QUANTUM, meets_cnsa2, read_name
from shiproom.scanner.detect.flow import Flow
from shiproom.scanner.detect.sites import Search
from shiproom.scanner.markers import Marker, find_markers
from shiproom.scanner.model import Options, Use
from shiproom.scanner.resolve.callers import name_of
from shiproom.scanner.resolve.values import Context, numbers
from shiproom.scanner.sighting import NAMES, Sighting
from shiproom.scanner.source import Source
from shiproom.scanner.syntax.base import ancestors, covers, enclosing, kind
from shiproom.scanner.syntax.terms import Call

MAX_SNIPPET = 160
STRING = re.compile(r"""("{3}|'{3}|["'`])((?:\\.|(?!\1).)*)(?:\1|$)""", re.DOTALL)
FIGURES = re.compile(r"\w*\d\w{15,}|(?:(?:\(byte\) ?)?-?(?:0x[0-9a-fA-F]+|\d+), ?){4,}\w*")


def plain_use(source: Source, language: str, sighting: Sighting, options: Options) -> Use:
    family, name, purpose, status = sighting.algorithm
    if options.profile == "cnsa2" and status == "ok" and not meets_cnsa2(name):
        status = "below-policy"
    snippet = sighting.snippet or without_secrets(
        source.text(sighting.start, min(sighting.end, sighting.start + 1000))
    )
    return Use(
        **vars(source.locate(sighting.start, sighting.end)),
        language=language,
        api=sighting.api.removeprefix("*."),
        family=family,
        algorithm=name,
        purpose=purpose,
        side=sighting.side,
        status=status,
        snippet=snippet[:MAX_SNIPPET],
        literal=sighting.literal,
    )


def without_secrets(code: str) -> str:
    """Any literal but an algorithm's name may be a key."""

    def masked(string: re.Match[str]) -> str:
        is_name = len(string[2]) < 4 or read_name(string[2]).pure or string[2].startswith(("TLSv", "SSLv"))
        is_lookup = re.search(r"\w\[$", code[: string.start()][-2:])
        return string[0] if is_name or is_lookup else f"{string[1]}…{string[1]}"

    return FIGURES.sub("…", " ".join(STRING.sub(masked, code).split()))


def with_marker(use: Use, marker: Marker | None, objection: str, options: Options) -> Use:
    if marker is None or use.status == "ok":
        return use
    if note := marker.fault(options.today) or objection:
        return replace(use, note=note)
    side = "read" if marker.status == "legacy-read" else use.side
    return replace(use, status=marker.status or use.status, sunset=marker.sunset, side=side)


def setting_uses(source: Source, found: list[tuple[str, Sighting]], options: Options) -> Iterator[Use]:
    """For settings and key files, where no code shows which way the data goes."""
    markers = (
        find_markers(
            source,
            lambda at: bool(re.search(rb"#|//", source.data[source.line_starts[source.line(at) - 1] : at])),
        )
        if found
        else {}
    )
    for language, sighting in found:
        use = plain_use(source, language, sighting, options)
        marker = markers.get(use.line) or markers.get(use.end_line)
        holds = marker and (
            marker.status == "not-security" or (marker.status == "legacy-read" and language == "pem")
        )
        yield with_marker(use, marker, "" if holds else "this serves new traffic too", options)


class CodeUses:
    def __init__(self, search: Search, options: Options) -> None:
        self.module, self.evaluator, self.options = search.module, search.evaluator, options
        self.sightings = without_echoes(list(search.sightings()), self.module.source)
        self.post_quantum = [
            each for each in self.sightings if each.algorithm.family in POST_QUANTUM and each.api not in NAMES
        ]
        purposes = {each.algorithm.purpose for each in self.post_quantum}
        # Where the file makes ML-KEM keys, its encapsulations use them.
        self.post_quantum += [
            each
            for each in self.sightings
            if each.api.endswith("capsulate") and each.algorithm.purpose in purposes
        ]
        self.markers = find_markers(self.module.source, self._in_comment)

    def _in_comment(self, offset: int) -> bool:
        node = self.module.root.descendant_for_byte_range(offset, offset + 1)
        return node is not None and "comment" in node.type

    def __iter__(self) -> Iterator[Use]:
        for sighting in self.sightings:
            node = sighting.node or self.module.root
            function = self.module.function_around(node)
            use = plain_use(self.module.source, self.module.language, sighting, self.options)
            use = replace(use, scope=name_of(function)[:80]) if function else use
            if self._is_half_of_hybrid(sighting, node):
                yield replace(use, status="ok", note="the classical half of a hybrid")
            elif use.status != "ok" and self._is_declared_harmless(node):
                yield replace(use, status="not-security")
            else:
                marker = self._marker(use, node) if self.markers else None
                yield with_marker(use, marker, self._objection(marker, sighting, node), self.options)

    def _is_declared_harmless(self, node: Node) -> bool:
        call = self.module.view(node)
        flag = call.keywords.get("usedforsecurity") if isinstance(call, Call) else None
        return flag is not None and numbers(self.evaluator.near.values(flag, Context(self.module))) == [False]

    def _is_half_of_hybrid(self, sighting: Sighting, node: Node) -> bool:
        """A classical exchange that never runs without a post-quantum one, or a key for a named hybrid."""
        algorithm, module = sighting.algorithm, self.module
        if algorithm.family not in ("ECDH", "EC") or (
            sighting.api in NAMES and not module.function_around(node)
        ):
            return False
        for other in self.post_quantum:
            if other.node is None or other.algorithm.purpose != "key-exchange":
                continue
            if algorithm.name in other.algorithm.name and sighting.operation in ("generate", "load"):
                return True
            function = module.function_around(node)
            block = enclosing(other.node, module.syntax.blocks)
            if block and covers(block, node) and module.function_around(other.node) == function:
                return True
        return False

    def _marker(self, use: Use, node: Node) -> Marker | None:
        """On the use, its statement, the place that chose its algorithm, or its function."""
        source, syntax = self.module.source, self.module.syntax
        lines, statement = [use.line, use.end_line], node
        for parent in ancestors(node):
            if parent.type in syntax.blocks or parent.type.endswith(("statement_list", "_body")):
                break
            statement = parent
            lines.append(source.line(parent.start_byte))
        if statement.type.endswith(("expression_statement", "return_statement", "declaration")):
            lines.append(source.line(statement.end_byte - 1))
        if function := self.module.function_around(node):
            wrapped = function.parent if kind(function.parent) == "decorated_definition" else None
            lines += [source.line(each.start_byte) for each in (function, wrapped) if each]
        if use.literal and use.literal.path == use.path:
            lines.append(use.literal.line)
        return next((self.markers[line] for line in lines if line in self.markers), None)

    def _objection(self, marker: Marker | None, sighting: Sighting, node: Node) -> str:
        if marker is None or marker.status == "not-security":
            return ""
        if marker.status == "legacy-read":
            return (
                ""
                if self._only_reads(sighting, node)
                else "legacy-read holds only where nothing new is written"
            )
        signs = sighting.algorithm.purpose in ("signature", "key", "unknown")
        if signs and any(each.algorithm.purpose == "signature" for each in self.post_quantum):
            return ""
        return "dual-sign holds only on a signature, in a file that also uses a post-quantum one"

    def _only_reads(self, sighting: Sighting, node: Node) -> bool:
        if sighting.side != "both" or sighting.algorithm.purpose == "tls":
            return sighting.side == "read"
        sides = {each.node: each.side for each in self.sightings if each.node}
        fates = Flow(self.evaluator, sides).fates(self.module, node)
        if "write" in fates:
            return False
        if sighting.operation in ("load", "exchange") or sighting.algorithm.purpose == "key-exchange":
            function = self.module.function_around(node)
            made = (each.node for each in self.sightings if each.node and each.operation == "generate")
            return all(self.module.function_around(each) != function for each in made)
        return "read" in fates and ("escapes" not in fates or sighting.algorithm.purpose == "encryption")


def without_echoes(sightings: list[Sighting], source: Source) -> list[Sighting]:
    """A use inside another of its family is the same use. On a later line it keeps a place of its own."""
    kept: list[Sighting] = []
    open_spans: list[Sighting] = []
    for each in sorted(dict.fromkeys(sightings), key=lambda each: (each.start, -each.end, each.algorithm)):
        open_spans = [outer for outer in open_spans[-50:] if outer.end >= each.end]
        outer = next((outer for outer in reversed(open_spans) if echoes(each, outer)), None)
        if outer and source.line(outer.start) == source.line(each.start):
            continue
        kept.append(each._replace(operation=each.operation or outer.operation) if outer else each)
        open_spans.append(each)
    return without_repeated_names(kept, source)


def without_repeated_names(sightings: list[Sighting], source: Source) -> list[Sighting]:
    """In `"SHA-1": hashes.SHA1` the name adds nothing."""
    seen = {(source.line(each.start), each.algorithm.name) for each in sightings if each.api not in NAMES}
    kept = []
    for each in sightings:
        place = source.line(each.start), each.algorithm.name
        if each.api not in NAMES or place not in seen:
            kept.append(each)
        seen.add(place)
    return kept


def echoes(inner: Sighting, outer: Sighting) -> bool:
    if (inner.start, inner.end) == (outer.start, outer.end):
        return inner.algorithm.name == outer.algorithm.name
    families = {inner.algorithm.family, outer.algorithm.family}
    if inner.api == outer.api or (inner.side == "write" and outer.side != "write"):
        return False
    return len(families) == 1 or (inner.algorithm.family == "EC" and families <= {"EC", "ECDSA", "ECDH"})
