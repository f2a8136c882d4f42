"""Which paths a policy protects. docs/auditing/records.md gives the same rules for other verifiers.

A history's validity rests on these rules, so they come from no library that could change them.
"""

import unicodedata
from fnmatch import fnmatchcase
from functools import lru_cache

from shiproom.verify.records import RISK_FILE

ANY_FOLDERS = "**"


def fold(name: str) -> str:
    """One spelling for all the names that a file system on macOS or Windows may take for the same."""
    if name.isascii():
        return name.lower()
    visible = "".join(character for character in name if unicodedata.category(character) != "Cf")
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", visible).upper().casefold())


def is_pattern(entry: str) -> bool:
    """Any other entry of `Policy.protected` names one file or folder, letter for letter."""
    return entry.startswith(("/", "!/"))


def is_protected(path: bytes, protected: tuple[str, ...]) -> bool:
    literals, patterns = _parsed(protected)
    if (path.lower() + b"/").startswith(literals):
        return True
    names = fold(path.decode(errors="surrogateescape")).split("/")
    return next((protects for protects, parts in reversed(patterns) if _matches(parts, names)), False)


@lru_cache(maxsize=16)
def _parsed(protected: tuple[str, ...]) -> tuple[tuple[bytes, ...], list[tuple[bool, list[str]]]]:
    literals = (f"{entry}/".encode().lower() for entry in (RISK_FILE, *protected) if not is_pattern(entry))
    patterns = [(entry[0] != "!", fold(entry).split("/")[1:]) for entry in protected if is_pattern(entry)]
    return tuple(literals), patterns


def _matches(parts: list[str], names: list[str]) -> bool:
    """Whether the parts match the path, or a folder above it."""
    # How many names the parts so far can have taken.
    taken = [0]
    for part in parts:
        if part == ANY_FOLDERS:
            taken = list(range(taken[0], len(names) + 1))
        else:
            taken = [at + 1 for at in taken if at < len(names) and fnmatchcase(names[at], part)]
        if not taken:
            return False
    return True
