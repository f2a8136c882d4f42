"""Reads the settings of one file. The result depends on nothing but the file's path and content."""

import re
from contextlib import suppress

from shiproom.scanner.settings.commands import template_functions
from shiproom.scanner.settings.entries import Entry, Malformed, Word, blank, plain_text
from shiproom.scanner.settings.formats import SHEBANG, format_of
from shiproom.scanner.settings.found import Found
from shiproom.scanner.settings.keys import pattern
from shiproom.scanner.settings.lines import COMMENT
from shiproom.scanner.settings.templates import without_actions
from shiproom.scanner.settings.walk import Walk
from shiproom.scanner.source import Source

RUNS_PROGRAM = re.compile(r"(?m)^[ \t]*(openssl|ssh-keygen|keytool|sed) ")
GO_SWITCHES = re.compile(r"(?m)^[ \t]*godebug[ \t]*(?:\(([^()]*)\)|(\S+))")


def read_settings(source: Source) -> Found:
    found, text = Found(source), plain_text(source.data)
    form = format_of(source.path) or ("shell" if SHEBANG.match(text.text) else "")
    if form == "go.mod":
        Walk(found, form).entries(go_switches(text), "")
        return found
    walk, plain = Walk(found, form or "conf"), without_actions(text)
    try:
        walk.text(plain, form)
    except Malformed as error:
        walk.salvage(plain, error)
    template_functions(text, found)
    if not form:
        # A script need not say that it is one.
        if not text.text.startswith("#!") and RUNS_PROGRAM.search(plain.text):
            with suppress(Malformed):
                Walk(found, "shell").text(plain, "shell")
        name_the_rest(plain, found)
    return found


def go_switches(text: Word) -> list[Entry]:
    code = re.sub(r"//.*", blank, text.text)
    entries = []
    for directive in GO_SWITCHES.finditer(code):
        start, end = directive.span(directive.lastindex or 0)
        for switch in re.compile(r"\S+").finditer(code, start, end):
            entries.append(Entry("godebug", text.start + switch.start(), [text.part(*switch.span())]))
    return entries


def name_the_rest(text: Word, found: Found) -> None:
    """In a format that we do not know, a line may set cryptography in a way that no reader saw."""
    for sign in pattern("unread").finditer(COMMENT.sub(blank, text.text)):
        if found.source.line(text.start + sign.start()) not in found.understood:
            found.gaps.append(
                (text.start + sign.start(), "may set cryptography, in a format that we do not read")
            )
            return
