"""The files of a package that changed since an earlier scan, and whether a search would now find one."""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cache

from shiproom.scanner.source import WORDS, Source
from shiproom.scanner.syntax.base import Syntax


class ChangedFiles:
    def __init__(
        self,
        changed: Collection[str],
        present: Collection[str],
        syntax: Syntax,
        read: Callable[[str], Source],
    ) -> None:
        self._changed, self._read = changed, read
        self._present = [path for path in changed if path in present]
        self._declared = cache(lambda path: syntax.declared_words(read(path).data))
        self._words = cache(lambda path: b" %b " % read(path).data.translate(WORDS))
        self._mentioning = cache(self._find_title)
        self._by_folder = defaultdict(list)
        for path in self._present:
            self._by_folder[f"{path.rpartition('/')[0]}/"].append(path)

    def mentions(self, title: str, earlier: list[str]) -> list[str]:
        """The package's files that hold this title now."""
        return sorted([*(path for path in earlier if path not in self._changed), *self._mentioning(title)])

    def any_matches(self, search: str, scope: str, word: bytes) -> bool:
        """`scope` is a folder and a slash, or a title that a file must hold."""
        paths = self._by_folder[scope] if scope.endswith("/") else self._mentioning(scope)
        holders: dict[str, Callable[[str], Collection[bytes] | bytes]] = {
            "identifier": lambda path: self._read(path).vocabulary,
            "declaration": self._declared,
            "text": lambda path: self._read(path).data,
        }
        return any(word in holders[search](path) for path in paths)

    def _find_title(self, title: str) -> list[str]:
        needle = f" {title} ".encode()
        return [path for path in self._present if needle in self._words(path)]
