"""Envoy's `tls_params`. Its defaults are classical, and as a client it stops at TLS 1.2."""

import re
from collections.abc import Iterator
from dataclasses import replace

from shiproom.roles.migrator.recipes.mappings import add_before, entries_to
from shiproom.roles.migrator.recipes.source import Edit, EditableFile, NotMechanical
from shiproom.roles.migrator.recipes.steps import (
    GROUP,
    KEEPS_CLASSICAL,
    RAISES_CEILING,
    RAISES_FLOOR,
    Step,
    not_covered,
    value_of,
)
from shiproom.scanner.model import Use
from shiproom.scanner.settings.entries import Entry
from shiproom.scanner.settings.keys import spelled

DEFAULT_GROUPS = ["X25519", "P-256"]
CURVES, CEILING = "ecdh-curves", "tls-maximum-protocol-version"


def rewrite(source: EditableFile, use: Use) -> list[Step]:
    if spelled(use.api) == "tls-minimum-protocol-version":
        return [Step(replace(value_of(source, use), text="TLSv1_2"), RAISES_FLOOR)]
    *outer, _ = entries_to(source, use)
    if spelled(use.api) not in (CURVES, CEILING) or not outer:
        raise not_covered(use)
    params = outer[-1]
    own = {spelled(entry.key): entry for entry in params.children}
    if "compliance-policies" in own:
        raise NotMechanical(f"a compliance policy overrides the settings at {use.path}:{use.line}")
    types = [word.text for above in outer for e in above.children if e.key == "@type" for word in e.words]
    is_server = any(name.endswith("DownstreamTlsContext") for name in types)
    return list(_steps(source, params, own, is_server))


def _steps(source: EditableFile, params: Entry, own: dict[str, Entry], is_server: bool) -> Iterator[Step]:
    def add(name: str, sibling: Entry, value: str | list[str]) -> Edit:
        """Envoy takes both snake_case and camelCase."""
        key = name.replace("-", "_") if "_" in sibling.key else re.sub("-(.)", lambda m: m[1].upper(), name)
        return add_before(source, params, sibling, key, value)

    if CURVES not in own:
        yield Step(add(CURVES, own[CEILING], [GROUP, *DEFAULT_GROUPS]), KEEPS_CLASSICAL)
    else:
        yield from (Step(edit, KEEPS_CLASSICAL) for edit in _put_first(source, own[CURVES]))
    if CEILING in own:
        for word in own[CEILING].words:
            if word.text != "TLSv1_3":
                yield Step(Edit(source.path, word.start, word.end, "TLSv1_3"), RAISES_CEILING)
    elif not is_server:
        yield Step(add(CEILING, own[CURVES], "TLSv1_3"), RAISES_CEILING)


def _put_first(source: EditableFile, curves: Entry) -> Iterator[Edit]:
    """Where the list has the group already, or a draft of it, the names move up one place each."""
    names = [word.text for word in curves.words]
    if not names or not all(re.fullmatch(r"[\w:-]+", name) for name in names):
        raise NotMechanical(f"the curves in {source.path} are not a plain list")
    if any(":" in name and re.search("(?i)kyber|mlkem", name) for name in names):
        raise NotMechanical(f"the curves in {source.path} are not a plain list")
    if spare := [name for name in names if name == GROUP] or [n for n in names if "kyber" in n.lower()]:
        names.remove(spare[0])
        for word, name in zip(curves.words, [GROUP, *names], strict=True):
            yield from [Edit(source.path, word.start, word.end, name)] * (name != word.text)
        return
    start = curves.words[0].start
    before = source.data[source.data.rfind(b"\n", 0, start) + 1 : start].decode(errors="replace")
    quote = before[-1:] if before[-1:] in "\"'" else ""
    lead = before.removesuffix(quote)
    if ":" in names[0] or lead.rstrip().endswith(":"):
        # Envoy joins the items with colons, so one item may be a whole list.
        yield source.insert(start, f"{GROUP}:")
    elif lead.strip() == "-":
        yield source.insert(start, f"{GROUP}{quote}{source.newline}{before}")
    elif not lead.strip() and source.data[:start].rstrip(b" \t\r\n\"'").endswith(b"["):
        yield source.insert(start, f"{GROUP}{quote},{source.newline}{before}")
    elif lead.rstrip().endswith("["):
        yield source.insert(start, f"{GROUP}{quote}, {quote}")
    else:
        raise NotMechanical(f"the curves in {source.path} are not a plain list")
