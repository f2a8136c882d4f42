"""Directives of nginx, Apache, HAProxy, OpenSSH and Caddy, in a file of their own or inside another."""

import re
from functools import cache

from shiproom.scanner import tls
from shiproom.scanner.algorithms import UNRESOLVED, Algorithm, rule_file
from shiproom.scanner.rulebook import expanded
from shiproom.scanner.settings import values
from shiproom.scanner.settings.entries import Word, blank
from shiproom.scanner.settings.found import Found
from shiproom.scanner.settings.templates import is_unknown, with_default
from shiproom.scanner.sighting import OFFERED

COMMENT = re.compile(r"(?:^|(?<=[\s;{}]))#[^\n]*")
FORMS = {
    "nginx": r"(?<![\w$\"'.-])(?P<name>{})\s++(?![=:])(?P<value>[^;]{{0,4000}}[^;\s])\s*+;",
    "apache": r"(?im)^[ \t]*+(?P<name>{})[ \t]++(?![=:])(?P<value>(?:\\\n|[^\n])*[^\s\\])",
    "haproxy": r"(?<!\S)(?P<name>{})(?!\S)(?:(?<!\d)[ \t]+(?P<value>\S+))?",
    "openssh": r"(?im)^[ \t]*+(?P<name>{})[ \t=]++(?P<value>[^\n]*\S)",
    "postgresql": r"(?m)^[ \t]*+(?P<name>{})(?:[ \t]++\S++){{2,4}}?[ \t]++(?P<value>md5)(?!\S)",
    "caddy": r"(?m)^[ \t]*+(?P<name>{})[ \t]++(?P<value>[^\n]*\S)",
}
HAPROXY_LINE = re.compile(r"[ \t]*(bind|server|default-server|ssl-default-\S+)\s")
# Other programs have a `ciphers` too, with TLS suites.
TLS_SUITES = re.compile(r"[A-Z]{3}|:")


@cache
def directives(server: str) -> tuple[re.Pattern[str], dict[str, str]]:
    readers = expanded(rule_file("servers")[server])
    names = "|".join(name.replace(" ", r"\s+") for name in readers)
    return re.compile(FORMS[server].format(names)), {name.lower(): each for name, each in readers.items()}


def read_directives(text: Word, found: Found, form: str) -> set[int]:
    """Gives the lines on which it found one."""
    code, lines = COMMENT.sub(blank, text.text), set()
    for server in ["caddy"] if form == "caddy" else [each for each in FORMS if each != "caddy"]:
        pattern, readers = directives(server)
        for match in pattern.finditer(code):
            start, part = match.start("name"), "value" if match["value"] else "name"
            if server == "haproxy" and not HAPROXY_LINE.match(code, code.rfind("\n", 0, start) + 1):
                continue
            name, value = " ".join(match["name"].split()), Word(match[part], text.start + match.start(part))
            if server == "openssh" and name.lower() == "ciphers" and TLS_SUITES.search(value.text):
                continue
            algorithms = judged(readers[name.lower()], value)
            end = text.start + match.end()
            shown = found.source.text(text.start + match.end("name"), end) or " "
            found.add(
                server,
                Word(name, text.start + start),
                value,
                algorithms,
                shown=shown,
                operation=OFFERED,
                end=end,
            )
            lines.add(found.source.line(text.start + start))
    return lines


def judged(reader: str, value: Word) -> list[Algorithm]:
    value = with_default(value.unquoted())
    if is_unknown(value) or re.search(r"\{[$\w]", value.text):
        # Whatever is filled in, the names beside it are offered too.
        known = " ".join(name for name in re.split(r"[\s,:]+", value.text) if not re.search(r"[${}]", name))
        is_list = reader in ("ssh", "ciphers") and not value.text.startswith("-")
        named = values.READERS[reader](known) or () if is_list else ()
        return [*(each for each in named if each.status == "broken"), UNRESOLVED]
    words = re.sub(r"[\"'\\]", " ", value.text).strip()
    return tls.assess(reader, [words]) if reader in tls.READERS else values.READERS[reader](words) or []
