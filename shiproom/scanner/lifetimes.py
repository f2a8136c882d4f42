"""How long data lives, in the words of an engineer or of the repository."""

import html
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import Any

from shiproom.guard import Secrets
from shiproom.scanner.inputs import Inputs
from shiproom.scanner.model import Lifetime
from shiproom.scanner.mosca import DAYS_A_YEAR
from shiproom.scanner.source import Unreadable

FOREVER_YEARS = 100.0
UNITS = {"decade": 10, "year": 1, "yr": 1, "month": 1 / 12, "week": 7 / DAYS_A_YEAR, "day": 1 / DAYS_A_YEAR}
UNITS |= {"hour": UNITS["day"] / 24, "minute": UNITS["day"] / 1440}
SMALL = (
    "one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
)
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBERS = {word: count for count, word in enumerate(SMALL.split(), 1)} | {"a": 1, "an": 1}
NUMBERS |= {word: 10 * count for count, word in enumerate(TENS.split(), 2)}
AMOUNT = rf"\d{{1,5}}(?:[.,]\d{{1,2}})?|(?:(?:{TENS.replace(' ', '|')})[ -])?(?:{'|'.join(NUMBERS)})"
DURATION = re.compile(
    rf"(?<![\w.,])(?P<amount>{AMOUNT})\+?[ -]?(?:more )?(?P<unit>{'|'.join(UNITS)})s?\b(?! (?:ago|old))"
    r"|\b(?P<forever>forever|indefinitely|permanently)\b"
    r"|\b(?:until|through) (?:the end of )?(?P<year>2[01]\d\d)(?P<day>-\d\d-\d\d)?\b"
)
RETENTION = re.compile(
    r"\b(keeps?|kept|retain\w*|retention|confidential\w*|life ?times?|archiv\w+|stored?|lives?|held"
    r"|(stays?|remains?|be) (secret|private|readable|valid|verifiable|protected)|(secret|valid|sensitive) for"
    r"|(deleted|purged|erased|expires?) after)\b"
)
# What a program holds while it runs is no record.
RUNNING = re.compile(
    r"\b(objects?|instances?|references?|threads?|goroutines?|sockets?|connections?|loops?|locks?|process(es)?"
    r"|timers?|listeners?|callbacks?|closures?|handles?|singletons?|memory|gc|garbage|alive|open|running|waiting"
    r"|\w+ing (?=forever|indefinitely))\b"
)
AT_REST = re.compile(r"\b(retention|confidential\w*|archiv\w+|secret|buckets?|s3|disk|database)\b")
ENTITY = re.compile(r"&(nbsp|thinsp|ensp|emsp|#160|#xa0|#8239|#8209);", re.IGNORECASE)
# A byte that is not UTF-8 is most often Latin-1's non-breaking space.
TYPOGRAPHY = str.maketrans("\u2010\u2013\ufffd\u200b", "--  ", "\u00ad\u2060\ufeff")
DENIAL = re.compile(r"(\bnot|n't|n’t|\bnever|\bno longer)\b(?! more| longer| less)[^,;]*$")
OTHER_TIME = re.compile(r"\b(every|each|in|within|once|twice|per|takes?|last|past) (about |the next )?$")
BARE_ANSWER = re.compile(r"((about|around|roughly|at least|up to|for|only|just|it's|it is|say) )*[.!]?")
# A heading, a table's row, or a sentence that may run over several lines.
SENTENCE = re.compile(r"(?m)^[#|].*|(?:[^.!?\n]|[.!?](?!\s|$)|\n(?![ \t\r]*(?:\n|[|*#-]|\d+\.)))+\??")
LENGTH_OF_TIME = re.compile(rf"[\s-](?:{'|'.join(UNITS)}|forever|indefinitely|permanently|until 2|through 2)")
COMMENT = re.compile(
    r'(?:^|\s)(?:#|//)(.*(?:\n[ \t]*(?:#|//).*)*)|"""((?s:.{0,4000}?))"""|/\*((?s:.{0,4000}?))\*/'
)
WHOLE = re.compile(r"(?s).+")
VAGUE_NAMES = frozenset(
    [
        "init",
        "index",
        "main",
        "util",
        "utils",
        "crypto",
        "common",
        "helper",
        "helpers",
        "core",
        "lib",
        "src",
        "app",
        "key",
        "config",
        "server",
    ]
)


def read_lifetime(sentence: str, today: date) -> float | None:
    """The longest lifetime that the text states, in years. A bare "10 years" is taken as an answer."""
    words = " ".join(plain_spelling(sentence).lower().split())[:4000]
    bare = DURATION.search(words)
    if bare and not bare["year"] and BARE_ANSWER.fullmatch(words[: bare.start()] + words[bare.end() :]):
        return _years(bare, today)
    return max((years for part in SENTENCE.findall(words) for years in _stated(part, today)), default=None)


def _stated(sentence: str, today: date) -> Iterator[float]:
    if sentence.endswith("?") or not RETENTION.search(sentence):
        return
    is_transient = RUNNING.search(sentence) and not AT_REST.search(sentence)
    for match in DURATION.finditer(sentence):
        before = sentence[max(0, match.start() - 80) : match.start()]
        is_sunset = match["year"] and re.search(r"\bkeep\w* \w+ing\b|\bsupport|\bshiproom:", sentence)
        is_figure_of_speech = match["forever"] and is_transient
        if not (DENIAL.search(before) or OTHER_TIME.search(before) or is_sunset or is_figure_of_speech):
            yield _years(match, today)


