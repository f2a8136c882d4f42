"""One line of what `shiproom doctor` prints."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Diagnosis:
    name: str
    ok: bool
    detail: str
    fix: str = ""
