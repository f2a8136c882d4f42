"""YAML as a tree that remembers its lines.

Scalars stay text until a field says what they are, so a user called `no` and a model called `1.10` survive.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from shiproom.templates.problems import NO_LINE, Problems, quote

MAX_CHARACTERS = 1_000_000
MAX_VALUES = 20_000
MAX_DEPTH = 30
# A long text counts as many values, so that aliases cannot multiply it for free.
CHARACTERS_PER_VALUE = 100

NULLS = ("", "~", "null", "Null", "NULL")
MERGE_KEY = "<<"
PLAIN_TAGS = re.compile(r"!|tag:yaml\.org,2002:(str|int|float|bool|map|seq)")
# The parser's own words rarely name the cause. These look at the line where it stopped.
HINTS = (
    (r"^```", "Remove the ``` lines around the template."),
    (r"^ *[^\S ]", "Indent with ordinary spaces, not tabs or no-break spaces."),
    (r"(:|^\s*-)\s+[@`%*{]", "Put the whole value in quotes."),
    (r": .*: ", "Put a value that holds `: ` in quotes."),
    (r"", "Check the indentation, colons and quotes here and on the line above."),
)
# A pasted no-break space or full-width colon hides a key, and the parser stumbles only on a later line.
HIDDEN_KEY = re.compile(r" *\w+(:\xa0|：)")
HIDDEN_KEY_LINES = 3


@dataclass(frozen=True)
class Node:
    """`line` is that of the node's key, if it has one. `size` counts values, with aliases written out."""

    line: int
    value: "str | list[Node] | dict[str, Node] | None"
    size: int = 1

    def texts(self) -> Iterator[str]:
        """Every key and scalar at or below this node."""
        pending = [self]
        while pending:
            value = pending.pop().value
            if isinstance(value, str):
                yield value
            elif isinstance(value, list):
                pending.extend(value)
            elif isinstance(value, dict):
                yield from value
                pending.extend(value.values())


def parse(text: str, problems: Problems) -> Node:
    if len(text) > MAX_CHARACTERS:
        problems.fatal(NO_LINE, f"The file is longer than {MAX_CHARACTERS:,} characters.")
    if found := yaml.reader.Reader.NON_PRINTABLE.search(text):
        line = text.count("\n", 0, found.start()) + 1
        problems.fatal(line, f"Remove the control character {quote(found[0])}.")
    try:
        return _Builder(text, problems).document()
    except yaml.MarkedYAMLError as error:
        problems.fatal(*_explain(error, text.splitlines()))


def _explain(error: yaml.MarkedYAMLError, lines: list[str]) -> tuple[int, str]:
    # An open quote or a key with no colon is noticed late; the context says where it began.
    began_earlier = error.context in ("while scanning a quoted scalar", "while scanning a simple key")
    mark = error.context_mark if began_earlier else error.problem_mark
    index = min(mark.line if mark else 0, len(lines) - 1)
    start = max(index - HIDDEN_KEY_LINES, 0)
    for number, line in enumerate(lines[start : index + 1], start=start + 1):
        if hidden := HIDDEN_KEY.match(line):
            return number, f"Write `:` and an ordinary space in place of {quote(hidden[1])}."
    hint = next(hint for pattern, hint in HINTS if re.search(pattern, lines[index][:1000]))
    return index + 1, f"This is not valid YAML ({error.problem}). {hint}"


class _Builder:
    """Reads events rather than objects: nothing is constructed, and limits apply before the work is done."""

    def __init__(self, text: str, problems: Problems) -> None:
        self._events: Iterator[yaml.Event] = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self._problems = problems
        self._anchors: dict[str | None, Node] = {}
        self._values = 0

    def document(self) -> Node:
        roots = [self._node(event, 0) for event in self._events if isinstance(event, yaml.NodeEvent)]
        filled = [root for root in roots if root.value is not None]
        if not filled:
            self._problems.fatal(1, "The file is empty. A template starts with `version: 2`.")
        if len(filled) > 1:
            self._problems.fatal(filled[1].line, "A template is one YAML document. Remove the `---` above.")
        return filled[0]

    def _node(self, event: yaml.Event, depth: int) -> Node:
        line = event.start_mark.line + 1 if event.start_mark else NO_LINE
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event.anchor, line)
        assert isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent)
        if depth > MAX_DEPTH:
            self._problems.fatal(line, f"This is nested more than {MAX_DEPTH} levels deep.")
        if event.tag and not PLAIN_TAGS.fullmatch(event.tag):
            self._problems.mistake(line, f"A template takes no YAML tags. Remove {quote(event.tag)}.")
        before = self._values
        length = len(event.value) if isinstance(event, yaml.ScalarEvent) else 0
        self._count(1 + length // CHARACTERS_PER_VALUE, line)
        node = self._anchors[event.anchor] = Node(line, self._value(event, depth), self._values - before)
        return node

    def _value(self, event: yaml.Event, depth: int) -> str | list[Node] | dict[str, Node] | None:
        if isinstance(event, yaml.ScalarEvent):
            return None if not event.style and event.value in NULLS else str(event.value)
        children = []
        while not isinstance(child := next(self._events), yaml.CollectionEndEvent):
            children.append(self._node(child, depth + 1))
        if not isinstance(event, yaml.MappingStartEvent):
            return children
        # To YAML, a `{param}` without quotes is a mapping of one key and no value.
        if event.flow_style and len(children) == 2 and children[1].value is None:
            word = children[0].value
            if isinstance(word, str):
                return f"{{{word}}}"
        return self._mapping(children)

    def _mapping(self, children: list[Node]) -> dict[str, Node]:
        fields: dict[str, Node] = {}
        for key, node in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key.value, str):
                self._problems.mistake(key.line, "A key must be a word.")
            elif key.value.startswith("\N{NO-BREAK SPACE}"):
                self._problems.fatal(key.line, "Indent with ordinary spaces, not no-break spaces.")
            elif (name := key.value.strip()) in fields:
                self._problems.mistake(
                    key.line, f"{quote(name)} is already given on line {fields[name].line}."
                )
            else:
                fields[name] = Node(key.line, node.value, node.size)
        if merged := fields.pop(MERGE_KEY, None):
            self._merge(merged, fields)
        return fields

    def _merge(self, merged: Node, fields: dict[str, Node]) -> None:
        for source in merged.value if isinstance(merged.value, list) else [merged]:
            if isinstance(source.value, dict):
                fields.update({name: node for name, node in source.value.items() if name not in fields})
            else:
                self._problems.mistake(merged.line, f"`{MERGE_KEY}` takes a mapping, or a list of them.")

    def _alias(self, anchor: str | None, line: int) -> Node:
        if anchor not in self._anchors:
            self._problems.fatal(
                line,
                f"{quote(f'*{anchor}')} names no finished anchor above it. If it is text, put it in quotes.",
            )
        node = self._anchors[anchor]
        self._count(node.size, line)
        return node

    def _count(self, values: int, line: int) -> None:
        self._values += values
        if self._values > MAX_VALUES:
            self._problems.fatal(
                line, f"With its aliases written out, the file has over {MAX_VALUES:,} values."
            )
