"""A call of the project's own wrapper is a use only as far as the wrapper holds one."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from operator import attrgetter

from shiproom.scanner.compare import RELATIVES
from shiproom.scanner.model import KEPT, OPEN, Location, Use
from shiproom.scanner.sighting import CHOSEN, PERFORMED, WRAPPED

MAX_LAYERS = 6
MAX_WITHIN = 200
START = attrgetter("start_byte")


def choices(names: list[Use], calls: list[Use]) -> Iterator[Use]:
    """A weak name is listed where it is written too, with the first call that takes it as its `via`."""
    takers = {(use.literal, kin(use)): use for use in reversed(calls) if use.literal and not use.via}
    listed = {(use.path, use.line, kin(use)) for use in calls}
    for name in names:
        call = takers.get((name.literal, kin(name))) if name.literal else None
        line = name.path, name.line, kin(name)
        if call and name.status != "ok" and line not in listed and not is_within(name, call):
            listed.add(line)
            place = Location(*(getattr(call, each.name) for each in fields(Location)))
            yield replace(name, api=CHOSEN, via=place, note="")


def with_calls_of_wrappers(direct: list[Use], calls: list[Use]) -> list[Use]:
    """Each call takes the algorithm, status and finding of the gravest use within its wrapper."""
    found, fresh = list(direct), direct
    for _ in range(MAX_LAYERS):
        index = by_file_and_family(fresh)
        pairs = [(call, wrapped_by(call, index)) for call in calls]
        fresh = [standing_for(inner, call) for call, inner in pairs if inner]
        calls = [call for call, inner in pairs if not inner]
        found += fresh
    # Where the work cannot be followed to its end, the wrapper's file has to show it.
    index = by_file_and_family(direct)
    for call in calls:
        if call.api == PERFORMED and call.via and (nearby := index.get((call.via.path, kin(call)))):
            found.append(standing_for(gravest(nearby[:MAX_WITHIN]), call))
    return sorted(found, key=lambda use: (use.path, use.start_byte))


def split_off_calls(uses: list[Use]) -> tuple[list[Use], list[Use]]:
    """Where the callee shows no use, a call of an implementation or with a sure name counts as direct."""
    direct = [use for use in uses if not use.via]
    index = by_file_and_family(direct)
    calls = []
    for use in uses:
        if use.via and use.api not in (WRAPPED, PERFORMED, CHOSEN) and not wrapped_by(use, index):
            direct.append(replace(use, via=None))
        elif use.via:
            calls.append(use)
    return direct, calls


def by_file_and_family(uses: Iterable[Use]) -> dict[tuple[str, str], list[Use]]:
    index = defaultdict(list)
    for use in sorted(uses, key=START):
        index[use.path, kin(use)].append(use)
    return index


def kin(use: Use) -> str:
    return RELATIVES.get(use.family, use.family)


def wrapped_by(call: Use, index: dict[tuple[str, str], list[Use]]) -> Use | None:
    if (wrapper := call.via) is None:
        return None
    nearby = index.get((wrapper.path, kin(call)), [])
    start, end = (bisect_left(nearby, at, key=START) for at in (wrapper.start_byte, wrapper.end_byte))
    within = nearby[start : min(end, start + MAX_WITHIN)]
    return gravest(within) if within else None


def gravest(uses: list[Use]) -> Use:
    return min(uses, key=lambda use: (*OPEN, *KEPT, "ok").index(use.status))


def is_within(inner: Location, outer: Location | None) -> bool:
    return (
        outer is not None
        and inner.path == outer.path
        and outer.start_byte <= inner.start_byte < outer.end_byte
    )


def standing_for(inner: Use, call: Use) -> Use:
    # A key that is too short may be another caller's choice.
    is_anothers = inner.status == "broken" != call.status and not any(
        is_within(inner.literal or inner, place) for place in (call, call.via)
    )
    named = call if is_anothers else inner
    marked = call if call.status in KEPT else named
    return replace(
        call,
        api=WRAPPED if call.api == PERFORMED else call.api,
        family=inner.family,
        algorithm=named.algorithm,
        purpose=inner.purpose,
        status=marked.status,
        sunset=marked.sunset,
        finding=inner.finding,
    )
