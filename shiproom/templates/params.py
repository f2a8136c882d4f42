"""Gives each param its value: the one from `--param`, or else its default."""

from collections.abc import Mapping
from decimal import Decimal
from graphlib import CycleError, TopologicalSorter
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from shiproom.llm.providers.spec import RULES, VENDORS
from shiproom.templates.fields import Fields, explain
from shiproom.templates.problems import quote, suggest
from shiproom.templates.schema import ParamEntry
from shiproom.templates.scope import Value, placeholders
from shiproom.templates.template import INTAKE
from shiproom.templates.tree import Node

PROVIDERS = (RULES, *VENDORS)
FIRST = "$first"
# The types whose default may be a list of fallbacks, and what `$first` means for each.
# For a provider it is `rules`: a template never picks a paid model by itself.
FIRST_USABLE = {
    "provider": RULES, "agent": "scout", "room": INTAKE, "bridge": "mattermost", "machine": "local",
    "location": "local",
}  # fmt: skip
# These only feed fields that shiproom does not use, so nobody is asked for them.
NEEDLESS_TYPES = ("bridge", "machine", "location", "directory")
OPTIONAL_TYPES = ("string", "room", *NEEDLESS_TYPES)
# These shape a form, which shiproom does not show.
FORM_FIELDS = ("label", "description", "multiline")
# Every template has these two, unless it declares its own.
STANDARD_DEFAULTS = {"provider": RULES, "review_provider": "{provider}"}


def resolve_params(declared: Mapping[str, Fields], given: Mapping[str, str]) -> dict[str, str]:
    """Put every value in the scope, each after those it refers to. Returns each param's type."""
    needs = {name: _references(fields) & declared.keys() for name, fields in declared.items()}
    kinds: dict[str, str] = {}
    for name in _in_order(needs, declared):
        fields = declared[name]
        param = _Param(name, fields)
        kinds[name], value = param.kind, param.value(given.get(name))
        fields.scope.values.setdefault(name, value)
        # An unknown field only warns, unless it may be why the param has no value.
        fields.report_unknown([*ParamEntry.model_fields, *FORM_FIELDS, "if"], lenient=value is not None)
    return kinds


def standard_param(name: str) -> Node:
    return Node(0, {"type": Node(0, "provider"), "default": Node(0, STANDARD_DEFAULTS[name])})


def provider_fault(text: str) -> str:
    name = text.partition(":")[0].strip()
    if name.lower() in PROVIDERS:
        return ""
    return f"shiproom has no provider {quote(name)}. {suggest(name, PROVIDERS)}"


def _references(fields: Fields) -> set[str]:
    """The params that this one's value may depend on."""
    return placeholders(Node(0, [node for name, node in fields.written.items() if name not in FORM_FIELDS]))


def _in_order(needs: dict[str, set[str]], declared: Mapping[str, Fields]) -> list[str]:
    while True:
        try:
            return list(TopologicalSorter({name: sorted(needs[name]) for name in needs}).static_order())
        except CycleError as error:
            circle = error.args[1][::-1]
            first = min((declared[name] for name in circle), key=lambda fields: not fields.node.line)
            first.mistake("default", f"These params wait on each other: {' → '.join(circle)}.")
            for name in circle:
                first.scope.values[name] = None
                needs[name] = set()


class _Param:
    def __init__(self, name: str, fields: Fields) -> None:
        self.name = name
        self.fields = fields
        self.entry = fields.read(ParamEntry)
        self.kind, self.required = self.entry.type, self.entry.required
        self.fixed = self.entry.input == "fixed"
        self.enabled = fields.scope.holds(fields.written.get("if"))
        self.has_default = not fields.lacks("default")

    def value(self, given: str | None) -> Value | None:
        if not isinstance(self.fields.node.value, dict | None):
            return None
        if not self.enabled:
            return None if self.enabled is None else ""
        if fault := self._declaration_fault(given):
            self.fields.problems.mistake(self.fields.node.line, f"The param {quote(self.name)} {fault}")
            return None
        text = self._default() if given is None else given.strip()
        if text is None:
            return None
        origin = f"The default of {quote(self.name)}" if given is None else f"--param {self.name}"
        if not text:
            return self._nothing(was_given=given is not None)
        value, fault = self._converted(text)
        if fault := fault or self._limit_fault(text):
            self.fields.mistake("default" if given is None else "", f"{origin}: {fault}")
            return None
        return value

    def _declaration_fault(self, given: str | None) -> str:
        if self.kind == "enum" and not self.entry.enum:
            return "needs an `enum` list."
        if self.fixed and not self.has_default:
            return "is fixed, so it needs a `default`."
        if self.fixed and given is not None:
            return "is fixed, so --param cannot change it."
        if (
            self.required is False
            and "default" not in self.fields.written
            and self.kind not in OPTIONAL_TYPES
        ):
            return f"is an optional {self.kind}, so it needs a `default`."
        return ""

    def _default(self) -> str | None:
        node = self.fields.get("default")
        if node is None:
            return None if self.has_default else ""
        if not isinstance(node.value, list) or self.kind not in FIRST_USABLE:
            text = self.fields.scalar("default", node, prose=self.kind == "string")
            return FIRST_USABLE.get(self.kind, text) if text == FIRST else text
        entries = [
            FIRST_USABLE[self.kind] if text == FIRST else text for _, text in self.fields.texts("default")
        ]
        usable = [text for text in entries if self.kind != "provider" or not provider_fault(text)]
        return next(iter(usable or entries), "")

    def _nothing(self, was_given: bool) -> str | None:
        default = self.fields.written.get("default")
        single_default = default is not None and not isinstance(default.value, list)
        required = not single_default if self.required is None else self.required
        may_be_empty = self.kind in OPTIONAL_TYPES or not was_given
        if self.kind in NEEDLESS_TYPES or (may_be_empty and not required):
            return ""
        if self.kind == "provider" and self.required is None and not was_given:
            return RULES
        self.fields.mistake("", f"The param {quote(self.name)} needs a value: --param {self.name}=VALUE")
        return None

    def _converted(self, text: str) -> tuple[Value | None, str]:
        """The typed value, and what is wrong with it."""
        number = Annotated[Decimal, Field(ge=self.entry.min, le=self.entry.max)]
        if self.kind in ("number", "boolean"):
            try:
                return TypeAdapter[Value](bool if self.kind == "boolean" else number).validate_python(
                    text
                ), ""
            except ValidationError as error:
                return None, explain(error.errors()[0])
        if self.kind == "provider":
            return text, provider_fault(text)
        return text.removeprefix("@") if self.kind in ("user", "agent") else text, ""

    def _limit_fault(self, text: str) -> str:
        options, pattern = [option.text for option in self.entry.enum], self.entry.pattern
        if options and text not in options:
            return f"{quote(text)} is not in its `enum`. {suggest(text, options)}"
        if pattern and not pattern.fullmatch(text):
            return f"{quote(text)} does not match the pattern {quote(pattern.pattern)}."
        return ""
