"""One mapping of the template on its way to pydantic: params are filled in, and faults get their line."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from shiproom.templates.problems import closest, quote, suggest
from shiproom.templates.scope import Scope
from shiproom.templates.tree import Node

Model = TypeVar("Model", bound=BaseModel)
# Above this likeness to a field of ours, an unknown one is taken for a slip of the pen.
MISSPELLING = 0.8
# By pydantic's type of error.
FAULTS = {
    "bool_parsing": "{quoted} is neither `true` nor `false`.",
    "decimal_parsing": "{quoted} is not a number such as 3 or 0.5.",
    "finite_number": "{quoted} is not a number such as 3 or 0.5.",
    "int_parsing": "{quoted} is not a whole number such as 500000.",
    "greater_than_equal": "{input} is below the minimum, {ge}.",
    "less_than_equal": "{input} is above the maximum, {le}.",
    "string_too_long": "It has at most {max_length} characters.",
    "value_error": "{error}",
}


class Word(NamedTuple):
    line: int
    text: str


class Fields:
    def __init__(self, label: str, node: Node, scope: Scope) -> None:
        self.label = label
        self.node = node
        self.scope = scope
        self.problems = scope.problems
        self.written = node.value if isinstance(node.value, dict) else {}
        if not isinstance(node.value, dict | None):
            self.problems.mistake(node.line, f"{quote(label)} must hold `field: value` lines.")

    def read(self, model: type[Model], only: str = "") -> Model:
        """A faulty field is reported and then reads as absent, so that one run finds every mistake."""
        given = {name: node for name, node in self.written.items() if only in ("", name)}
        try:
            return model.model_validate(given, context=self)
        except ValidationError as error:
            # A field with several forms fails once for each. The first form is the usual one.
            for name, fault in {str(fault["loc"][0]): fault for fault in reversed(error.errors())}.items():
                self.mistake(name, f"`{name}`: {explain(fault)}")
                del given[name]
        return model.model_validate(given, context=self)

    def report_unknown(self, known: Collection[str], lenient: bool = False) -> None:
        """A misspelled field is a mistake, unless `lenient`. Any other is merely unused."""
        for name in self.written.keys() - {*known}:
            if meant := closest(name, {*known} - self.written.keys(), MISSPELLING):
                report = self.problems.warn if lenient else self.problems.mistake
                report(self.line(name), f"There is no field {quote(name)}. Did you mean `{meant}`?")
            else:
                self.problems.unused(self.line(name), name)

    def line(self, name: str) -> int:
        return self.written.get(name, self.node).line

    def mistake(self, name: str, message: str) -> None:
        self.problems.mistake(self.line(name), message)

    def get(self, name: str) -> Node | None:
        """The field after its conditions, unless it is empty."""
        chosen = self.scope.choose(self.written[name]) if name in self.written else None
        return chosen if chosen and chosen.value is not None else None

    def lacks(self, name: str) -> bool:
        """True when the field is absent or empty, and not when it is faulty or misspelled."""
        if name not in self.written:
            return not any(closest(other, [name], MISSPELLING) for other in self.written)
        chosen = self.scope.choose(self.written[name])
        return chosen is not None and chosen.value is None

    def text(self, name: str, prose: bool = False) -> str:
        node = self.get(name)
        return (self.scalar(name, node, prose) or "") if node else ""

    def scalar(self, name: str, node: Node, prose: bool = False) -> str | None:
        if not isinstance(node.value, str):
            self.problems.mistake(node.line, f"{quote(name)} takes text. If this is text, put it in quotes.")
            return None
        text = self.scope.fill(node.value, node.line, prose)
        return None if text is None else text.strip()

    def items(self, name: str) -> list[Node]:
        """One value may stand without its list."""
        node = self.get(name)
        items = node.value if node and isinstance(node.value, list) else [node] if node else []
        chosen = [self.scope.choose(item) for item in items]
        return [item for item in chosen if item and item.value is not None]

    def texts(self, name: str) -> list[Word]:
        """An entry that an empty param leaves blank vanishes."""
        return [Word(item.line, text) for item in self.items(name) if (text := self.scalar(name, item))]

    def names(self, name: str) -> list[Word]:
        """As `texts`, and an entry may hold several names with commas between."""
        parts = [(line, part.strip()) for line, text in self.texts(name) for part in text.split(",")]
        return list(dict.fromkeys(Word(line, part.removeprefix("@")) for line, part in parts if part))

    def section(self, name: str) -> "Fields":
        return Fields(name, self.get(name) or Node(self.line(name), None), self.scope)


def explain(fault: ErrorDetails) -> str:
    given = str(fault["input"])
    details: dict[str, Any] = {"input": given, "quoted": quote(given), **fault.get("ctx", {})}
    if fault["type"] == "literal_error":
        choices = re.findall("'(.*?)'", details["expected"])
        return f"It cannot be {quote(given)}. {suggest(given, choices)}"
    return FAULTS[fault["type"]].format(**details) if fault["type"] in FAULTS else f"{fault['msg']}."
