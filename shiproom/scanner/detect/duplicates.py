"""One use is often seen twice: as a call, and as that call's argument."""

from shiproom.scanner.sighting import NAMES, Sighting
from shiproom.scanner.source import Source

MAX_NESTING = 50


def without_echoes(sightings: list[Sighting], source: Source) -> list[Sighting]:
    """A call of a wrapper may turn out to be nothing, so it hides no other use."""
    direct = [each for each in sightings if not each.via]
    kept = without_repeated_names(without_nested(direct, source), source)
    seen = {(source.line(each.start), each.algorithm.family) for each in kept}
    calls = without_nested([each for each in sightings if each.via], source)
    return kept + [each for each in calls if (source.line(each.start), each.algorithm.family) not in seen]


def without_nested(sightings: list[Sighting], source: Source) -> list[Sighting]:
    """A use inside another of its family is the same use. On a later line it keeps a place of its own."""
    kept: list[Sighting] = []
    open_spans: list[Sighting] = []
    for each in sorted(dict.fromkeys(sightings), key=lambda each: (each.start, -each.end, each.algorithm)):
        open_spans = [outer for outer in open_spans[-MAX_NESTING:] if outer.end >= each.end]
        outer = next((outer for outer in reversed(open_spans) if echoes(each, outer)), None)
        if outer and source.line(outer.start) == source.line(each.start):
            continue
        kept.append(each._replace(operation=each.operation or outer.operation) if outer else each)
        open_spans.append(each)
    return kept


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
