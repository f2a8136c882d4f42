"""Reads a version 2 template into a `Template`, or reports every mistake in it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import files

from shiproom.config import Config, Workspace, read_text
from shiproom.llm.providers.spec import RULES
from shiproom.templates.agents import SharedProvider
from shiproom.templates.fields import Fields
from shiproom.templates.params import STANDARD_DEFAULTS, resolve_params, standard_param
from shiproom.templates.problems import NO_LINE, Problems, quote, suggest
from shiproom.templates.resources import Resources
from shiproom.templates.scope import Scope, Value, as_number, as_text, placeholders
from shiproom.templates.template import INTAKE, Template
from shiproom.templates.tree import Node, parse

VERSION = 2
MAX_ENTRIES = 200
KEY = re.compile(r"[A-Za-z0-9_]{1,64}")
TOP_LEVEL = ("version", "params", "resources", "form")
MOVED_KEYS = {
    "inputs": "Inputs are declared under `params`.",
    **dict.fromkeys(
        ("agent", "agents", "room", "rooms", "group", "links", "kickoff"),
        "It belongs to version 1. In version 2, agents and rooms go under `resources`, each with a `type`.",
    ),
}


@dataclass(frozen=True)
class BuiltIns:
    """`created` is when the workspace was made, so that the template reads the same on every later day."""

    creator: str
    created: datetime
    account_prefix: str = ""

    def values(self) -> dict[str, Value | None]:
        return {
            "$creator": self.creator,
            "$creator_email": "",
            "$date": self.created.date().isoformat(),
            "$timestamp": str(int(self.created.timestamp())),
            "$agents_dir": "",
        }


def default_template() -> str:
    return files("shiproom.templates").joinpath("default.yaml").read_text(encoding="utf-8")


def load_template(text: str, source: str, params: Mapping[str, str], built_ins: BuiltIns) -> Template:
    """`source` names the file in messages. Raises `ShiproomError` with every mistake and its line."""
    problems = Problems(source)
    scope = Scope(problems, built_ins.values())
    document = _document(text, scope)
    section = document.section("resources")
    shared = _apply_params(document.section("params"), params, placeholders(section.node))
    resources = Resources(
        _entries(section), scope, section.node.line, built_ins.creator, built_ins.account_prefix
    )
    agents, rooms = resources.agents(shared), resources.rooms(_default_intake(scope))
    problems.raise_mistakes()
    return Template(agents, rooms, problems.warnings())


def template_of(workspace: Workspace, config: Config) -> Template:
    built_ins = BuiltIns(
        config.lead, datetime.fromtimestamp(config.created_ms / 1000, UTC), config.chat.prefix
    )
    source = workspace.template_file
    return load_template(read_text(source), str(source), config.params, built_ins)


def _document(text: str, scope: Scope) -> Fields:
    root = parse(text, scope.problems)
    if not isinstance(root.value, dict):
        scope.problems.fatal(root.line, "A template is a mapping with `version`, `params` and `resources`.")
    document = Fields("template", root, scope)
    version = document.text("version")
    if version and as_number(version) not in (1, VERSION):
        document.mistake("version", f"shiproom reads `version: {VERSION}`, not {quote(version)}.")
    for key, advice in MOVED_KEYS.items():
        if key in document.written:
            document.mistake(key, f"`{key}` is no top-level key. {advice}")
    document.report_unknown([*TOP_LEVEL, *MOVED_KEYS.keys() & document.written.keys()])
    if not document.section("resources").written:
        scope.problems.fatal(
            document.line("resources"), "The template needs `resources`, with its agents below."
        )
    return document


def _entries(section: Fields) -> dict[str, Fields]:
    if len(section.written) > MAX_ENTRIES:
        section.problems.fatal(section.node.line, f"`{section.label}` has more than {MAX_ENTRIES} entries.")
    for key in section.written:
        if not KEY.fullmatch(key):
            section.mistake(key, f"The key {quote(key)} must be up to 64 letters, digits and `_`.")
    return {key: Fields(key, node, section.scope) for key, node in section.written.items()}


def _apply_params(section: Fields, given: Mapping[str, str], used: set[str]) -> SharedProvider:
    """`used` holds the placeholders under `resources`."""
    scope, declared = section.scope, _entries(section)
    standard = {
        name: Fields(name, standard_param(name), scope) for name in STANDARD_DEFAULTS if name not in declared
    }
    # A template that declares nothing can still be filled in from the command line.
    mentioned = used | placeholders(section.node)
    undeclared = {name for name in mentioned if KEY.fullmatch(name)} - declared.keys() - standard.keys()
    scope.values |= {name: given[name].strip() for name in undeclared & given.keys()}
    kinds = resolve_params(declared | standard, given)
    # A provider param that nothing refers to applies to all agents.
    loose = [name for name in declared if kinds[name] == "provider" and name not in mentioned]
    shared = next((name for name in loose if name != "review_provider"), "provider")
    effective = {shared, *filter(KEY.fullmatch, mentioned)}
    if "review_provider" in mentioned & standard.keys():
        effective.add("provider")
    _report_idle(given.keys() - effective, declared, sorted(effective), section.problems)
    referred = shared in mentioned or "review_provider" in used
    return SharedProvider(as_text(scope.values[shared] or RULES), overrides=shared in given and not referred)


def _report_idle(
    names: set[str], declared: Mapping[str, Fields], effective: list[str], problems: Problems
) -> None:
    """Each `--param` in `names` would change nothing."""
    for name in names:
        if name in declared:
            problems.warn(declared[name].node.line, f"Nothing refers to --param {name}.")
        else:
            hint = suggest(name, [*declared, *effective])
            problems.mistake(NO_LINE, f"--param {quote(name)} is not in this template. {hint}")


def _default_intake(scope: Scope) -> Node:
    default = Fields("template", parse(default_template(), scope.problems), scope)
    return default.section("resources").written[INTAKE]
