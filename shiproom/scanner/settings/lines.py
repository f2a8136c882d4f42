"""Formats with one setting on a line: properties, `.env`, INI, TOML, and `name value` as in redis.conf."""

import re

from shiproom.scanner.settings.entries import Entry, Word, blank

LINE = re.compile(
    r"""(?mx)^[ \t]*+(?:
        \[++[ \t]*+(?P<section>[^\]\n]*+)\]
      | (?:(?:export|set|env|SET)[ \t]++)?["']?(?P<key>[A-Za-z_$-][\w.\[\]/-]*+)["']?
        (?:[ \t]*+(?:=>|[:?+]?=|:)[ \t]*+|[ \t]++)
        (?P<value>\[[^\[\]]*+\]|\"{3}(?s:.{0,20000}?)\"{3}|(?>\\\n|[^\n])*+)
    )"""
)
COMMENT = re.compile(r"(?m)(?:^|(?<=\s))(?:#|//\s).*|^[ \t]*+[;!].*|/\*\s(?>[^*/]|\*(?!/)|/(?!\*))*+\*/")
# `protocols[0]` and `versions.1` are items of one list.
INDEX = re.compile(r"\[\d+\]$|\.\d+$")
ITEM = re.compile(r""""[^"\n]*"|'[^'\n]*'|[^\s,"']+""")


def line_entries(text: Word) -> list[Entry]:
    """One entry for each section."""
    text = Word(COMMENT.sub(blank, text.text), text.start)
    current: list[Entry] = []
    lists: dict[str, list[Word]] = {}
    sections = [Entry("", text.start, (), current)]
    for line in LINE.finditer(text.text):
        if line["key"]:
            value = text.part(*line.span("value")).stripped(" \t;,")
            key, words = INDEX.sub("", line["key"]), words_in(value)
            if key != line["key"] and key in lists:
                lists[key] += words
            else:
                lists[key] = words
                current.append(Entry(key, text.start + line.start("key"), words))
        else:
            current, lists = [], {}
            sections.append(Entry(line["section"].strip(), text.start + line.start("section"), (), current))
    return sections


def words_in(value: Word) -> list[Word]:
    if value.text.startswith("[") and value.text.endswith("]"):
        items = value.part(1, -1)
        return [items.part(*item.span()).unquoted() for item in ITEM.finditer(items.text)]
    value = value.part(3, -3) if value.text.startswith('"""') else value.unquoted()
    return [Word(value.text.replace("\\\n", "  "), value.start)] if value.text else []
