"""Dates as people type them. One that can be read two ways is asked back, never guessed."""

import calendar
import re
from collections.abc import Callable, Iterable
from datetime import date, timedelta

from shiproom.chat.phrases import pattern, plain
from shiproom.errors import Refused

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_COUNTS = "one two three four five six seven eight nine ten eleven twelve"
_MONTH = r"(?P<month>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_WEEKDAY = r"(?P<weekday>mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?:[\s,./-]+(?P<year>\d{4}|\d\d))?"
_KNOWN_WORDS = f"{_MONTHS} {_WEEKDAYS} {_COUNTS} today tomorrow next this end of days weeks months years"

Fields = dict[str, str]


def parse_date(text: str, today: date) -> date:
    """Raises `Refused`, with the code `ambiguous-date` or `bad-date`."""
    readings = sorted(set(_readings(" ".join(plain(text).lower().split()).rstrip(".!"), today)))
    if len(readings) == 1:
        return readings[0]
    if readings:
        choices = " or ".join(
            f"{day} ({day.day} {_MONTHS.split()[day.month - 1].title()})" for day in readings
        )
        raise Refused("ambiguous-date", f"Which date do you mean: {choices}?")
    example = today + timedelta(days=90)
    raise Refused("bad-date", f"I cannot read that as a date. Write it like {example}, or `in 90 days`.")


def _readings(text: str, today: date) -> list[date]:
    text = re.sub(r"^(?:(?:on|in|by|after|at|the) )*", "", text).replace(" the ", " ")
    # "marching" is no month, though it starts like one.
    words = re.findall(r"\b[a-z]{3,}", text)
    if len(text) > 60 or not all(any(known.startswith(w) for known in _KNOWN_WORDS.split()) for w in words):
        return []
    for form, read in _FORMS:
        if match := form.fullmatch(text):
            try:
                return read(match.groupdict(""), today)
            except (ValueError, OverflowError):
                return []
    return []


def _position(word: str, names: str) -> int:
    return [name[:3] for name in names.split()].index(word[:3])


def _real(triples: Iterable[tuple[int, int, int]]) -> list[date]:
    return [
        date(year, month, day)
        for year, month, day in triples
        if 1 <= month <= 12 and 1 <= day <= calendar.monthrange(year, month)[1]
    ]


def _in_year(year: str, month: int, day: int, today: date) -> list[date]:
    """With no year, the next time that day comes."""
    if year:
        return _real([(int(year) + (2000 if len(year) == 2 else 0), month, day)])
    return [found for found in _real((today.year + n, month, day) for n in (0, 1)) if found >= today][:1]


def _months_later(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _month_end(day: date) -> date:
    return day.replace(day=calendar.monthrange(day.year, day.month)[1])


def _year_first(f: Fields, today: date) -> list[date]:
    return _in_year(f["year"], int(f["month"]), int(f["day"]), today)


def _either_order(f: Fields, today: date) -> list[date]:
    first, second = int(f["first"]), int(f["second"])
    readings = _in_year(f["year"], first, second, today) + _in_year(f["year"], second, first, today)
    if len(f["year"]) == 2:
        readings += [day for day in _real([(2000 + first, second, int(f["year"]))]) if day >= today]
    return readings


def _named_month(f: Fields, today: date) -> list[date]:
    return _in_year(f["year"], _position(f["month"], _MONTHS) + 1, int(f["day"]), today)


def _whole_month(f: Fields, today: date) -> list[date]:
    firsts = _in_year(f["year"], _position(f["month"], _MONTHS) + 1, 1, today.replace(day=1))
    return [_month_end(day) for day in firsts] + ([] if f["end"] else firsts)


def _period_end(f: Fields, today: date) -> list[date]:
    return [_month_end(today) if f["unit"] == "month" else date(int(f["year"] or today.year), 12, 31)]


def _offset(f: Fields, today: date) -> list[date]:
    word = f["count"]
    count = int(word) if word.isdigit() else 1 if word == "a" else _COUNTS.split().index(word) + 1
    days, months = {"d": (1, 0), "w": (7, 0), "m": (0, 1), "y": (0, 12)}[f["unit"][0]]
    return [_months_later(today, months * count) + timedelta(days=days * count)]


def _weekday(f: Fields, today: date) -> list[date]:
    ahead = (_position(f["weekday"], _WEEKDAYS) - today.weekday()) % 7
    if f["date"]:
        return [day for day in _readings(f["date"], today) if (day - today).days % 7 == ahead]
    coming = today + timedelta(days=ahead)
    following = coming + timedelta(days=7)
    if ahead == 0:
        return [following] if f["next"] else [coming, following]
    # While the day is still to come this week, "next Friday" means either.
    return [coming, following] if f["next"] and coming.weekday() > today.weekday() else [coming]


_FORMS: list[tuple[re.Pattern[str], Callable[[Fields, date], list[date]]]] = [
    (pattern("today"), lambda _, today: [today]),
    (pattern("tomorrow"), lambda _, today: [today + timedelta(days=1)]),
    (pattern(r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?"), _year_first),
    (pattern(rf"(?P<first>\d\d?)[-/.](?P<second>\d\d?){_YEAR}"), _either_order),
    (pattern(rf"{_DAY}[\s./-]*(?:of )?{_MONTH}{_YEAR}"), _named_month),
    (pattern(rf"{_MONTH}[\s./-]*{_DAY}{_YEAR}"), _named_month),
    (pattern(rf"(?P<end>end of )?{_MONTH}(?: (?P<year>\d{{4}}))?"), _whole_month),
    (pattern(r"end of (?:this )?(?:(?P<unit>month|year)|(?P<year>\d{4}))"), _period_end),
    (pattern(r"(?P<count>\d{1,5}|[a-z]+\b)\s*(?P<unit>d|days?|w|weeks?|months?|y|years?)"), _offset),
    (pattern(rf"(?:this |(?P<next>next ))?{_WEEKDAY}(?:,? (?P<date>.+))?"), _weekday),
]
