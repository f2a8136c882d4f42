"""Audit rules and their scenarios. They come from the package and the workspace, never from a repository."""

import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, ValidationError, model_validator

from shiproom import templates
from shiproom.config import Section, Text, read_text
from shiproom.errors import ShiproomError
from shiproom.llm.tools.base import mistakes

SHIPPED = Path(templates.__file__).with_name("audit_rules")
MOST_FILE_BYTES = 1_000_000
Severity = Literal["low", "medium", "high", "critical"]
Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")]
Script = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]*\.(py|js|mjs|cjs|go|sh)$")]


class Scenario(Section):
    shows: Text
    script: Script
    # A file that ties a general script to one repository. Without it the scenario is not offered.
    adapter: Script | None = None


class RuleFile(Section):
    """One rule's file."""

    format: Literal[1]
    id: Name
    question: Text
    severity: Annotated[Severity, BeforeValidator(lambda word: str(word).lower())]
    # What can confirm a candidate: quoted source alone, or only a scenario or an engineer's answer.
    proof: Literal["source", "scenario"] = "scenario"
    applies_when: str = ""
    from_review_uses: bool = False
    repos: tuple[Text, ...] = ()
    context_tokens: int = Field(default=12_000, ge=100, le=200_000)
    evidence: dict[Name, Text] = Field(min_length=1, max_length=20)
    scenarios: dict[Name, Scenario] = Field(default={}, max_length=20)

    @model_validator(mode="after")
    def adapters_have_their_own_names(self) -> Self:
        if any(scenario.script == scenario.adapter for scenario in self.scenarios.values()):
            raise ValueError("a scenario's script and adapter cannot share a name")
        return self


@dataclass(frozen=True)
class AuditRule:
    definition: RuleFile
    # The scenarios that can run on this repository, each with the text of its files.
    files: Mapping[str, Mapping[str, str]]

    @property
    def id(self) -> str:
        return self.definition.id

    @property
    def scenarios(self) -> dict[str, Scenario]:
        return {name: self.definition.scenarios[name] for name in self.files}


def load_rules(folder: Path, repo: str, known: Collection[str] = ()) -> tuple[AuditRule, ...]:
    """The rules for one of the `known` repositories. Where one in `folder` applies, it replaces its twin."""
    definitions = {definition.id: (definition, SHIPPED) for definition in _definitions(SHIPPED)}
    for definition in _definitions(folder):
        named = {name.lower() for name in definition.repos}
        if known and (strangers := named - {name.lower() for name in known}):
            raise ShiproomError(
                f"The audit rule {definition.id} is for {min(strangers)}, which is not a repository here. "
                f"This workspace has: {', '.join(known)}."
            )
        if not named or repo.lower() in named:
            definitions[definition.id] = definition, folder
    return tuple(
        AuditRule(definition, dict(_scenario_files(definition, home, folder / repo)))
        for definition, home in definitions.values()
    )


def _definitions(folder: Path) -> Iterator[RuleFile]:
    seen: dict[str, Path] = {}
    if stray := min(folder.glob("[!.]*/[!.]*.toml"), default=None):
        raise ShiproomError(f"{stray} is not read as a rule. Move it to {folder}, and set `repos` in it.")
    for path in sorted(folder.glob("[!.]*")):
        name = path.name.lower()
        # A rule that is passed over in silence would let an audit pass without it.
        if name.endswith((".yaml", ".yml", ".toml.txt")):
            raise ShiproomError(f"{path} is not read as a rule. A rule is a TOML file named NAME.toml.")
        if name.endswith(".toml"):
            definition = _parse(path)
            if (first := seen.setdefault(definition.id, path)) != path:
                raise ShiproomError(f"{first} and {path} both have the id {definition.id}. Change one.")
            yield definition


def _parse(path: Path) -> RuleFile:
    try:
        return RuleFile.model_validate(tomllib.loads(_read(path)))
    except tomllib.TOMLDecodeError as error:
        raise ShiproomError(f"The audit rule {path} is not valid TOML: {error}") from None
    except RecursionError:
        raise ShiproomError(f"The audit rule {path} is nested too deeply.") from None
    except ValidationError as error:
        raise ShiproomError("\n  ".join([f"The audit rule {path} has mistakes:", *mistakes(error)])) from None


def _scenario_files(definition: RuleFile, home: Path, adapters: Path) -> Iterator[tuple[str, dict[str, str]]]:
    for name, scenario in definition.scenarios.items():
        script = home / scenario.script
        if not script.exists() and (SHIPPED / scenario.script).exists():
            script = SHIPPED / scenario.script
        files = {scenario.script: _read(script)}
        if scenario.adapter is None:
            yield name, files
        elif (adapters / scenario.adapter).exists():
            yield name, files | {scenario.adapter: _read(adapters / scenario.adapter)}


def _read(path: Path) -> str:
    if path.is_file() and path.stat().st_size > MOST_FILE_BYTES:
        raise ShiproomError(f"{path} is larger than {MOST_FILE_BYTES:,} bytes.")
    return read_text(path)
