"""One edit to a setting, with the words that the plan has for it."""

import re
from typing import NamedTuple

from shiproom.roles.migrator.recipes.source import Edit, EditableFile, NotMechanical
from shiproom.scanner.model import Use

GROUP = "X25519MLKEM768"
KEEPS_CLASSICAL = f"offer {GROUP} first, and keep the present groups after it for older clients"
RAISES_CEILING = "allow TLS 1.3, which the hybrid group needs"
RAISES_FLOOR = "refuse versions below TLS 1.2, which shuts out clients that know no other"
DROPS_SUITES = "stop offering broken suites, which shuts out clients that know no other"
# These bring no hybrid, so any version of the program can run them.
SHUTS_OUT = (RAISES_FLOOR, DROPS_SUITES)
TEMPLATE_BRANCH = re.compile(rb"(?:\{\{|\{%|<%|%\{)[-~\s]*(?:if|end\w*|(?P<other>else|elif|elsif))\b")


class Step(NamedTuple):
    edit: Edit
    words: str


def value_of(source: EditableFile, use: Use) -> Edit:
    """The setting's value, as an edit that changes nothing yet."""
    place = use.literal or use
    text = source.data[place.start_byte : place.end_byte].decode(errors="replace")
    if place.path != source.path or not text.isascii():
        raise not_covered(use)
    start = place.start_byte + len(text) - len(text.lstrip("\"' "))
    text = text.strip("\"' ")
    return Edit(source.path, start, start + len(text), text)


def rule_out_choice(source: EditableFile, use: Use) -> None:
    """A file that lets its users choose between old and new settings keeps the old ones on purpose."""
    data = source.data
    before = list(TEMPLATE_BRANCH.finditer(data, 0, use.start_byte))[-1:]
    after = TEMPLATE_BRANCH.search(data, use.end_byte)
    in_branch = any(each and each["other"] for each in (*before, after)) and data.count(use.api.encode()) > 1
    line = data[use.start_byte : use.end_byte] + data[use.end_byte :].partition(b"\n")[0]
    if in_branch or re.search(rb' \? "[^"]*" : "', line):
        raise NotMechanical(f"{use.path}:{use.line} is one of several choices, so it has a reason")


def not_covered(use: Use) -> NotMechanical:
    return NotMechanical(f"no recipe covers the setting at {use.path}:{use.line}")
