"""Collects what is wrong with a template, so that one run reports all of it."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import NoReturn

from shiproom.errors import ShiproomError

MAX_MISTAKES = 100
QUOTED_LENGTH = 60
# The line of a mistake that has none, such as one in a `--param`.
NO_LINE = 0


class Problems:
    def __init__(self, source: str) -> None:
        self._source = source
        self._mistakes: set[tuple[int, str]] = set()
        self._warnings: set[tuple[int, str]] = set()
        self._unused: set[tuple[int, str]] = set()

    def mistake(self, line: int, message: str) -> None:
        self._mistakes.add((line, message))
        if len(self._mistakes) >= MAX_MISTAKES:
            raise ShiproomError(f"{self._report()}\nReading stopped there; there may be more.")

    def fatal(self, line: int, message: str) -> NoReturn:
        """For a mistake past which nothing can be read."""
        self._mistakes.add((line, message))
        raise ShiproomError(self._report())

    def warn(self, line: int, message: str) -> None:
        self._warnings.add((line, message))

    def unused(self, line: int, field: str) -> None:
        self._unused.add((line, field))

    def raise_mistakes(self) -> None:
        if self._mistakes:
            raise ShiproomError(self._report())

    def warnings(self) -> tuple[str, ...]:
        """Unused fields share one warning, which names each at its first line."""
        warnings = self._located(self._warnings)
        first_lines: dict[str, int] = {}
        for line, field in sorted(self._unused):
            first_lines.setdefault(field, line)
        if first_lines:
            fields = ", ".join(f"{quote(field)} (line {line})" for field, line in first_lines.items())
            warnings.append(f"{self._source}: shiproom does not use {fields}.")
        return tuple(warnings)

    def _report(self) -> str:
        count = f"{len(self._mistakes)} mistakes" if len(self._mistakes) > 1 else "a mistake"
        return "\n  ".join([f"The template has {count}:", *self._located(self._mistakes)])

    def _located(self, items: set[tuple[int, str]]) -> list[str]:
        return [f"{self._source}{f':{line}' if line else ''}: {text}" for line, text in sorted(items)]


def quote(text: str) -> str:
    """The user's words in a message: short, on one line, with anything invisible spelled out."""
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text[:QUOTED_LENGTH])
    return f"`{shown}{'…' if len(text) > QUOTED_LENGTH else ''}`"


def closest(word: str, choices: Iterable[str], likeness: float = 0.7) -> str:
    by_lower_case = {choice[:QUOTED_LENGTH].lower(): choice for choice in choices}
    matches = get_close_matches(word[:QUOTED_LENGTH].lower(), by_lower_case, n=1, cutoff=likeness)
    return by_lower_case[matches[0]] if matches else ""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else all of them."""
    choices = list(dict.fromkeys(choices))
    if match := closest(word, choices):
        return f"Did you mean {quote(match)}?"
    return f"Choose from {', '.join(map(quote, choices))}." if choices else "The template declares none."
