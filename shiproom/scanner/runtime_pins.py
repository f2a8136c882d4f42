"""The runtime versions that a repository pins, and whether they can make a hybrid TLS handshake."""

import re
from collections.abc import Callable, Collection, Iterator
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from shiproom.scanner.algorithms import rule_file
from shiproom.scanner.model import Hybrid
from shiproom.scanner.source import BOM

Version = tuple[int, ...]
# An image that runs, one version, a range within one major version, or only the oldest that will do.
PinKind = Literal["image", "version", "range", "minimum"]

SYSTEMS = ("Debian", "Ubuntu", "Alpine")
# For each language, the pins that bear on its TLS. Node, Go and Java bring their own.
RUNTIMES = {
    **dict.fromkeys(("javascript", "typescript", "tsx"), ("Node",)),
    "go": ("Go",),
    "java": ("Java",),
    "python": ("Python", *SYSTEMS),
    "nginx": ("nginx", *SYSTEMS),
}
CODE_NAMES = {
    "Debian": {
        "jessie": "8",
        "stretch": "9",
        "buster": "10",
        "bullseye": "11",
        "bookworm": "12",
        "trixie": "13",
    },
    "Ubuntu": {"bionic": "18.04", "focal": "20.04", "jammy": "22.04", "noble": "24.04", "resolute": "26.04"},
    "Node": {"fermium": "14", "gallium": "16", "hydrogen": "18", "iron": "20", "jod": "22", "krypton": "24"},
}
IMAGES = {
    "Node": r"node(js)?",
    "Go": r"golang",
    "Java": r"openjdk|eclipse-temurin|amazoncorretto|sapmachine|zulu-openjdk\S*|liberica-openj\S*|java",
    "Python": r"python",
    "nginx": r"nginx(-unprivileged)?",
    **{system: system.lower() for system in SYSTEMS},
}
_TOOLS = {"Node": "node(?:js)?", "Go": "go(?:lang)?", "Java": "java", "Python": "python"}
_LINE = r"^[ \t]*([^#\s](?:[^#\r\n]*[^#\s])?)"
# A file's name, the runtime, and a pattern whose group is the version or the range.
DECLARATIONS = (
    (r"\.nvmrc|\.node-version", "Node", _LINE),
    (r"package\.json", "Node", r'"(?:engines|volta)"\s*:\s*\{[^}]*?"node"\s*:\s*"([^"]*)"'),
    (r"go\.(mod|work)", "Go", r"^go[ \t]+([^\s/]+)"),
    (r"\.python-version", "Python", _LINE),
    (r"runtime\.txt", "Python", r"^python-(\S+)"),
    (r"pyproject\.toml|Pipfile", "Python", r"""^(?:requires-python|python(?:_version)?) *= *["']([^"']*)"""),
    (r"setup\.(py|cfg)", "Python", r"""python_requires *= *["']?([^"'\r\n]*)"""),
    (r"\.java-version", "Java", _LINE),
    (r"system\.properties", "Java", r"^java\.runtime\.version *= *(\S+)"),
    (r"\.sdkmanrc", "Java", r"^java *= *(\S+)"),
    (r"pom\.xml", "Java", r"<(?:(?:maven\.compiler\.)?(?:release|target)|java\.version)>\s*([\d.]+)"),
    (
        r"build\.gradle(\.kts)?",
        "Java",
        r"(?:JavaLanguageVersion\.of\(|jvmToolchain\(|(?:source|target)Compatibility\b[^\d\n]*)(\d[\d._]*)",
    ),
    *((r"\.tool-versions", runtime, rf"^{tool}[ \t]+(\S+)") for runtime, tool in _TOOLS.items()),
)
# What these say is the oldest version that the code is written for. It may run on any later one.
MINIMUMS = re.compile(r"go\.(mod|work)|pyproject\.toml|setup\.(py|cfg)|pom\.xml|build\.gradle(\.kts)?")
CONTAINER_FILE = re.compile(r"(?i:(.*\.)?(Docker|Container)file([.-].*)?(?<!\.dockerignore)(?<!\.md))")
COMPOSE_FILE = re.compile(r"(docker-)?compose[\w.-]*\.ya?ml")
PIN_FILES = re.compile(
    "|".join([CONTAINER_FILE.pattern, COMPOSE_FILE.pattern, *(file for file, _, _ in DECLARATIONS)])
)
DEPLOYMENT_FOLDERS = ("docker", "deploy", "deployment", "build")
_BASE = re.compile(r"(?im)^[ \t]*FROM[ \t]+(?:--\S+[ \t]+)*(\S+)(?:[ \t]+AS[ \t]+(\S+))?")
_ARGUMENT = re.compile(r"""(?im)^[ \t]*ARG[ \t]+(\w+)=["']?([^\s"']+)""")
_NUMBER = re.compile(r"\d+(?:[._]\d+)*")
_ONE_MAJOR = re.compile(r"[~^=v ]*\d+(\.[\dx*]+)*|>= ?(?P<low>\d+)[\d.]* < ?(?P<high>\d+)(\.0)*")
MAX_PINS = 1000
_LATEST = (10**9,)


