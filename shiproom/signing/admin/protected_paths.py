"""Turns .gitignore patterns, as people write them, into the entries of a policy's `protected` list."""

import re
from collections.abc import Sequence

from shiproom.errors import ShiproomError
from shiproom.repo.paths import PROTECTED
from shiproom.verify.patterns import ANY_FOLDERS, is_pattern, is_protected
from shiproom.verify.records import Policy


def protected_entries(policy: Policy, patterns: Sequence[str] = ()) -> tuple[str, ...]:
    """What the policy protects already, then `patterns`, then in scoped mode the CI files."""
    entries = [*policy.protected, *map(to_entry, patterns)]
    if policy.mode == "scoped":
        # A policy may hold `src/*.py` or `.` as a plain name, which is not what its author meant.
        meant = [e or "." for e in policy.protected if not is_pattern(e) and re.search(r"^\.?$|[*?\[]", e)]
        # The last match decides, so no `!pattern` can lift a built-in one.
        entries = [*map(to_entry, filter(_is_usable, meant)), *entries, *map(to_entry, PROTECTED)]
    return tuple(reversed(dict.fromkeys(reversed(entries))))


def without_ci_files(entries: Sequence[str]) -> tuple[str, ...]:
    """For a policy that enters crypto mode. An older one holds its CI files as plain names."""
    built_in = tuple(map(to_entry, PROTECTED))
    return tuple(
        entry
        for entry in entries
        if entry not in built_in and (is_pattern(entry) or not is_protected(entry.encode(), built_in))
    )


def to_entry(pattern: str) -> str:
    text = pattern.strip()
    negation, text = ("!", text[1:]) if text.startswith("!") else ("", text)
    # These two are how .gitignore writes what `fnmatch` puts in brackets.
    text = re.sub(
        r"\\([*?\[])|\\([ #!\]])", lambda m: f"[{m[1]}]" if m[1] else m[2], text.replace("[^", "[!")
    )
    parts = [part for part in text.split("/") if part not in ("", ".")]
    if not _is_usable(text):
        raise ShiproomError(
            f"Cannot protect {pattern!r}. Give a path or a .gitignore pattern inside the repository, with / "
            "between folders and no named character class, such as src/crypto or 'src/*.py'."
        )
    if "/" not in text.rstrip("/") and parts:
        parts.insert(0, ANY_FOLDERS)
    if parts[-1:] == [ANY_FOLDERS]:
        parts[-1] = "*"
    elif text.endswith("/") or not parts:
        parts.append("*")
    return f"{negation}/{'/'.join(parts)}"


def _is_usable(text: str) -> bool:
    return bool(text) and text.isprintable() and not re.search(r"(^|/)\.\.(/|$)|\\|\[\[:", text)
