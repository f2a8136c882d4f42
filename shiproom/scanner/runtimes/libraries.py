"""The cryptographic libraries that manifests and lock files name, with their versions."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from shiproom.scanner.algorithms import rule_file
from shiproom.scanner.model import Library
from shiproom.scanner.runtime_pins import MAX_PINS, line_at, text_of

EXACT = re.compile(r"v?\d[\w.+-]*(?<!\.x)(?<!\+)")
PROPERTY = re.compile(r"\$\{?([\w.-]+)\}?")
XML_COMMENT = re.compile(r"(?s)<!--.*?(?:-->|\Z)")
COMMENT_LINE = re.compile(r"(?m)^[ \t]*(?:#|//).*")


class Dependency(NamedTuple):
    library: Library
    is_locked: bool
    # Where its version is written, in characters of the decoded file.
    span: tuple[int, int]


@cache
def _formats() -> list[tuple[re.Pattern[str], dict[str, Any]]]:
    return [(re.compile(each["file"]), each) for each in rule_file("runtimes")["dependency_files"]]


@cache
def _known(package_type: str) -> tuple[frozenset[str], tuple[str, ...]]:
    names = rule_file("runtimes")["libraries"][package_type].split()
    return frozenset(names), tuple(name[:-1] for name in names if name.endswith("*"))


def read_dependencies(path: str, data: bytes) -> Iterator[Dependency]:
    for file, rules in _formats():
        if file.fullmatch(path.rpartition("/")[2]):
            yield from _dependencies(path, data, rules)


def _dependencies(path: str, data: bytes, rules: dict[str, Any]) -> Iterator[Dependency]:
    content = text_of(data)
    names, prefixes = _known(rules["type"])
    if not rules.get("lock"):
        comment = XML_COMMENT if path.endswith(".xml") else COMMENT_LINE
        content = comment.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), content)
    seen: set[tuple[str, str]] = set()
    for match in re.finditer(rules["pattern"], content, re.MULTILINE):
        name = f"{match['group']}:{match['name']}" if rules["type"] == "maven" else match["name"]
        plain = name.lower().replace("_", "-")
        if plain not in names and not plain.startswith(prefixes):
            continue
        written = _resolved(match, content)
        version = written["version"].strip()[:60]
        if (name, version) not in seen and len(seen) < MAX_PINS:
            seen.add((name, version))
            is_exact = bool(EXACT.fullmatch(version))
            name = plain if rules["type"] == "pypi" else name
            library = Library(
                rules["type"], name, version, is_exact, path, line_at(data, content, written.start("version"))
            )
            yield Dependency(library, bool(rules.get("lock")), written.span("version"))


def _resolved(match: re.Match[str], content: str) -> re.Match[str]:
    """`${bc.version}` stands for a property of the same file."""
    if not (used := PROPERTY.fullmatch(match["version"])):
        return match
    setting = rf"""(?:<{re.escape(used[1])}>|\b{re.escape(used[1])} *= *["'])(?P<version>[^<"'$]+)"""
    return re.search(setting, content) or match
