"""The versions that a repository pins of the programs in products.yaml, and whether they have a hybrid."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from shiproom.roles.migrator.recipes.questions import Question
from shiproom.roles.migrator.recipes.source import NotMechanical, SourceTree
from shiproom.scanner.runtime_pins import (
    CONTAINER_FILE,
    FIRST_HYBRID,
    Version,
    pins_for,
    read_pins,
    version_in,
)
from shiproom.templates.packaged import load_yaml

DEPLOYMENT_FILE = rf"{CONTAINER_FILE.pattern}|.*\.(ya?ml|tf|nomad|hcl)"
NOT_DEPLOYED = re.compile(r"(^|/)(tests?|e2e|examples?|docs?|vendor|node_modules|\.devcontainer)/")
# `NAME:TAG`, or Helm's `repository: NAME` with `tag: TAG` below it.
IMAGE = (
    r"""(?i:\bfrom|image|repository)\b[^\n#]*?(?<![\w.-])(?:{})"""
    r"""(?::|["']?[ \t\r]*\n(?:.*\n){{0,3}}?[ \t]*tag:[ \t]*["']?)(?P<tag>[\w.-]+)"""
)
LATEST = (10**9,)

Rules = dict[str, Any]


class Pin(NamedTuple):
    path: str
    line: int
    name: str
    written: str
    version: Version
    needs: Sequence[str]

    @property
    def has_hybrid(self) -> bool:
        """`2.8` stands for the latest 2.8, and a tag without a number for the latest of all."""
        ranges = (each.partition("-") for each in self.needs)
        own = self.version + LATEST
        return any(version_in(start) <= own < (version_in(end) or LATEST * 2) for start, _, end in ranges)

    @property
    def objection(self) -> str:
        starts = (each.partition("-")[0] for each in self.needs)
        needed = next(start for start in starts if version_in(start) > self.version)
        return (
            f"{self.path}:{self.line} pins {self.name} to {self.written[:60]}, "
            f"and the hybrid key exchange needs {self.name} {needed} or later"
        )


@cache
def products() -> dict[str, Rules]:
    return dict(load_yaml(Path(__file__).with_suffix(".yaml").read_bytes()))


def questions_for(product: str) -> list[Question]:
    rules = products()[product]
    return [Question.named(name, runtime=rules.get("runtime", "")) for name in rules["questions"]]


def check_pins(product: str, path: str, repository: SourceTree) -> None:
    rules = products()[product]
    found = [(row, _nearest(rules, row, path, repository)) for row in rules.get("pins", ())]
    pins = [pin for row, pins in found if row.get("exact") for pin in pins] or [
        *_runtime_pins(product, path, repository),
        *(pin for _, pins in found for pin in pins),
        *(_nearest(rules, {}, path, repository) if "installed" in rules else ()),
    ]
    for pin in pins:
        if not pin.has_hybrid:
            raise NotMechanical(pin.objection)


def _runtime_pins(product: str, path: str, repository: SourceTree) -> Iterator[Pin]:
    """Those that fall short, going by the scanner's table."""
    language = products()[product].get("language")
    pins = pins_for(path, language, repository.read, repository.paths) if language else []
    # The `go` line is what changes, and a flag is read by the image's Java, whatever the code was built for.
    if product == "go-module" or (product == "jvm" and any(pin.kind == "image" for pin in pins)):
        pins = [pin for pin in pins if pin.kind != "minimum"]
    for pin in pins:
        if not pin.offers_hybrid:
            first = ".".join(map(str, FIRST_HYBRID[pin.runtime]))
            yield Pin(pin.path, pin.line, pin.runtime, pin.written, pin.version, [f"{first}-"])


def _nearest(rules: Rules, row: Rules, path: str, repository: SourceTree) -> list[Pin]:
    """From the file itself, or else from the smallest folder around it that has any."""

    def shared(other: str) -> int:
        return -len(posixpath.commonpath([path, other]))

    names = re.compile(row.get("files", DEPLOYMENT_FILE))
    files = [
        other
        for other in sorted(repository.paths)
        if names.fullmatch(posixpath.basename(other)) and not NOT_DEPLOYED.search(other[-shared(other) :])
    ]
    for _, level in groupby(sorted(files, key=shared), key=shared):
        if pins := [pin for other in level for pin in _read(rules, row, other, repository.read(other))]:
            return pins
    return []


def _read(rules: Rules, row: Rules, path: str, data: bytes) -> Iterator[Pin]:
    """An empty row asks for the system that a Dockerfile installs the program on."""
    text = _with_defaults(re.sub(r"(?m)^[ \t]*#.*", "", data.decode("utf-8-sig", "replace")))
    is_installed = CONTAINER_FILE.fullmatch(posixpath.basename(path)) and re.search(
        rules.get("installed", ""), text
    )
    if not row:
        yield from _systems(rules, path, data) if is_installed else ()
    elif is_installed or not row.get("system"):
        for match in re.finditer(row.get("pattern") or IMAGE.format(row["image"]), text):
            group = "tag" if "image" in row else 1
            line, written = text.count("\n", 0, match.start(group)) + 1, match[group]
            # A tag that names its system says more than the program's version does.
            systems = _systems(rules, path, f"FROM image:{written}".encode())
            version = version_in(re.sub(r"alpine[\d.]*", "", written))
            yield from [pin._replace(line=line, written=written) for pin in systems] or [
                Pin(path, line, row["name"], written, version, row["needs"])
            ]


def _systems(rules: Rules, path: str, dockerfile: bytes) -> Iterator[Pin]:
    for pin in read_pins("Dockerfile", dockerfile):
        if first := rules.get("systems", {}).get(pin.runtime):
            yield Pin(path, pin.line, pin.runtime, pin.written, pin.version, [f"{first}-"])


def _with_defaults(text: str) -> str:
    """`${NAME}` as a Dockerfile's ARG sets it, and `${NAME:-default}`."""
    values: dict[str, str] = dict(re.findall(r"""(?im)^[ \t]*ARG[ \t]+(\w+)=["']?([^\s"']+)""", text))
    return re.sub(r"\$\{?(\w+)(?::-([^}\n]*))?\}?", lambda use: values.get(use[1]) or use[2] or use[0], text)
