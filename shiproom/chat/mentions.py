"""Whom a post addresses, and which of its words are meant for each."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

from shiproom.chat.phrases import PHRASES, PLEASE, pattern, plain

# Only code and quotes matter here.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).disable(["emphasis", "image", "link", "reference"])
# A link is taken whole, so that the name in https://host/@scout is no word of its own.
_WORD = re.compile(r"(?:https?://|www\.)\S+|[\w:.@-]+")
_TAG = "\ue000"
_QUOTED_LINE = re.compile(r"[\s\d.)*+-]*>")

_VERBS = "|".join(sorted({phrase.form.split()[0] for phrase in PHRASES}))
_COMMAND_FOLLOWS = pattern(rf"[\s,:]*+(?:{PLEASE} )?(?:{_VERBS})\b")
_SHORT_COMMAND = pattern(rf"[\s,:]*+(?:{PLEASE} )?(?:{_VERBS})(?: \S++){{0,5}}\s*")
_WANTS_A_NAME = pattern(r"[\s,:]*+(?:\w++ )?(?:reassign|delegate)\b[^\n]{0,40}\bto ")
_SPEAKS_OF = pattern(r"\b(?:to|from|by|with|for|of|about|ask|tell|that|if|when|not|don't) \Z")
_JOINER = pattern(r"(?>[\s,&/+*_]|and\b)*+")
_GREETING = pattern(rf"(?>[\s,.!:(*_-]|(?:hi|hey|hello|ok|okay|so|now|cc|{PLEASE})\b)*+")
_AFTER_NAME = re.compile(r"[*_)]*[ \t]*(?:[,:;]|[.!–—-]+(?!\S))?[ \t]*(?:\s*\n)?")
_BEFORE_NEXT = pattern(r"(?:[,;]|[,;]?\s(?:and then|and|then))\Z")


@dataclass(frozen=True, slots=True)
class Mention:
    name: str
    start: int
    end: int


@dataclass(slots=True)
class _Part:
    """A stretch of the post, and the names that it is meant for."""

    start: int
    names: list[str] = field(default_factory=list)
    text: str = ""


def mentions(text: str, names: Iterable[str]) -> list[Mention]:
    """Each mention of one of the names, by Mattermost's word rules, outside code and quotes."""
    candidates = list(_candidates(text, {name.lower(): name for name in names}))
    return [candidates[index] for index in _in_prose(text, candidates)] if candidates else []


def address(text: str, names: Iterable[str]) -> dict[str, str]:
    """The text meant for each name that the post mentions, in order of first mention."""
    meant: dict[str, list[str]] = {}
    for part in _parts(text, mentions(text, names)):
        for name in dict.fromkeys(part.names):
            meant.setdefault(name, []).append(part.text)
    return {name: "\n".join(filter(None, texts)) for name, texts in meant.items()}


def _candidates(text: str, names: dict[str, str]) -> Iterator[Mention]:
    # A full-width colon or stop ends a word, as it does on the server; only the @ is widened.
    for word in _WORD.finditer(text.replace("＠", "@")):
        before, at, after = word[0].partition("@")
        if not at or "/" in before or (before.strip(":.-_") and before[-1] not in ":.-"):
            continue
        shortest = len(after.rstrip(":.-_"))
        for name in sorted(names, key=len, reverse=True):
            if len(name) >= shortest and after.isascii() and after.lower().startswith(name):
                start = word.start() + len(before)
                yield Mention(names[name], start, start + 1 + len(name))
                break


def _in_prose(text: str, candidates: list[Mention]) -> Iterator[int]:
    """The parser gives no offsets, so each candidate carries its number through it."""
    clean = text.replace(_TAG, "?")
    cuts = [0, *(mention.start + 1 for mention in candidates), len(text)]
    tagged = clean[: cuts[1]] + "".join(
        f"{_TAG}{index}{_TAG}{clean[cuts[index + 1] : cuts[index + 2]]}" for index in range(len(candidates))
    )
    quotes = 0
    for block in _MARKDOWN.parse(tagged):
        quotes += block.nesting if block.tag == "blockquote" else 0
        prose = " ".join(token.content for token in block.children or () if token.type == "text")
        for index in map(int, re.findall(f"@{_TAG}([0-9]+){_TAG}", prose.replace("＠", "@"))):
            # Markdown folds the line under a quote into it, but its writer has stopped quoting.
            if index < len(candidates) and not (quotes and _on_quoted_line(text, candidates[index])):
                yield index


def _on_quoted_line(text: str, mention: Mention) -> bool:
    return bool(_QUOTED_LINE.match(text, text.rfind("\n", 0, mention.start) + 1, mention.start))


def _parts(text: str, found: list[Mention]) -> list[_Part]:
    simple = plain(text)
    parts = [_Part(0)]
    end = len(text)
    for mention in found:
        part = parts[-1]
        span = (simple, part.start, mention.start)
        after = _AFTER_NAME.match(simple, mention.end)
        rest = after.end() if after else mention.end
        if part.names and _WANTS_A_NAME.fullmatch(*span):
            continue
        if (_JOINER if part.names else _GREETING).fullmatch(*span) and simple[mention.end :][:1] != "'":
            part.start = rest
        elif part.names and _turns_to(simple, part, mention):
            said = text[part.start : mention.start].rstrip()
            joiner = _BEFORE_NEXT.search(plain(said), max(len(said) - 12, 0))
            part.text = said[: joiner.start()] if joiner else said
            parts.append(_Part(rest))
        elif rest >= len(text.rstrip()) and not _speaks_of(simple, mention):
            end = mention.start
        parts[-1].names.append(mention.name)
    parts[-1].text = text[parts[-1].start : end].rstrip()
    return parts


def _speaks_of(text: str, mention: Mention) -> bool:
    before = text[max(mention.start - 12, 0) : mention.start]
    return bool(_SPEAKS_OF.search(before)) or text.startswith("'", mention.end)


def _turns_to(text: str, part: _Part, mention: Mention) -> bool:
    """Whether the writer turns to another agent here, rather than naming it in passing."""
    if _speaks_of(text, mention) or not text[mention.end :].strip(" \n.!?"):
        return False
    return bool(
        text[max(mention.start - 12, 0) : mention.start].rstrip(" \t*_-").endswith(tuple("\n.;!?,"))
        or _COMMAND_FOLLOWS.match(text, mention.end)
        or _SHORT_COMMAND.fullmatch(text, part.start, mention.start)
    )
