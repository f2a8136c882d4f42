"""One file's bytes, and the way from byte offsets to lines and words."""

import re
from bisect import bisect_left, bisect_right
from functools import cached_property
from io import BytesIO
from itertools import accumulate

from shiproom.scanner.model import Location
from shiproom.scanner.tree import MAX_BYTES, Tree

BOM = b"\xef\xbb\xbf"
LFS_POINTER = (b"version https://git-lfs.github.com/spec/", b"version https://hawser.github.com/spec/")
SPACE = ord(" ")
LONE_RETURN = re.compile(rb"\r(?!\n)")


def blanking(keep: str) -> bytes:
    """A table for `bytes.translate` that turns all but letters, digits and `keep` into spaces."""
    return bytes(c if c < 128 and (chr(c).isalnum() or chr(c) in keep) else 32 for c in range(256))


IDENTIFIERS = blanking("_$")
WORDS = blanking("").lower()


class Unreadable(Exception):
    """The message is the reason that the report gives."""


class Source:
    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.stored = path, data
        # The swap keeps every offset, and the grammars know no bare carriage return.
        self.data = LONE_RETURN.sub(b"\n", data) if b"\r" in data else data
        self._offsets: dict[bytes, list[int]] = {}

    @classmethod
    def read(cls, tree: Tree, path: str) -> "Source":
        try:
            data = tree.read(path)
        except OSError as error:
            raise Unreadable(f"cannot be read: {error.strerror}") from None
        if len(data) > MAX_BYTES:
            raise Unreadable(f"larger than {MAX_BYTES // 1_000_000} MB")
        if data.startswith(LFS_POINTER):
            raise Unreadable("stored in Git LFS, and only its pointer is here")
        if data.count(0, 0, 2000) > min(len(data), 2000) // 8:
            raise Unreadable("not UTF-8 text")
        return cls(path, data)

    @cached_property
    def identifiers(self) -> bytes:
        """The text with a space in front and only identifiers left."""
        return b" " + self.data.translate(IDENTIFIERS) + b" "

    @cached_property
    def vocabulary(self) -> frozenset[bytes]:
        return frozenset(self.identifiers.split())

    def offsets(self, identifier: bytes, start: int = 0, end: int = MAX_BYTES) -> list[int]:
        if identifier not in self._offsets:
            self._offsets[identifier] = self._all_offsets(identifier)
        found = self._offsets[identifier]
        return found[bisect_left(found, start) : bisect_right(found, end - len(identifier))]

    def _all_offsets(self, identifier: bytes) -> list[int]:
        # The text is mostly spaces, which slow a search. Only a short word is too common without one.
        lead = len(identifier) < 4
        found, needle, text = [], b" " * lead + identifier, self.identifiers
        at = text.find(needle)
        while 0 <= at < len(text) - len(needle):
            if text[at + lead - 1] == text[at + len(needle)] == SPACE:
                found.append(at + lead - 1)
            at = text.find(needle, at + 1)
        return found

    @cached_property
    def line_starts(self) -> list[int]:
        starts = [0, *accumulate(map(len, BytesIO(self.data + b"\n")))]
        starts[0] = len(BOM) if self.data.startswith(BOM) else 0
        return starts

    def line(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset) or 1

    def text(self, start: int, end: int) -> str:
        return self.data[start:end].decode(errors="replace")

    @cached_property
    def is_ascii(self) -> bool:
        return self.data.isascii()

    def locate(self, start: int, end: int) -> Location:
        return Location(self.path, *self._position(start), *self._position(end), start, end)

    def _position(self, offset: int) -> tuple[int, int]:
        line = self.line(offset)
        start = self.line_starts[line - 1]
        return line, 1 + (offset - start if self.is_ascii else len(self.text(start, offset)))
