"""Which of a file's identifiers are worth a look. A file with none is never parsed."""

import re
from collections.abc import Iterable
from functools import lru_cache

from shiproom.scanner.algorithms import identify, rule_file
from shiproom.scanner.rulebook import Rulebook
from shiproom.scanner.source import Source

HINTS = [each.replace("^", " ").encode() for each in rule_file("algorithms")["hints"].split()]
CONSTANTS: dict[str, str] = rule_file("algorithms")["constants"]
# These name no algorithm alone, but start a name that is written with hyphens.
OPENERS = ("diffie", "kem")
NIST_CURVE = re.compile(rb"P-(256|384|521)")
MAX_WORD = 60


def words_to_look_at(source: Source, keywords: Iterable[bytes], rules: Rulebook) -> list[str]:
    present = source.vocabulary
    pairs = (pair for keyword in keywords for pair in rules.triggers.get(keyword, ()))
    wanted = {word for word, companion in pairs if word in present and companion in present}
    wanted.update(present.intersection(name.encode() for name in rules.settings))
    wanted.update(filter(names_algorithm, with_fragments(present)))
    if b"P" in present and NIST_CURVE.search(source.data):
        wanted.add(b"P")
    return sorted(word.decode() for word in wanted)


def with_fragments(words: frozenset[bytes]) -> set[bytes]:
    """Plain searches through all the words at once cost far less than a pattern for each word."""
    joined = b" %b " % b" ".join(words)
    lower, found = joined.lower(), set()
    for fragment in HINTS:
        at = lower.find(fragment)
        while at >= 0:
            end = lower.find(b" ", at + 1)
            found.add(joined[lower.rfind(b" ", 0, end) + 1 : end])
            at = lower.find(fragment, end)
    return found


@lru_cache(maxsize=100_000)
def names_algorithm(word: bytes) -> bool:
    name = word.decode()
    if len(name) > MAX_WORD or (name[0].isdigit() and not name.lower().startswith("3d")):
        return name.lower().rstrip("l") in CONSTANTS
    return name.lower() in OPENERS or bool(identify(name))
