"""The runtime versions that a repository pins, and whether they can make a hybrid TLS handshake."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

Version = tuple[int, ...]

# The first version of each runtime that offers X25519MLKEM768 by default. Python's comes from OpenSSL.
FIRST_HYBRID: dict[str, Version] = {
    "Node": (24, 7),
    "Go": (1, 24),
    "Java": (27,),
    "Python": (3, 7),
    # Its official image has OpenSSL 3.5 from this version on, as these systems have.
    "nginx": (1, 29),
    "Debian": (13,),
    "Ubuntu": (25, 10),
    "Alpine": (3, 22),
}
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
    "Debian": {"stretch": "9", "buster": "10", "bullseye": "11", "bookworm": "12", "trixie": "13"},
    "Ubuntu": {"bionic": "18.04", "focal": "20.04", "jammy": "22.04", "noble": "24.04"},
    "Node": {"fermium": "14", "gallium": "16", "hydrogen": "18", "iron": "20", "jod": "22", "krypton": "24"},
}
IMAGES = {
    "Node": r"node(js)?",
    "Go": r"golang",
    "Java": r"openjdk|eclipse-temurin|amazoncorretto|sapmachine|zulu-openjdk\S*|java",
    "Python": r"python",
    "nginx": r"nginx(-unprivileged)?",
    **{system: system.lower() for system in SYSTEMS},
}
_TOOLS = {"Node": "node(?:js)?", "Go": "go(?:lang)?", "Java": "java", "Python": "python"}
_LINE = r"^[ \t]*([^#\s][^#\r\n]*)"
# A file's name, the runtime, and a pattern whose group is the version or the range.
DECLARATIONS = (
    (r"\.nvmrc|\.node-version", "Node", _LINE),
    (r"package\.json", "Node", r'"(?:engines|volta)"\s*:\s*\{[^}]*?"node"\s*:\s*"([^"]*)"'),
    (r"go\.(mod|work)", "Go", r"^go[ \t]+(\S+)"),
    (r"\.python-version", "Python", _LINE),
    (r"runtime\.txt", "Python", r"^python-(\S+)"),
    (r"pyproject\.toml|Pipfile", "Python", r"""^(?:requires-python|python(?:_version)?) *= *["']([^"']*)"""),
    (r"setup\.(py|cfg)", "Python", r"""python_requires *= *["']?([^"'\r\n]*)"""),
    (r"\.java-version", "Java", _LINE),
    (r"\.sdkmanrc", "Java", r"^java *= *(\S+)"),
    (r"pom\.xml", "Java", r"<(?:(?:maven\.compiler\.)?(?:release|target)|java\.version)>\s*([\d.]+)"),
    (
        r"build\.gradle(\.kts)?",
        "Java",
        r"(?:JavaLanguageVersion\.of\(|jvmToolchain\(|(?:source|target)Compatibility\b[^\d\n]*)(\d[\d._]*)",
    ),
    *((r"\.tool-versions", runtime, rf"^{tool}[ \t]+(\S+)") for runtime, tool in _TOOLS.items()),
)
CONTAINER_FILE = re.compile(r"(?i)(.*\.)?(Docker|Container)file([.-].*)?")
COMPOSE_FILE = re.compile(r"(docker-)?compose[\w.-]*\.ya?ml")
DEPLOYMENT_FOLDERS = ("docker", "deploy", "deployment", "build")
_BASE = re.compile(r"(?im)^[ \t]*FROM[ \t]+(?:--\S+[ \t]+)*(\S+)(?:[ \t]+AS[ \t]+(\S+))?")
_ARGUMENT = re.compile(r"""(?im)^[ \t]*ARG[ \t]+(\w+)=["']?([^\s"']+)""")
_NUMBER = re.compile(r"\d+(?:[._]\d+)*")


@dataclass(frozen=True)
class RuntimePin:
    path: str
    line: int
    runtime: str
    # The oldest that it allows. `(24,)` stands for the latest 24.
    version: Version
    written: str

    @property
    def offers_hybrid(self) -> bool:
        return self.version >= FIRST_HYBRID[self.runtime][: len(self.version)]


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
    patterns = (CONTAINER_FILE.pattern, COMPOSE_FILE.pattern, *(pattern for pattern, _, _ in DECLARATIONS))
    return any(re.fullmatch(pattern, name) for pattern in patterns)


def read_pins(path: str, data: bytes) -> Iterator[RuntimePin]:
    """A pin that names no version, such as `latest`, is left out."""
    name, content = path.rpartition("/")[2], data.decode("utf-8-sig", errors="replace")
    found = [
        (match.start(1), runtime, match[1].strip(), match[1].strip())
        for file, runtime, pattern in DECLARATIONS
        if re.fullmatch(file, name)
        for match in re.finditer(pattern, content, re.MULTILINE)
    ]
    for offset, image, is_run in _images(name, content):
        # A Go program carries the runtime of the stage that built it.
        found += [(offset, each, tag, image) for each, tag in _in_image(image) if is_run or each == "Go"]
    for offset, runtime, allowed, written in found:
        if version := _oldest(runtime, allowed):
            yield RuntimePin(path, content.count("\n", 0, offset) + 1, runtime, version, written)


def _images(name: str, content: str) -> Iterator[tuple[int, str, bool]]:
    """Each image's offset and name, and whether it is one that runs."""
    if COMPOSE_FILE.fullmatch(name):
        for match in re.finditer(r"""(?m)^[ \t]+image:[ \t]*["']?([^\s"']+)""", content):
            yield match.start(1), match[1], True
    if CONTAINER_FILE.fullmatch(name):
        defaults, wanted = dict(_ARGUMENT.findall(content)), None
        for stage in reversed(list(_BASE.finditer(content))):
            image = re.sub(
                r"\$\{?(\w+)(?::-([^}]*))?\}?", lambda use: defaults.get(use[1], use[2] or ""), stage[1]
            )
            is_run = wanted is None or wanted == (stage[2] or "").lower()
            wanted = image.lower() if is_run else wanted
            yield stage.start(1), image, is_run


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
        if number := _NUMBER.search(lower) or _NUMBER.search(option):
            starts.append(tuple(map(int, re.split("[._]", number[0]))))
    oldest = min(starts, default=())
    # Java 8 was also called 1.8.
    return oldest[1:] if runtime == "Java" and oldest[:1] == (1,) else oldest
