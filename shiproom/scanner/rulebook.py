"""One language's rules, read from `rules/LANGUAGE.toml`. See docs/extending/scanner-rules.md."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from typing import Any, NamedTuple

from shiproom.scanner.algorithms import rule_file

BRACES = re.compile(r"\{([^{}]*)\}")
WORD = re.compile(rb"[\w$]+")


class Rule(NamedTuple):
    does: str = ""
    # The algorithm: fixed, or else named by arguments, or else by the API's own name.
    algorithm: str = ""
    named_by: tuple[str, ...] = ()
    refined_by: tuple[str, ...] = ()
    # When that argument is left out, and when it is given but cannot be resolved.
    default: str = ""
    fallback: str = ""
    key: str = ""
    bits: str = ""
    size: str = ""
    # For a key written as text: bytes for each character.
    scale: float = 1
    tls: str = ""
    # It carries an algorithm to other calls, and is no use in itself.
    quiet: bool = False


def expand(pattern: str) -> Iterator[str]:
    """`a.{b,c}` is `a.b` and `a.c`."""
    match = BRACES.search(pattern)
    if match is None:
        yield pattern
        return
    for choice in match[1].split(","):
        yield from expand(pattern[: match.start()] + choice + pattern[match.end() :])


def expanded(table: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for pattern, value in table.items() for name in expand(pattern)}


def _rule(fields: Mapping[str, Any]) -> Rule:
    lists = {name: tuple(fields[name].split()) for name in ("named_by", "refined_by") if name in fields}
    return Rule(**{**fields, **lists})


def _trigger(name: str) -> tuple[bytes, bytes]:
    """The name's last word, and the one before it where the code has to spell that too."""
    words = WORD.findall(name.encode())
    is_spelled = (
        len(words) > 1
        and "()" not in name
        and words[-2] != b"crypto"
        and "-" not in name.rpartition(".")[0].rpartition(".")[2]
    )
    return words[-1], words[-2 if is_spelled else -1]


class Rulebook:
    def __init__(self, data: Mapping[str, Any]) -> None:
        self.conventional: dict[str, str] = data.get("conventional", {})
        self.settings: dict[str, str] = expanded(data.get("settings", {}))
        self._behaviours: dict[str, str] = expanded(data["behaviours"])
        self._same: dict[str, str] = expanded(data.get("same", {}))
        self._aliases = tuple(self._same)
        self.rules: dict[str, Rule] = {}
        # By a word that a file must hold: identifiers worth a look, each if another is there too.
        self.triggers: dict[bytes, set[tuple[bytes, bytes]]] = {}
        for library in data["library"]:
            rules = expanded({pattern: _rule(fields) for pattern, fields in library["api"].items()})
            self.rules.update(rules)
            pairs = {_trigger(name) for name, rule in rules.items() if not rule.quiet and name[-1] != "*"}
            for word in library["words"].split():
                self.triggers.setdefault(word.encode(), set()).update(pairs)
        self.methods = {name.rpartition(".")[2] for name in self.rules if "()" in name or name[0] == "*"}
        self.transparent = {name.rpartition(".")[2] for name in self._behaviours}
        self._prefixes = tuple(sorted((name[:-1] for name in self.rules if name.endswith("*")), reverse=True))
        self.words = frozenset(self.triggers) | {
            word.encode() for word in rule_file("algorithms")["words"].split()
        }

    def canonical(self, name: str) -> str:
        name = name.removeprefix("node:")
        if not name.startswith(self._aliases):
            return name
        alias = next(
            (
                each
                for each in self._aliases
                if f"{name}.".startswith(each if each[-1] == "/" else f"{each}.")
            ),
            None,
        )
        return self._same[alias] + name.removeprefix(alias) if alias else name

    def behaviour(self, name: str) -> str:
        return self._behaviours.get(name) or self._behaviours.get(f"*.{name.rpartition('.')[2]}", "")

    def find(self, name: str) -> Rule | None:
        if name in self.rules:
            return self.rules[name]
        if "()" in name or not name.startswith(self._prefixes):
            return None
        prefix = next(each for each in self._prefixes if name.startswith(each))
        return self.rules[f"{prefix}*"]

    def method(self, name: str) -> Rule | None:
        """The rule for a method of this name, whatever it is called on."""
        return self.rules.get(f"*.{name.removesuffix('()')}")

    def names(self, name: str) -> bool:
        """Whether a rule spells this name out, or one under it."""
        return name in self._stems

    def mentions(self, name: str) -> bool:
        return name in self._stems or name.startswith(self._prefixes)

    def has_package(self, path: str) -> bool:
        return self.mentions(path) or self.mentions(f"{path}.")

    @cached_property
    def _stems(self) -> set[str]:
        return {name[: dot.start()] for name in self.rules for dot in re.finditer(r"\.|$", name)}


@cache
def rulebook(language: str) -> Rulebook:
    return Rulebook(rule_file(language))
