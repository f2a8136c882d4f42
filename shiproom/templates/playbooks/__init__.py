"""How each kind of fix is done, with working code, so that a model never invents cryptography."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from shiproom.scanner.model import Profile, ScanFinding
from shiproom.templates.packaged import load_yaml

FOLDER = Path(__file__).parent
COMMENT = re.compile(r'(?m)(?:^|\s)(?:#|//).*|^\s*/?\*.*|"""(?s:.*?)"""')
WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


@cache
def index() -> Any:
    return load_yaml((FOLDER / "index.yaml").read_bytes())


def playbook_for(finding: ScanFinding | None, source: bytes = b"", profile: Profile = "nist") -> str:
    """Markdown for the prompt. `source` is the finding's file. Other languages get the rules alone."""
    language = finding.uses[0].language if finding else ""
    always = [*index()["always"], *_changes(profile).get("always", [])]
    sections = [_section(kind, language, profile) for kind in kinds_for(finding, source)]
    return "\n\n".join([_bullets(always), *sections])


def kinds_for(finding: ScanFinding | None, source: bytes) -> list[str]:
    purpose, family, path = (
        (finding.purpose, finding.family, finding.path) if finding else ("unknown", "", "")
    )
    code = COMMENT.sub("", source.decode(errors="replace"))
    words = " ".join(WORD.findall(f"{path} {code}")).lower()
    shown = {name for name, sign in index()["signs"].items() if re.search(sign, words)}
    return next(
        list(row["kinds"])
        for row in index()["choices"]
        if purpose in row.get("purposes", [purpose]) and family in row.get("families", [family])
        if shown.issuperset(row.get("does", ()))
    )


def code_for(kind: str, runtime: str, profile: Profile) -> Iterator[tuple[str, str, str]]:
    """Each version of a playbook's code: its file's name, what it needs, and its text."""
    for name, needs in index()["kinds"][kind].get("code", {}).get(runtime, {}).items():
        if f"{runtime}/{name}" not in _changes(profile).get("without", ()):
            own = FOLDER / profile / runtime / name
            code = (own if own.exists() else FOLDER / runtime / name).read_text(encoding="utf-8")
            yield name, under_profile(needs, profile), under_profile(code, profile)


def under_profile(text: str, profile: Profile) -> str:
    replacements = _changes(profile).get("replace")
    if not replacements:
        return text
    longest_first = sorted(replacements, key=len, reverse=True)
    return re.sub("|".join(map(re.escape, longest_first)), lambda old: replacements[old[0]], text)


def _changes(profile: Profile) -> Any:
    return index()["profiles"].get(profile, {})


def _section(kind: str, language: str, profile: Profile) -> str:
    entry = index()["kinds"][kind]
    parts = [f"## {entry['title']}", under_profile(_bullets(entry["rules"]), profile)]
    if spoken := index()["languages"].get(language):
        for _, needs, code in code_for(kind, spoken["runtime"], profile):
            parts += [f"Needs {needs}.", f"```{spoken['fence']}\n{code}```"]
    return "\n\n".join(parts)


def _bullets(rules: list[str]) -> str:
    return "\n".join(f"- {rule}" for rule in rules)
