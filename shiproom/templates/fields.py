"""Reads one mapping's fields by kind. A faulty field is reported, and then reads as if it were absent."""

from collections.abc import Sequence
from typing import TypeVar

from shiproom.templates.problems import closest, quote, suggest
from shiproom.templates.scope import BOOLEANS, Scope
from shiproom.templates.tree import Node

Choice = TypeVar("Choice", bound=str)
# Above this likeness to a field of ours, an unknown one is taken for a slip of the pen.
MISSPELLING = 0.8


class Fields:
    def __init__(self, label: str, node: Node, scope: Scope) -> None:
        self.label = label
        self.node = node
        self.scope = scope
        self.problems = scope.problems
        self.written = node.value if isinstance(node.value, dict) else {}
        self._asked: set[str] = set()
        if not isinstance(node.value, dict | None):
            self.problems.mistake(node.line, f"{quote(label)} must hold `field: value` lines.")

    def line(self, name: str) -> int:
        return self.written.get(name, self.node).line

    def mistake(self, name: str, message: str) -> None:
        self.problems.mistake(self.line(name), message)

    def raw(self, name: str) -> Node | None:
        self._asked.add(name)
        return self.written.get(name)

    def get(self, name: str) -> Node | None:
        """The field after its conditions, unless it is empty."""
        node = self.raw(name)
        chosen = self.scope.choose(node) if node else None
        return chosen if chosen and chosen.value is not None else None

    def lacks(self, name: str) -> bool:
        """True when the field is absent or empty, and not when it is faulty or misspelled."""
        node = self.raw(name)
        if node is None:
            return not any(closest(other, [name], MISSPELLING) for other in self.written.keys() - self._asked)
        chosen = self.scope.choose(node)
        return chosen is not None and chosen.value is None

    def text(self, name: str, prose: bool = False) -> str:
        node = self.get(name)
        return (self.scalar(name, node, prose) or "") if node else ""

    def prose(self, name: str) -> str:
        return self.text(name, prose=True)

    def scalar(self, name: str, node: Node, prose: bool = False) -> str | None:
        if not isinstance(node.value, str):
            self.problems.mistake(node.line, f"{quote(name)} takes text. If this is text, put it in quotes.")
            return None
        text = self.scope.fill(node.value, node.line, prose)
        return None if text is None else text.strip()

    def choice(self, name: str, choices: Sequence[Choice]) -> Choice | None:
        text = self.text(name)
        found = next((choice for choice in choices if choice == text.lower()), None)
        if text and not found:
            self.mistake(name, f"`{name}` cannot be {quote(text)}. {suggest(text, choices)}")
        return found

    def flag(self, name: str) -> bool | None:
        text = self.text(name)
        if text and text.lower() not in BOOLEANS:
            self.mistake(name, f"`{name}` is `true` or `false`, not {quote(text)}.")
        return BOOLEANS.get(text.lower())

    def items(self, name: str) -> list[Node]:
        """One value may stand without its list."""
        node = self.get(name)
        items = node.value if node and isinstance(node.value, list) else [node] if node else []
        chosen = [self.scope.choose(item) for item in items]
        return [item for item in chosen if item and item.value is not None]

    def texts(self, name: str) -> list[tuple[int, str]]:
        """Each entry with its line. One that an empty param leaves blank vanishes."""
        filled = [(item.line, self.scalar(name, item)) for item in self.items(name)]
        return [(line, text) for line, text in filled if text]

    def names(self, name: str) -> list[tuple[int, str]]:
        """As `texts`, and an entry may hold several names with commas between."""
        parts = [(line, part.strip()) for line, text in self.texts(name) for part in text.split(",")]
        return list(dict.fromkeys((line, part.removeprefix("@")) for line, part in parts if part))

    def section(self, name: str) -> "Fields":
        return Fields(name, self.get(name) or Node(self.line(name), None), self.scope)

    def sections(self, name: str) -> list["Fields"]:
        return [Fields(name, item, self.scope) for item in self.items(name)]

    def finish(self, lenient: bool = False) -> None:
        """Report the fields that nobody asked for. A misspelled one is a mistake, unless `lenient`."""
        for name in self.written.keys() - self._asked:
            meant = closest(name, self._asked - self.written.keys(), MISSPELLING)
            if meant:
                report = self.problems.warn if lenient else self.problems.mistake
                report(self.line(name), f"There is no field {quote(name)}. Did you mean `{meant}`?")
            else:
                self.problems.unused(self.line(name), name)
