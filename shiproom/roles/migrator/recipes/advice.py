"""Plans, questions and warning signs, read from advice.yaml."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from shiproom.templates.packaged import load_yaml


@dataclass(frozen=True)
class Advice:
    plan: str
    questions: tuple[str, ...]
    why_no_recipe: str


@cache
def section(name: str) -> Any:
    return load_yaml(Path(__file__).with_suffix(".yaml").read_bytes())[name]


def for_purpose(purpose: str) -> Advice:
    entry = section("purposes").get(purpose, section("purposes")["unknown"])
    return Advice(entry["plan"], tuple(entry["questions"]), entry["why_no_recipe"])


def decline(reason: str) -> str:
    return f"This needs a model or a person: {reason}."