def _years(match: re.Match[str], today: date) -> float:
    if match["forever"]:
        return FOREVER_YEARS
    if match["year"]:
        month = int(match["day"][1:3]) if match["day"] else 12
        return max(0.0, round(int(match["year"]) - today.year + (month - today.month) / 12, 1))
    amount = match["amount"].replace(",", ".")
    count = float(amount) if amount[0].isdigit() else sum(NUMBERS[word] for word in re.split("[ -]", amount))
    return round(float(count * UNITS[match["unit"]]), 6)


# Gives the cached JSON value of this name, or else computes it.
Remember = Callable[[str, Callable[[], Any]], Any]


class Lifetimes:
    """What a file's own comments say, or else a document's sentence that names the file."""

    def __init__(self, inputs: Inputs, documents: Sequence[str], remember: Remember) -> None:
        self.inputs, self.documents, self.remember = inputs, documents, remember
        self._known: dict[str, Lifetime | None] = {}

    def of(self, path: str) -> Lifetime | None:
        if path not in self._known:
            file = PurePosixPath(path)
            subject = file.parent.name if singular(file.stem.strip("_")) in VAGUE_NAMES else file.stem
            by_name = [each for each in self._by_word.get(file.name.lower(), ()) if names(each.quote, path)]
            by_subject = (
                self._by_word.get(singular(subject.lower()), []) if subject not in VAGUE_NAMES else []
            )
            candidates = by_name or self._in_comments(path) or by_subject
            self._known[path] = max(candidates, key=lambda each: each.years, default=None)
        return self._known[path]

    def _in_comments(self, path: str) -> list[Lifetime]:
        stated = self.remember(f"lifetimes in comments of {path}", partial(self._read_comments, path))
        return [Lifetime(**each) for each in stated]

    def _read_comments(self, path: str) -> list[dict[str, Any]]:
        text, found = self._text(path, COMMENT), []
        for comment in COMMENT.finditer(text):
            body = comment.lastindex or 0
            if RETENTION.search(comment[body].lower()):
                words = re.sub(r"(?m)^[ \t]*(#|//|\*)", "", comment[body])
                lines_before = text.count("\n", 0, comment.start(body))
                found += [vars(lifetime) for lifetime, _ in self._statements(path, words, lines_before)]
        return found

    @cached_property
    def _by_word(self) -> dict[str, list[Lifetime]]:
        found = defaultdict(list)
        for path in sorted(self.documents):
            if re.search(r"(?i)change|history|news|licen[cs]e|release", path):
                continue
            for stated, heading in self.remember(f"lifetimes in {path}", partial(self._read_document, path)):
                lifetime = Lifetime(**stated)
                words = re.findall(r"[\w-]+(?:\.\w+)*", f"{heading} {lifetime.quote}".lower())
                for word in {word if "." in word else singular(word) for word in words}:
                    found[word].append(lifetime)
        return found

    def _read_document(self, path: str) -> list[list[Any]]:
        return [[vars(each), heading] for each, heading in self._statements(path, self._text(path, WHOLE), 0)]

    def _statements(self, path: str, text: str, lines_before: int) -> Iterator[tuple[Lifetime, str]]:
        """Each with the heading above it. A table's header speaks for its rows."""
        heading, header, line, position = "", "", lines_before + 1, 0
        for match in SENTENCE.finditer(text):
            quote = " ".join(match[0].split())
            heading = quote if quote.startswith("#") else heading
            header = (header or quote) if quote.startswith("|") else ""
            years = max(_stated(f"{header} {quote}".lower(), self.inputs.options.today), default=None)
            if years is not None:
                start = match.end() - len(match[0].lstrip())
                line, position = line + text.count("\n", position, start), start
                yield Lifetime(years, f"{path}:{line}", quote[:300]), heading

    def _text(self, path: str, parts: re.Pattern[str]) -> str:
        """Masked, which is slow. So it is empty unless one of these parts may state a lifetime."""
        try:
            data = self.inputs.source(path).data
        except Unreadable:
            return ""
        text = plain_spelling(data.decode("utf-8-sig", errors="replace"))
        lower = text.lower()
        if not LENGTH_OF_TIME.search(lower):
            return ""
        timed = (each[0] for each in parts.finditer(lower) if LENGTH_OF_TIME.search(each[0]))
        return Secrets.found_in(text).mask(text) if any(map(RETENTION.search, timed)) else ""


def plain_spelling(text: str) -> str:
    """With the spaces, hyphens and digits that an editor or a paste leaves made ordinary. Lines stay."""
    text = ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(TYPOGRAPHY)


def singular(word: str) -> str:
    return word.removesuffix("s")


def names(quote: str, path: str) -> bool:
    """Whether the file that the quote names is this one, and not one of the same name elsewhere."""
    written = re.findall(rf"(?i)[\w./-]*{re.escape(PurePosixPath(path).name)}", quote)
    return not written or any(f"/{path}".endswith(f"/{each.lstrip('./')}") for each in written)
