"""Where a file uses TLS or SSH. It depends on that file alone, and needs no parse."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from shiproom.scanner.algorithms import rule_file
from shiproom.scanner.source import Source

# Two facts about a Go file that bear on its module: it is a program, and it turns the hybrid on.
MAIN, OPTS_IN = "package main", "tlsmlkem=1"
GO_PACKAGE = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?package[ \t]+(\w+)")
NOT_BUILT = re.compile(rb"//(?:go:build| \+build) (?:ignore|tools)\b")
NOT_CODE = re.compile(rb"\s*(?://|/\*|\*|#|import type )")
MAX_INDENT = 200


class Site(NamedTuple):
    implementation: str
    line: int
    # False for a call that also runs in browsers.
    is_sure: bool = True


@cache
def implementations() -> dict[str, dict[str, Any]]:
    return {each["name"]: each for each in rule_file("runtimes")["implementations"]}


@cache
def _patterns(language: str) -> list[tuple[str, bool, re.Pattern[bytes]]]:
    return [
        (name, key == "code", re.compile(pattern.encode()))
        for name, rules in implementations().items()
        if rules["language"] == language
        for key in ("code", "anywhere")
        for pattern in rules.get(key, ())
    ]


def protocol_sites(source: Source, language: str) -> tuple[Site, ...]:
    """One for each implementation."""
    found: dict[str, Site] = {}
    # The line break lets a pattern that starts with one match the first line too.
    text = b"\n" + source.data.removeprefix(b"\xef\xbb\xbf")
    for name, is_sure, pattern in _patterns(language):
        for match in pattern.finditer(text) if name not in found else ():
            start = text.rfind(b"\n", max(0, match.end() - MAX_INDENT), match.end()) + 1
            if not (start and NOT_CODE.match(text, start)):
                found[name] = Site(name, text.count(b"\n", 0, match.end()), is_sure)
                break
    return (*found.values(), *(_go_program(source) if language == "go" else ()))


def _go_program(source: Source) -> Iterator[Site]:
    package = GO_PACKAGE.search(source.data)
    if package and package[1] == b"main" and not NOT_BUILT.search(source.data, 0, package.start()):
        yield Site(MAIN, source.line(package.start(1)))
        if (at := source.data.find(b"//go:debug " + OPTS_IN.encode(), 0, package.start())) >= 0:
            yield Site(OPTS_IN, source.line(at))
