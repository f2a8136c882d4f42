"""How each kind of fix is done, with working code, so that a model never invents cryptography."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

FOLDER = Path(__file__).parent


@cache
def index() -> Any:
    return yaml.safe_load((FOLDER / "index.yaml").read_bytes())


def playbook_for(purpose: str, family: str, language: str) -> str:
    """Markdown for the prompt. A language with no code of its own gets the rules alone."""
    by_purpose = index()["by_purpose"]
    kinds = index()["by_family"].get(family) if purpose != "tls" else None
    sections = [section(kind, language) for kind in kinds or by_purpose.get(purpose, by_purpose["unknown"])]
    return "\n\n".join([bullets(index()["always"]), *sections])


def section(kind: str, language: str) -> str:
    entry = index()["kinds"][kind]
    parts = [f"## {entry['title']}", bullets(entry["rules"])]
    if files := index()["languages"].get(language):
        code = (FOLDER / files["runtime"] / f"{kind}{files['suffix']}").read_text(encoding="utf-8")
        parts += [f"Needs {entry['needs'][files['runtime']]}.", f"```{files['fence']}\n{code}```"]
    return "\n\n".join(parts)


def bullets(rules: list[str]) -> str:
    return "\n".join(f"- {rule}" for rule in rules)
