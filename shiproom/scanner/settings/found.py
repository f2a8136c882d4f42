"""What the readers of one file have found so far."""

from dataclasses import dataclass, field

from shiproom.guard import mask
from shiproom.scanner.algorithms import Algorithm
from shiproom.scanner.settings.entries import Word
from shiproom.scanner.sighting import Sighting
from shiproom.scanner.source import Source

MAX_NAME = 80
MAX_LINES = 100


@dataclass
class Found:
    source: Source
    # Each with its language: the product whose setting it is, or else the file's format.
    sightings: list[tuple[str, Sighting]] = field(default_factory=list)
    # Where, and why, something may be set that was not read.
    gaps: list[tuple[int, str]] = field(default_factory=list)
    # The lines whose settings were understood, whether or not they hold a use.
    understood: set[int] = field(default_factory=set)
    _seen: set[tuple[int, str, str]] = field(default_factory=set)

    @property
    def gap(self) -> str:
        """The first, in the words of a report."""
        if not self.gaps:
            return ""
        offset, reason = min(self.gaps)
        more = len({self.source.line(at) for at, _ in self.gaps}) - 1
        return f"line {self.source.line(offset)} {mask(reason)}" + (f" (and {more} more)" if more else "")

    def add(
        self,
        language: str,
        name: Word,
        value: Word,
        algorithms: list[Algorithm],
        *,
        shown: str = "",
        operation: str = "",
        shown_at: int | None = None,
        end: int = 0,
    ) -> None:
        """The snippet is the name and the value that was understood, so no password beside them gets in."""
        at = max(name.start, shown_at or 0)
        end = max(end, value.end, name.end, at)
        first = self.source.line(name.start)
        self.understood.update(range(first, min(self.source.line(end), first + MAX_LINES) + 1))
        api = name.text[-MAX_NAME:]
        snippet = " ".join(f"{api} {shown or value.text}".split())
        literal = self.source.locate(value.start, value.end)
        for algorithm in algorithms:
            # Two readers may understand one line, as with `Ciphers` in sshd_config.
            key = value.end, algorithm.family, algorithm.name
            if key not in self._seen:
                self._seen.add(key)
                sighting = Sighting(name.start, end, api, algorithm, operation, literal, None, snippet, at)
                self.sightings.append((language, sighting))
