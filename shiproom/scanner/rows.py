"""Uses as rows without field names. They are most of the cache, which every rescan reads and writes."""

from dataclasses import fields
from datetime import date
from typing import Any

from shiproom.scanner.model import Location, Use

NAMES = [each.name for each in fields(Use)]
LITERAL, VIA, SUNSET = map(NAMES.index, ("literal", "via", "sunset"))


def to_row(use: Use) -> list[Any]:
    row = list(vars(use).values())
    row[LITERAL], row[VIA] = (each and list(vars(each).values()) for each in (use.literal, use.via))
    row[SUNSET] = use.sunset and use.sunset.isoformat()
    return row


def from_row(saved: list[Any]) -> Use:
    row = saved.copy()
    row[LITERAL], row[VIA] = (each and Location(*each) for each in (row[LITERAL], row[VIA]))
    row[SUNSET] = row[SUNSET] and date.fromisoformat(row[SUNSET])
    return Use(*row)
