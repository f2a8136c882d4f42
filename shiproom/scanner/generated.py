"""Files that a build writes. Their uses follow the source that they were built from."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Set
from dataclasses import fields, replace

from shiproom.scanner.algorithms import POST_QUANTUM
from shiproom.scanner.model import KEPT, OPEN, Location, Use

HEADER = re.compile(
    rb"(?im)^\s*(#|//|/?\*).*"
    rb"(@generated|\bgenerated\b.*\bdo not (edit|modify)|\bauto-?generated (by|from|file))"
)
BUNDLED = re.compile(
    rb"__webpack_require__\(|\.code ?= ?.MODULE_NOT_FOUND.,|var __commonJS =|\n//# sourceMappingURL="
)
SCRIPT = re.compile(r"\.[cm]?js$")
OUTPUT = re.compile(r"(?:^|(?<=/))(?:(?:lib|dist|build|target|out|esm?|cjs)/)+")
SOURCE_SUFFIXES = (".js", ".jsx", ".mjs", ".ts", ".tsx", ".mts", ".cts")
HEAD_BYTES = 1000
# No person writes lines that are this long on average.
MINIFIED_LINE = 400


def is_generated(path: str, data: bytes, paths: Container[str]) -> bool:
    """`paths` are the other files of the tree."""
    if HEADER.search(data[:HEAD_BYTES]) or any(each in paths for each in possible_sources(path)):
        return True
    is_minified = len(data) > HEAD_BYTES + MINIFIED_LINE * data.count(b"\n")
    return SCRIPT.search(path) is not None and (is_minified or BUNDLED.search(data) is not None)


def possible_sources(path: str) -> list[str]:
    """`lib/a.js` may be built from `src/a.ts`, `a.js` from `a.ts`, and `build/lib/a.py` from `a.py`."""
    origins = [
        OUTPUT.sub("src/", path, 1),
        *([path.replace("build/lib/", "", 1)] if path.endswith(".py") else []),
    ]
    if SCRIPT.search(path):
        origins = [SCRIPT.sub(suffix, origins[0]) for suffix in SOURCE_SUFFIXES] + [SCRIPT.sub(".ts", path)]
    return [each for each in origins if each != path]


def split_off_copies(uses: list[Use], generated: Set[str]) -> tuple[list[Use], list[Use]]:
    """A use in a generated file is a copy if the source has one like it. Any other stands for itself."""
    sources = Sources(uses, generated)
    own: list[Use] = []
    copies: list[Use] = []
    for use in uses:
        is_copy = use.path in generated and use.status != "ok" and sources.of(use)
        (copies if is_copy else own).append(use)
    return own, copies


def following(copies: list[Use], settled: list[Use], generated: Set[str]) -> list[Use]:
    """Each copy, with the status and the finding of its source."""
    sources = Sources(settled, generated)
    return [
        replace(
            copy, status=use.status, sunset=use.sunset, note=use.note, finding=use.finding, via=place(use)
        )
        for copy in copies
        if (use := sources.of(copy))
    ]


class Sources:
    def __init__(self, uses: Iterable[Use], generated: Set[str]) -> None:
        self._alike: dict[tuple[str, ...], list[Use]] = defaultdict(list)
        self._post_quantum: dict[str, set[str]] = defaultdict(set)
        for use in uses if generated else ():
            if use.family in POST_QUANTUM:
                self._post_quantum[use.path].add(use.family)
            if use.path not in generated:
                self._alike[use.algorithm, use.api, use.side].append(use)

    def of(self, copy: Use) -> Use | None:
        """The gravest of the likeliest. A copy from before a migration does not share its result."""
        origins, has = possible_sources(copy.path), self._post_quantum[copy.path]
        alike = self._alike.get((copy.algorithm, copy.api, copy.side), ())
        current = (use for use in alike if use.status in OPEN or self._post_quantum[use.path] <= has)

        def distance(use: Use) -> tuple[bool, bool, int]:
            return use.path not in origins, use.scope != copy.scope, (*OPEN, *KEPT, "ok").index(use.status)

        return min(current, key=distance, default=None)


def place(use: Use) -> Location:
    return Location(*(getattr(use, each.name) for each in fields(Location)))
