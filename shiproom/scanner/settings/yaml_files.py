"""YAML and JSON. The parser's events are read one by one, so aliases and deep nesting cost nothing extra."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from shiproom.scanner.settings.entries import MAX_DEPTH, Entry, Malformed, Word, blank
from shiproom.scanner.settings.formats import format_of

LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")
JSON_COMMENT = re.compile(r"(?m)^[ \t]*//.*")
# CloudFormation's short forms, whose text names a value and is not one.
REFERENCES = ("!Ref", "!GetAtt", "!ImportValue", "!FindInMap", "!vault", "!secret")


def json_entries(text: Word) -> list[Entry]:
    return yaml_entries(Word(JSON_COMMENT.sub(blank, text.text).replace("\t", " "), text.start))


def yaml_entries(text: Word) -> list[Entry]:
    """One entry for each document."""
    try:
        return list(YamlReader(text).documents())
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise Malformed("a syntax error", text.start + (mark.index if mark else 0)) from None


class YamlReader:
    def __init__(self, text: Word) -> None:
        self.text = text
        self.events: Iterator[Any] = yaml.parse(text.text, LOADER)
        self.anchors: dict[str, Entry] = {}

    def documents(self) -> Iterator[Entry]:
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                yield self._node(event, 0)

    def _node(self, event: Any, depth: int, is_file: bool = False) -> Entry:
        start = self.text.start + event.start_mark.index
        if depth > MAX_DEPTH:
            raise Malformed(f"more than {MAX_DEPTH} levels of nesting", start)
        if isinstance(event, yaml.AliasEvent):
            # What lies under an anchor is judged there. Only a short value is judged again, under this key.
            words = self.anchors.get(event.anchor or "", Entry("", start)).words
            is_short = len(words) < 100 and all(len(word.text) < 2000 for word in words)
            return Entry("", start, words if is_short else ())
        if isinstance(event, yaml.ScalarEvent):
            node = Entry("", start, [self._scalar(event, is_file)] if event.value else ())
        elif isinstance(event, yaml.SequenceStartEvent):
            node = self._sequence(start, depth)
        else:
            node = self._mapping(start, depth)
        if event.tag in REFERENCES:
            node = Entry("", start, [Word("$", start)])
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def _scalar(self, event: Any, is_file: bool) -> Word:
        word = self.text.part(event.start_mark.index, event.end_mark.index)
        if (event.anchor or event.tag) and (properties := PROPERTIES.match(word.text)):
            word = word.part(properties.end())
        if event.style not in ("|", ">"):
            return word.unquoted().stripped()
        body = word.part(word.text.find("\n") + 1)
        # A folded file keeps its line ends, by blank lines and indentation.
        if event.style == ">" and not (is_file and "\n" in event.value.strip()):
            return Word(body.text.replace("\n", " "), body.start).stripped()
        return body if "\n" in body.text.strip() else body.stripped()

    def _sequence(self, start: int, depth: int) -> Entry:
        words: list[Word] = []
        children = []
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            item = self._node(event, depth + 1)
            if isinstance(event, yaml.CollectionStartEvent):
                children.append(item)
            else:
                words += item.words[:1]
        return Entry("", start, words, children)

    def _mapping(self, start: int, depth: int) -> Entry:
        children = []
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            key = self._node(event, depth + 1)
            name = key.words[0] if key.words else Word("", key.start)
            upcoming = next(self.events)
            is_file = getattr(upcoming, "style", "") == ">" and bool(format_of(name.text))
            value = self._node(upcoming, depth + 1, is_file)
            children.append(Entry(name.text, max(name.start, key.start), value.words, value.children))
        return Entry("", start, (), children)
