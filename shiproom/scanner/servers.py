"""Settings of nginx, Apache, HAProxy and OpenSSH."""

import re
from collections.abc import Iterator
from functools import cache

from shiproom.scanner import tls
from shiproom.scanner.algorithms import POST_QUANTUM, UNRESOLVED, Algorithm, identify, rule_file
from shiproom.scanner.rulebook import expanded
from shiproom.scanner.sighting import Sighting
from shiproom.scanner.source import BOM, Source

COMMENT = re.compile(rb"(?:^|(?<=[\s;{}]))#[^\n]*|^" + BOM + rb"(?:#[^\n]*)?")
FORMS = {
    "nginx": r"(?<![\w$\"'-])(?P<name>{})\s++(?P<value>[^;]{{0,4000}}[^;\s])\s*+;",
    "apache": r"(?im)^[ \t]*+(?P<name>{})[ \t]++(?P<value>(?:\\\r?\n|[^\r\n])*[^\s\\])",
    "haproxy": r"(?<!\S)(?P<name>{})(?!\S)(?:(?<!\d)[ \t]+(?P<value>\S+))?",
    "openssh": r"(?im)^[ \t]*+(?P<name>{})[ \t=]++(?P<value>[^\r\n]*\S)",
}
HAPROXY_LINE = re.compile(rb"[ \t]*(bind|server|default-server|ssl-default-\S+)\s")
TEMPLATED = re.compile(r"\$\{?\w|\{\{|<%")


@cache
def directives(server: str) -> tuple[re.Pattern[bytes], dict[str, str]]:
    readers = expanded(rule_file("servers")[server])
    names = "|".join(name.replace(" ", r"\s+") for name in readers)
    return re.compile(FORMS[server].format(names).encode()), {
        name.lower(): each for name, each in readers.items()
    }


def settings(source: Source) -> Iterator[tuple[str, Sighting]]:
    """Each with the server whose directive it is."""
    text = COMMENT.sub(lambda comment: b" " * len(comment[0]), source.data)
    for server in FORMS:
        pattern, readers = directives(server)
        for match in pattern.finditer(text):
            start, part = match.start("name"), "value" if match["value"] else "name"
            if server == "haproxy" and not HAPROXY_LINE.match(text, text.rfind(b"\n", 0, start) + 1):
                continue
            name = " ".join(match["name"].decode().split())
            value = re.sub(r"[\"'\\]", " ", match[part].decode(errors="replace"))
            literal, snippet = (
                source.locate(*match.span(part)),
                " ".join(source.text(start, match.end()).split()),
            )
            for algorithm in judged(readers[name.lower()], value):
                yield server, Sighting(start, match.end(), name, algorithm, "", literal, snippet=snippet)


def judged(reader: str, value: str) -> list[Algorithm]:
    if TEMPLATED.search(value):
        return [UNRESOLVED]
    return ssh_algorithms(value.strip()) if reader == "ssh" else tls.assess(reader, [value])


def ssh_algorithms(value: str) -> list[Algorithm]:
    if value.startswith("-"):
        return []
    offered = [each for name in value.lstrip("+^").split(",") for each in identify(name.strip())]
    if offered and offered[0].family in POST_QUANTUM:
        offered = [each for each in offered if each.status != "vulnerable"]
    return list(dict.fromkeys(offered))