def version_in(text: str) -> Version:
    number = _NUMBER.search(text)
    return tuple(int(part[:9]) for part in re.split("[._]", number[0])) if number else ()


def _ranges(runtime: str, answer: str) -> list[tuple[Version, Version]]:
    written = (each.partition("-") for each in rule_file("runtimes")["versions"][runtime].get(answer, ()))
    return [(version_in(start), version_in(end) or _LATEST * 2) for start, _, end in written]


def has_hybrid(runtime: str, version: Version) -> Hybrid:
    """`(24,)` stands for the latest 24."""
    yes, maybe = (
        any(start <= version + _LATEST < end for start, end in _ranges(runtime, answer))
        for answer in ("yes", "maybe")
    )
    return "yes" if yes else "unknown" if maybe else "no"


def first_hybrid(runtime: str, after: Version) -> str:
    """The next version that has a hybrid, if any has."""
    return next((".".join(map(str, start)) for start, _ in _ranges(runtime, "yes") if start > after), "")


# From this version on, all have the hybrid.
FIRST_HYBRID: dict[str, Version] = {runtime: _ranges(runtime, "yes")[-1][0] for runtime in IMAGES}


class RuntimePin(NamedTuple):
    path: str
    line: int
    runtime: str
    # The oldest that it allows. `(24,)` stands for the latest 24, and `()` for a tag such as `latest`.
    version: Version
    written: str
    kind: PinKind
    # Where it is written, in characters of `text_of` the file.
    span: tuple[int, int]

    @property
    def offers_hybrid(self) -> bool:
        if self.kind == "minimum":
            return self.version >= FIRST_HYBRID[self.runtime][: len(self.version)]
        return has_hybrid(self.runtime, self.version) == "yes"


def pins_for(
    path: str, language: str, read: Callable[[str], bytes], paths: Collection[str]
) -> list[RuntimePin]:
    """The pins for one file, nearest first: in its folder, those above it, and their deployment folders."""
    above = list(PurePosixPath(path).parents)
    folders = [each for folder in above for each in (folder, *(folder / name for name in DEPLOYMENT_FOLDERS))]
    rank = {str(folder) if folder.name else "": at for at, folder in enumerate(folders)}
    near = sorted((rank[folder], each) for each in paths if (folder := each.rpartition("/")[0]) in rank)
    pins: list[RuntimePin] = []
    seen: set[str] = set()
    for _, each in near:
        name = each.rpartition("/")[2]
        # A module's own go.mod, .nvmrc or Dockerfile takes the place of one further up.
        if name not in seen and declares_pins(name):
            found = [pin for pin in read_pins(each, read(each)) if pin.runtime in RUNTIMES.get(language, ())]
            pins += found
            seen.update([name] if found else [])
    return pins


def declares_pins(name: str) -> bool:
    return PIN_FILES.fullmatch(name) is not None


def text_of(data: bytes) -> str:
    """A byte order mark turns into a line break, so that the first line starts as the others do."""
    content = data.decode(errors="surrogateescape")
    return re.sub("[\udc80-\udcff]", "?", "\n" + content[1:] if content[:1] == "\ufeff" else content)


def read_pins(path: str, data: bytes) -> Iterator[RuntimePin]:
    """A pin that names no version, such as `latest`, is left out."""
    return (pin for pin in all_pins(path, data) if pin.version)


