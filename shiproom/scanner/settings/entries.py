"""What every format is parsed into. Text keeps its length throughout, so an index is a byte offset."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from shiproom.scanner.source import BOM

MAX_DEPTH = 100
# The key of an entry whose words are a program and its arguments.
COMMAND = "$"
PRINTABLE = bytes(c if 32 <= c < 127 or c in b"\t\n" else 32 if c == 13 else ord("z") for c in range(256))
ESCAPE = re.compile(r"\\[\\\"'nrt\n]")
UNESCAPED = {"\\n": " \n", "\\\\": "\\\\", '\\"': ' "', "\\'": " '"}


class Malformed(Exception):
    """The text is not in its format."""

    def __init__(self, reason: str, offset: int) -> None:
        super().__init__(reason)
        self.offset = offset


class Word(NamedTuple):
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def part(self, start: int, end: int | None = None) -> "Word":
        return Word(self.text[start:end], self.start + start)

    def stripped(self, characters: str = " \t\n") -> "Word":
        skipped = len(self.text) - len(self.text.lstrip(characters))
        return Word(self.text.strip(characters), self.start + skipped)

    def split(self) -> list["Word"]:
        return [self.part(*each.span()).unquoted() for each in re.finditer(r"\S+", self.text)]

    def unquoted(self) -> "Word":
        word = self.stripped()
        if len(word.text) < 2 or word.text[0] not in "\"'" or word.text[0] != word.text[-1]:
            return word
        inner = word.part(1, -1)
        return inner.unescaped() if word.text[0] == '"' else inner

    def unescaped(self) -> "Word":
        return Word(ESCAPE.sub(lambda escape: UNESCAPED.get(escape[0], "  "), self.text), self.start)


class Entry(NamedTuple):
    """A key with its value, the items of its list, or the entries under it."""

    key: str
    start: int
    words: Sequence[Word] = ()
    children: Sequence["Entry"] = ()

    @property
    def end(self) -> int:
        return max([self.start + len(self.key), *(word.end for word in self.words[-1:])])


def plain_text(data: bytes) -> Word:
    """ASCII alone. No setting's name or value needs more."""
    start = len(BOM) if data.startswith(BOM) else 0
    data = data[start:].replace(b"\\\r\n", b" \\\n").replace(b"\xc2\xa0", b"  ")
    return Word(data.translate(PRINTABLE).decode(), start)


def blank(match: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", match[0])
