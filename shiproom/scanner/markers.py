"""Comments that keep a weak algorithm on purpose, and the rules under which they hold."""

import re
from collections.abc import Callable, Iterator
from datetime import date
from typing import NamedTuple

from shiproom.scanner.model import KEPT, Status
from shiproom.scanner.source import Source

SPACE = rb"(?:[ \t]|\xc2\xa0)"
MARKER = re.compile(rb"(?i)shiproom:%b*([a-z][a-z_-]*)(?:%b+until:?%b+([\w/.-]*\w))?" % (SPACE, SPACE, SPACE))
COMMENT_LINE = re.compile(rb"\s*(#|//|/\*|\*)")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
MAX_COMMENT_LINES = 40


class Marker(NamedTuple):
    word: str
    until: str

    @property
    def status(self) -> Status | None:
        return next((status for status in KEPT if status == self.word), None)

    @property
    def sunset(self) -> date | None:
        try:
            return date.fromisoformat(self.until) if ISO_DATE.fullmatch(self.until) else None
        except ValueError:
            return None

    def fault(self, today: date) -> str:
        """Why it cannot hold anywhere."""
        if self.status is None:
            return f"the marker is not one of {', '.join(KEPT)}"
        if self.sunset is None and (self.until or self.status != "not-security"):
            return f"{self.word} needs a date, as in `until 2030-01-31`"
        return f"{self.word} ended on {self.sunset}" if self.sunset and self.sunset < today else ""


def find_markers(source: Source, in_comment: Callable[[int], bool]) -> dict[int, Marker]:
    """By the line that each applies to: its own, or the first line of code under its comment."""
    return (
        dict(_marked_lines(source, in_comment))
        if b"hiproom" in source.data or b"HIPROOM" in source.data
        else {}
    )


def _marked_lines(source: Source, in_comment: Callable[[int], bool]) -> Iterator[tuple[int, Marker]]:
    starts = source.line_starts
    for match in MARKER.finditer(source.data):
        if not in_comment(match.start()):
            continue
        line = source.line(match.start())
        last = min(line + MAX_COMMENT_LINES, len(starts) - 1)
        while line < last and COMMENT_LINE.match(source.data, starts[line - 1], starts[line]):
            line += 1
        yield line, Marker(match[1].decode().lower().replace("_", "-"), (match[2] or b"").decode())