def all_pins(path: str, data: bytes) -> Iterator[RuntimePin]:
    name, content = path.rpartition("/")[2], text_of(data)
    found: list[tuple[tuple[int, int], str, str, str, PinKind]] = [
        (match.span(1), runtime, match[1].strip(), match[1].strip(), _kind(name, match))
        for file, runtime, pattern in DECLARATIONS
        if re.fullmatch(file, name)
        for match in re.finditer(pattern, content, re.MULTILINE)
    ]
    if name == "go.mod" and not found and (module := re.search(r"(?m)^module\b", content)):
        found = [(module.span(), "Go", "1.16", "1.16, since it has no `go` line", "minimum")]
    for span, image, is_run in _images(name, content):
        # A Go program carries the runtime of the stage that built it.
        found += [
            (span, each, tag, image, "image") for each, tag in _in_image(image) if is_run or each == "Go"
        ]
    for span, runtime, allowed, written, kind in found[:MAX_PINS]:
        yield RuntimePin(
            path, line_at(data, content, span[0]), runtime, _oldest(runtime, allowed), written, kind, span
        )


def line_at(data: bytes, content: str, offset: int) -> int:
    return content.count("\n", int(data.startswith(BOM)), offset) + 1


def _kind(name: str, declared: re.Match[str]) -> PinKind:
    if MINIMUMS.fullmatch(name):
        return "minimum"
    if name != "package.json" or declared[0].startswith('"volta"'):
        return "version"
    closed = _ONE_MAJOR.fullmatch(declared[1].strip())
    is_closed = closed and (not closed["low"] or int(closed["high"][:9]) == int(closed["low"][:9]) + 1)
    return "range" if is_closed else "minimum"


def _images(name: str, content: str) -> Iterator[tuple[tuple[int, int], str, bool]]:
    """Each image's place and name, and whether it is one that runs."""
    if COMPOSE_FILE.fullmatch(name):
        for match in re.finditer(r"""(?m)^[ \t]+image:[ \t]*["']?([^\s"']+)""", content):
            yield match.span(1), match[1], True
    if CONTAINER_FILE.fullmatch(name):
        defaults, wanted = dict(_ARGUMENT.findall(content)), None
        for stage in reversed(list(_BASE.finditer(content))):
            image = re.sub(
                r"\$\{?(\w+)(?::-([^}]*))?\}?", lambda use: defaults.get(use[1], use[2] or ""), stage[1]
            )
            is_run = wanted is None or wanted == (stage[2] or "").lower()
            wanted = image.lower() if is_run else wanted
            yield stage.span(1), image, is_run


def _in_image(image: str) -> Iterator[tuple[str, str]]:
    name, _, tag = image.partition("@")[0].rpartition("/")[2].partition(":")
    for runtime, pattern in IMAGES.items():
        if re.fullmatch(pattern, name):
            yield runtime, tag.partition("-")[0] if not tag.startswith("alpine") else ""
        # As in distroless/nodejs20-debian12 and ubi9/openjdk-17.
        elif runtime not in SYSTEMS and (numbered := re.match(rf"(?:{pattern})-?(?P<version>\d+)", name)):
            yield runtime, numbered["version"]
    if alpine := re.search(r"alpine(\d[\d.]*)", tag):
        yield "Alpine", alpine[1]
    for system in ("Debian", "Ubuntu"):
        if name != system.lower():
            yield from ((system, word) for word in tag.split("-") if word in CODE_NAMES[system])


def _oldest(runtime: str, allowed: str) -> Version:
    """The lowest version in a range such as `^20.9 || >=22` or `>=3.9,<4`."""
    named = CODE_NAMES.get(runtime, {}).get(allowed.lower().rpartition("/")[2], allowed)
    starts = []
    for option in named.split("||"):
        lower = re.sub(r"(<=?|!=| - )\s*v?[\d.x*]+", "", option)
        if start := version_in(lower) or version_in(option):
            starts.append(start)
    oldest = min(starts, default=())
    # Java 8 was also called 1.8.
    return oldest[1:] if runtime == "Java" and oldest[:1] == (1,) else oldest
