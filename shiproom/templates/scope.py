"""Placeholders and conditions: `{param}`, `if`, and lists of `{if, value}`."""

import re
from collections.abc import Iterable
from decimal import Decimal

from shiproom.templates.problems import Problems, closest, quote, suggest
from shiproom.templates.tree import Node

MAX_FILLED_CHARACTERS = 5_000_000

PLACEHOLDER = re.compile(r"\{(\$?[A-Za-z_0-9]+(?:\.name)?)\}")
CONDITION = re.compile(rf"{PLACEHOLDER.pattern}(?:\s*(==|!=)(.*))?", re.DOTALL)
NUMBER = re.compile(r"[+-]?(\d{1,30}(\.\d{0,30})?|\.\d{1,30})", re.ASCII)
BOOLEANS = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}

Value = str | bool | Decimal


def as_text(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def as_number(text: str) -> Decimal | None:
    return Decimal(text) if NUMBER.fullmatch(text) else None


def placeholders(node: Node) -> set[str]:
    # An alias repeats one string many times, and it is searched once.
    return {name for text in set(node.texts()) for name in PLACEHOLDER.findall(text)}


class Scope:
    """The names that a placeholder may use.

    A value of `None` stands for a mistake that is already reported. Whatever depends on it is `None` too,
    so that one mistake gives one message.
    """

    def __init__(self, problems: Problems, values: dict[str, Value | None]) -> None:
        self.problems = problems
        self.values = values
        # Keys of the resources that a false `if` leaves out.
        self.skipped: set[str] = set()
        self._filled = 0

    def fill(self, text: str, line: int, prose: bool = False) -> str | None:
        """In prose, unknown `{words}` may be meant as they stand, so they only get a warning."""
        names = PLACEHOLDER.findall(text)
        self._spend(len(text) + sum(len(as_text(self.values.get(name) or "")) for name in names), line)
        unknown = [name for name in dict.fromkeys(names) if name not in self.values]
        if unknown and not (prose and self._tolerate(unknown, line)):
            for name in unknown:
                self._report_unknown(name, line)
            return None
        if any(self.values.get(name, "") is None for name in names):
            return None
        return PLACEHOLDER.sub(self._replacement, text)

    def holds(self, condition: Node | None) -> bool | None:
        """Whether an `if` is true. Having none counts as true."""
        if condition is None:
            return True
        text = condition.value.strip() if isinstance(condition.value, str) else ""
        self._spend(len(text), condition.line)
        match = CONDITION.fullmatch(text)
        if not match:
            self.problems.mistake(
                condition.line, 'Write `if` as "{param}", "{param} == value" or "{param} != value".'
            )
            return None
        name, operator, operand = match.groups()
        if name not in self.values:
            self._report_unknown(name, condition.line)
        value, other = self.values.get(name), self.fill(operand or "", condition.line)
        if value is None or other is None:
            return None
        return _equal(value, other) == (operator == "==") if operator else bool(value)

    def choose(self, node: Node) -> Node | None:
        """A conditional value's first true entry, or an empty node. Any other node stays as it is."""
        while entries := _conditional_entries(node):
            node = Node(node.line, None)
            for entry in entries:
                for stray in entry.keys() - {"if", "value"}:
                    hint = suggest(stray, ("if", "value"))
                    self.problems.mistake(entry[stray].line, f"{quote(stray)} does not belong here. {hint}")
            verdicts = [self.holds(entry.get("if")) for entry in entries]
            if None in verdicts:
                return None
            if True in verdicts:
                node = entries[verdicts.index(True)]["value"]
        return node

    def _replacement(self, match: re.Match[str]) -> str:
        value = self.values.get(match[1])
        return match[0] if value is None else as_text(value)

    def _tolerate(self, unknown: Iterable[str], line: int) -> bool:
        first, *others = unknown
        if any(name.removesuffix(".name") in self.skipped for name in (first, *others)):
            return False
        match = closest(first, self.values)
        hint = f" Did you mean `{{{match}}}`?" if match else ""
        more = f" So do {len(others)} more." if others else ""
        self.problems.warn(line, f"{quote(f'{{{first}}}')} is no param, and stays as written.{hint}{more}")
        return True

    def _report_unknown(self, name: str, line: int) -> None:
        key = name.removesuffix(".name")
        if key in self.skipped:
            hint = f"The `if` of {quote(key)} leaves it out."
        elif match := closest(name, self.values):
            hint = f"Did you mean `{{{match}}}`?"
        else:
            hint = "Declare it under `params`." if name.isidentifier() else "Nothing above has that name."
        self.problems.mistake(line, f"{quote(f'{{{name}}}')} has no value. {hint}")

    def _spend(self, characters: int, line: int) -> None:
        self._filled += characters
        if self._filled > MAX_FILLED_CHARACTERS:
            self.problems.fatal(
                line, f"Filled in, the template is over {MAX_FILLED_CHARACTERS:,} characters."
            )


def _conditional_entries(node: Node) -> list[dict[str, Node]]:
    items = node.value if isinstance(node.value, list) else []
    entries = [item.value for item in items if isinstance(item.value, dict) and "value" in item.value]
    return entries if len(entries) == len(items) else []


def _equal(value: Value, operand: str) -> bool:
    operand = operand.strip()
    if len(operand) > 1 and operand[0] == operand[-1] and operand[0] in "'\"":
        operand = operand[1:-1]
    if isinstance(value, bool):
        return value is BOOLEANS.get(operand.lower())
    return value == (as_number(operand) if isinstance(value, Decimal) else operand)
