"""The one way in which secrets are masked, whichever outlet a text is bound for."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from shiproom.guard.shapes import own_credentials, secret_spans
from shiproom.guard.values import Span, is_random

MASK = "[masked]"
SHORTEST_SECRET = 8
# Where a test runner has shortened a long value, its two ends remain.
CUT_END = re.compile(
    r"(?:\.\.\.|…|chars\])([\w+/=-]{6,})|(?<![\w+/=-])([\w+/=-]{6,}+)(?=\.\.\.|…|\[\d+ chars)"
)
COMMON_WORD = re.compile(r"(?i)[a-z]{0,8}[_ -]?(?:pass(?:word|phrase)?|secret|key|token)")
TOKEN = re.compile(r"[\w+/=-]+")
HEX = re.compile(r"[\da-fA-F]{16,}")


@dataclass(frozen=True)
class Secrets:
    """The secrets of whole files. They are masked in an excerpt too, where nothing gives them away."""

    values: frozenset[str] = frozenset()
    # Whether it is for source code, and not for what a program prints.
    in_code: bool = True

    @classmethod
    def found_in(cls, *texts: str) -> "Secrets":
        return cls(frozenset(text[start:end] for text in texts for start, end in joined(secret_spans(text))))

    def mask(self, text: str) -> str:
        return replaced(text, self.spans(text), lambda _: MASK)

    def spans(self, text: str) -> list[Span]:
        if len(text) < SHORTEST_SECRET:
            return []
        own = (span for value in own_credentials() for span in occurrences(value, text))
        return joined([*secret_spans(text), *own, *self._repeated(text)])

    def _repeated(self, text: str) -> Iterator[Span]:
        for value in self.values:
            if len(value) < SHORTEST_SECRET or value not in text:
                continue
            if COMMON_WORD.fullmatch(value):
                continue
            # In code, the same letters outside quotes may be a name or a call, which must stay readable.
            anywhere = not self.in_code or (
                TOKEN.fullmatch(value) and (is_random(value) or HEX.fullmatch(value))
            )
            for start, end in occurrences(value, text):
                if anywhere or (
                    start and text[start - 1] in "\"'`" and text.startswith(text[start - 1], end)
                ):
                    yield start, end
        long_values = [value for value in self.values if len(value) >= 20]
        for match in CUT_END.finditer(text) if long_values else ():
            before, after = match[2], match[1]
            if any(value.startswith(before) if before else value.endswith(after) for value in long_values):
                yield match.span(match.lastindex or 0)


def mask(text: str) -> str:
    """For a text that stands alone. An excerpt of a file needs that file's `Secrets`."""
    return Secrets().mask(text)


def mask_values(value: Any) -> Any:
    """Every text within a JSON value."""
    if isinstance(value, dict):
        return {key: mask_values(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [mask_values(item) for item in value]
    return mask(value) if isinstance(value, str) else value


def occurrences(value: str, text: str) -> Iterator[Span]:
    start = text.find(value)
    while start >= 0:
        yield start, start + len(value)
        start = text.find(value, start + len(value))


def joined(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that overlap made one."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start < result[-1][1]:
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return result


def replaced(text: str, spans: Iterable[Span], stand_in: Callable[[str], str]) -> str:
    pieces, position = [], 0
    for start, end in spans:
        pieces += [text[position:start], stand_in(text[start:end])]
        position = end
    return "".join([*pieces, text[position:]])
