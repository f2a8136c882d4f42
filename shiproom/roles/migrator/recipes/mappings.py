"""Finds a setting's place among the keys of a YAML, JSON or Terraform file, and adds a key beside it."""

import re
from collections.abc import Sequence

from shiproom.roles.migrator.recipes.source import Edit, EditableFile, NotMechanical
from shiproom.scanner.model import Use
from shiproom.scanner.settings.entries import Entry, Malformed, plain_text
from shiproom.scanner.settings.formats import format_of
from shiproom.scanner.settings.hcl import hcl_entries
from shiproom.scanner.settings.templates import without_actions
from shiproom.scanner.settings.yaml_files import json_entries, yaml_entries

PARSERS = {"terraform": hcl_entries, "json": json_entries}


def entries_to(source: EditableFile, use: Use) -> list[Entry]:
    """From the outermost entry down to the use's own."""
    parse = PARSERS.get(format_of(source.path), yaml_entries)
    try:
        if found := _search(parse(without_actions(plain_text(source.data))), use.start_byte):
            return found
    except Malformed:
        pass
    raise NotMechanical(f"the keys around {use.path}:{use.line} cannot be read")


def _search(entries: Sequence[Entry], start: int) -> list[Entry]:
    for entry in entries:
        if entry.key and entry.start == start:
            return [entry]
        # A ConfigMap holds a whole file in one value.
        inner = [each for word in entry.words if word.start < start < word.end for each in yaml_entries(word)]
        if found := _search([*entry.children, *inner], start):
            return [entry, *found]
    return []


def add_before(source: EditableFile, parent: Entry, sibling: Entry, key: str, value: str | list[str]) -> Edit:
    """In the sibling's layout and quotes."""
    data = source.data
    quote = '"' if data[sibling.start - 1 : sibling.start] == b'"' else ""
    start = sibling.start - (data[sibling.start - 1 : sibling.start] in (b'"', b"'"))
    before = data[data.rfind(b"\n", 0, start) + 1 : start].decode(errors="replace")
    starts_line = not before.strip(" \t-")
    gap = source.newline + before.replace("-", " ") if starts_line else " "
    if isinstance(value, str):
        written = quote + value + quote
    else:
        written = f"[{', '.join(quote + item + quote for item in value)}]"
    is_terraform = parent.key.startswith("resource.")
    in_braces = data[: parent.children[0].start].rstrip(b" \t\r\n\"'").endswith(b"{") and not is_terraform
    if "\\n" in before or not (starts_line or in_braces) or any(e.key == "<<" for e in parent.children):
        raise NotMechanical(f"`{key}` cannot be added to {source.path} in its layout")
    if is_terraform:
        # `terraform fmt` lines up the signs.
        width = len(re.split(rb"=", data[start:], maxsplit=1)[0]) - 1
        return source.insert(start, f'{key.ljust(width)} = "{value}"{gap}')
    return source.insert(start, f"{quote}{key}{quote}: {written}{',' * in_braces}{gap}")
