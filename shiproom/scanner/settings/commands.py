"""The programs that a script runs, such as `openssl`, by `rules/commands.toml`."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from shiproom.scanner.algorithms import Algorithm, most_specific, rule_file, sized
from shiproom.scanner.rulebook import expanded
from shiproom.scanner.settings import values
from shiproom.scanner.settings.entries import Word
from shiproom.scanner.settings.found import Found
from shiproom.scanner.settings.templates import is_unknown

ACTION = re.compile(r"\{\{(?!-? */\*)[^{}\n]{0,400}")
TEMPLATE_CALL = re.compile(
    r"""(?P<pipe>\| *)?(?<![\w.$"'/-])(?P<name>\w+)(?:[ (]+["'](?P<argument>\w+)["'])?"""
)
MAX_ARGUMENTS = 200
# With one of these, any program is OpenSSL under another name, or does as it does.
OPENSSL_ONLY = ("genrsa", "genpkey", "ecparam")


@cache
def command_rules() -> dict[str, dict[str, Any]]:
    return expanded(rule_file("commands")["command"])


@cache
def programs() -> frozenset[str]:
    return frozenset(name.split()[0] for name in command_rules())


def program_of(word: Word) -> str:
    """`/usr/bin/openssl`, `$OPENSSL` and `${OPENSSL_BIN}` are all `openssl`."""
    name = word.text.rpartition("/")[2].strip("${}\"'").lower().removesuffix(".exe")
    return re.sub(r"_(bin|cmd|path)$", "", name).replace("_", "-")


def runs_nothing(words: Sequence[Word]) -> bool:
    first = [word.text for word in words[:3] if word.text != "sudo"]
    return (
        first[:2] == ["command", "-v"] or first[0] in rule_file("commands")["programs"]["not_running"].split()
    )


def read_command(words: Sequence[Word], language: str, found: Found) -> bool:
    """Whether a rule knew it. The program may stand behind another, as in `docker run IMAGE keytool`."""
    for at, word in enumerate(words):
        rest, program = words[at + 1 : at + MAX_ARGUMENTS], program_of(word)
        if at == 0 and rest and rest[0].text in OPENSSL_ONLY:
            program = "openssl"
        if program not in programs():
            continue
        modes = [each.text for each in (rest if program == "keytool" else rest[:1])]
        for name in (*(f"{program} {mode}" for mode in modes), program):
            if name in command_rules():
                Command(name, word, rest, language, found).read()
                return True
    return False


class Command:
    def __init__(self, name: str, program: Word, rest: Sequence[Word], language: str, found: Found) -> None:
        self.rule, self.name, self.rest = command_rules()[name], name, rest
        self.program, self.language, self.found = program, language, found
        self.given, self.end = {word.text for word in rest}, max(word.end for word in (program, *rest))

    def read(self) -> None:
        self.found.understood.add(self.found.source.line(self.program.start))
        self._read_key()
        for word in self.rest:
            if meaning := self.rule.get("means", {}).get(word.text):
                self._add(word, values.READERS[meaning[0]](meaning[1]) or [])
            elif self.rule.get("flags") and (
                word.text.startswith("-") or self.name.endswith(f" {word.text}")
            ):
                named = values.algorithms(word.text.lstrip("-")) or []
                self._add(word, [each for each in named if each.purpose in ("hash", "encryption")])
        for option, reader in self.rule.get("settings", {}).items():
            for word in self._values(option):
                self._add(word, values.READERS[reader](word.text) or [])

    def _read_key(self) -> None:
        named = [(word, self._named(word)) for word in self._values(self.rule.get("named_by", ""))]
        named = [(word, algorithms) for word, algorithms in named if algorithms]
        has_default = (
            "default" in self.rule
            and not any(self._values(self.rule.get("named_by", "").partition(" ")[0]))
            and not self._has(self.rule.get("unless", ""))
            and ("needs" not in self.rule or self._has(self.rule["needs"]))
        )
        if fixed := self.rule.get("algorithm") or (has_default and self.rule["default"]):
            # Before OpenSSH 9.5, the default was RSA, and only that has a length.
            fixed = "RSA" if fixed == "Ed25519" and self._bits() >= 1024 else fixed
            named.insert(0, (self.program, values.algorithms(fixed) or []))
        kept = most_specific([each for _, algorithms in named for each in algorithms])
        for word, algorithms in named:
            self._add(word, [self._settled(each) for each in algorithms if each in kept])

    def _named(self, word: Word) -> list[Algorithm]:
        """Of `rsa:$BITS` and `ec:params.pem`, the first half is enough."""
        head, _, tail = word.text.strip().partition(":")
        if head.endswith(("_curve", "group")):
            head, tail = tail, ""
        elif "_" in head and tail:
            return []
        named = values.algorithms(f"{head}:{tail}" if tail.isdigit() else head)
        if not named and is_unknown(word):
            self.found.gaps.append((word.start, f"gives `{self.name}` an algorithm that is set elsewhere"))
        return named or []

    def _settled(self, algorithm: Algorithm) -> Algorithm:
        if algorithm.purpose == "key":
            algorithm = algorithm._replace(purpose=self.rule.get("purpose", "key"))
        if self.name == "openssl rsautl":
            return algorithm._replace(purpose="signature" if self._has("-sign -verify") else "encryption")
        return sized(algorithm, self._bits()) if algorithm.name == algorithm.family else algorithm

    def _bits(self) -> int:
        option = self.rule.get("bits", "")
        words = self.rest if option == "number" else self._values(option)
        numbers = (re.fullmatch(r"(?:\w+_bits:)?(\d{3,5}) *", word.text) for word in words)
        return next((int(number[1]) for number in numbers if number), 0)

    def _values(self, options: str) -> Iterator[Word]:
        wanted = options.split()
        for at, word in enumerate(self.rest):
            # As with getopt: `-qt rsa` and `-trsa`.
            is_short = self.rule.get("short_options") and word.text.startswith("-")
            if word.text in wanted or (is_short and f"-{word.text[2:]}" in wanted):
                yield from self.rest[at + 1 : at + 2]
            elif is_short and word.text[:2] in wanted:
                yield word.part(2)

    def _has(self, options: str) -> bool:
        return not self.given.isdisjoint(options.split())

    def _add(self, word: Word, algorithms: list[Algorithm]) -> None:
        operation = "verify" if self._has(self.rule.get("reads", "")) else self.rule.get("does", "")
        name = Word(self.name, self.program.start)
        for algorithm in algorithms:
            self.found.add(
                self.language,
                name,
                word,
                [algorithm],
                shown=algorithm.name,
                operation=operation,
                shown_at=word.start,
                end=self.end,
            )


@cache
def template_rules() -> dict[str, dict[str, Any]]:
    return expanded(rule_file("commands")["template"])


def template_functions(text: Word, found: Found) -> None:
    """Keys and digests that a Helm chart or a Jinja template makes as it is rendered."""
    for action in ACTION.finditer(text.text):
        for call in TEMPLATE_CALL.finditer(text.text, *action.span()):
            rule = template_rules().get(call["name"])
            if not rule or (rule.get("filter") and (not call["pipe"] or is_in_comment(text, call.start()))):
                continue
            named = values.algorithms(rule.get("algorithm") or call["argument"] or "") or []
            algorithms = [
                each._replace(purpose=rule.get("purpose", "key")) if each.purpose == "key" else each
                for each in named
            ]
            name, shown = text.part(*call.span("name")), " ".join(each.name for each in named)
            found.add("jinja" if rule.get("filter") else "helm", name, name, algorithms, shown=shown)


def is_in_comment(text: Word, at: int) -> bool:
    return text.text[max(at - 500, 0) : at].rpartition("\n")[2].lstrip().startswith("#")
