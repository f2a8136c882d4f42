"""A call of the project's own wrapper is a use only as far as the wrapper holds one."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from shiproom.scanner.compare import RELATIVES
from shiproom.scanner.model import KEPT, OPEN, Use
from shiproom.scanner.sighting import IMPLEMENTED

MAX_LAYERS = 6


def with_calls_of_wrappers(direct: list[Use], calls: list[Use]) -> list[Use]:
    """Each call takes the algorithm, status and finding of the gravest use within its wrapper."""
    found, fresh = list(direct), direct
    for _ in range(MAX_LAYERS):
        index = by_file_and_family(fresh)
        pairs = [(call, wrapped_by(call, index)) for call in calls]
        fresh = [standing_for(inner, call) for call, inner in pairs if inner]
        calls = [call for call, inner in pairs if not inner]
        found += fresh
    return sorted(found, key=lambda use: (use.path, use.start_byte))


def split_off_calls(uses: list[Use]) -> tuple[list[Use], list[Use]]:
    """An implementation that no rule noticed is known by its callers alone, so those count as direct."""
    direct = [use for use in uses if not use.via]
    index = by_file_and_family(direct)
    calls = []
    for use in uses:
        if use.api == IMPLEMENTED and not wrapped_by(use, index):
            direct.append(replace(use, via=None))
        elif use.via:
            calls.append(use)
    return direct, calls


def by_file_and_family(uses: Iterable[Use]) -> dict[tuple[str, str], list[Use]]:
    index = defaultdict(list)
    for use in uses:
        index[use.path, kin(use)].append(use)
    return index


def kin(use: Use) -> str:
    return RELATIVES.get(use.family, use.family)


def wrapped_by(call: Use, index: dict[tuple[str, str], list[Use]]) -> Use | None:
    if (wrapper := call.via) is None:
        return None
    nearby = index.get((wrapper.path, kin(call)), ())
    within = [use for use in nearby if wrapper.start_byte <= use.start_byte < wrapper.end_byte]
    return min(within, key=lambda use: (*OPEN, *KEPT, "ok").index(use.status), default=None)


def standing_for(inner: Use, call: Use) -> Use:
    marked = call if call.status in KEPT else inner
    return replace(
        call,
        family=inner.family,
        algorithm=inner.algorithm,
        purpose=inner.purpose,
        status=marked.status,
        sunset=marked.sunset,
        finding=inner.finding,
    )
