"""Which pin decides whether an implementation offers a hybrid, and what it says."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from shiproom.scanner.algorithms import rule_file
from shiproom.scanner.model import Hybrid
from shiproom.scanner.runtime_pins import (
    CONTAINER_FILE,
    SYSTEMS,
    RuntimePin,
    first_hybrid,
    has_hybrid,
    version_in,
)
from shiproom.scanner.runtimes.pin_files import PinFiles
from shiproom.scanner.runtimes.sites import MAIN, OPTS_IN, Site, implementations

# A program in one of these is not what its module is for.
SIDE_PROGRAM = re.compile(r"(^|/)_?(examples?|samples?|demos?|tools|hack|scripts|gen|bench\w*)/")
OWN_OPENSSL = re.compile(r"(?i)conda|mamba|uv python install")
PUBLISHED = re.compile(r'"(exports|files|types|typings|peerDependencies)"\s*:')
DEPLOYED = re.compile(r'"private"\s*:\s*true|"start"\s*:')
SWITCHED_ON = re.compile(rf"(?m)^[^#/\n]*\b{OPTS_IN}")
NEWER_DEFAULTS = re.compile(r"(?m)^[^/\n]*\bdefault=go(1\.\d+)")
LANGUAGE_NAMES = {"javascript": "Node", "go": "Go", "java": "Java", "python": "Python"}


class Answer(NamedTuple):
    hybrid: Hybrid
    evidence: str
    # What a yes or a no rests on.
    pin: RuntimePin | None = None


class Answers:
    """Each question is about the code in one folder. Several images give several answers."""

    def __init__(self, files: PinFiles, sites: Mapping[str, Sequence[Site]]) -> None:
        self.files = files
        self.of = cache(self._of)
        self._go_file = cache(self._deciding_go_file)
        self._go_facts = {
            (self._go_file(posixpath.dirname(path)), site.implementation): f"{path}:{site.line}"
            for path, found in sites.items()
            for site in found
            if site.implementation in (MAIN, OPTS_IN) and not self._is_side_program(path)
        }

    def _of(self, name: str, folder: str, is_sure: bool) -> list[Answer]:
        rules = implementations()[name]
        if rules["protocol"] == "SSH":
            return [self._of_library(name, folder)]
        if name == "Go":
            return self._of_go(folder)
        pins = self._deciding(name, folder)
        if not is_sure and not any(pin.kind == "image" for pin in pins):
            return []
        answers = [judged(pin) for pin in pins] or [Answer("unknown", unpinned(name))]
        other = next(self._libraries(folder, rules["replaced_by"]), None) if "replaced_by" in rules else None
        doubt = other and Answer("unknown", f"{says(other)}, which may do TLS in place of {name}")
        return [doubt if doubt and each.hybrid == "no" else each for each in answers]

    def _deciding(self, runtime: str, folder: str) -> list[RuntimePin]:
        """An image says what runs. A version file is believed only where there is no image."""
        levels = [
            [pin for path in paths for pin in self.files.pins(path)] for paths in self.files.around(folder)
        ]
        for is_built_here in (True, False):
            for pins in levels:
                images = [
                    pin
                    for pin in pins
                    if pin.kind == "image" and is_container_file(pin.path) == is_built_here
                ]
                own = self._python_systems(images) if runtime == "Python" else images
                if found := [pin for pin in own if runtime in ("Python", pin.runtime)]:
                    return found
        if runtime == "Python" or (runtime == "Node" and self._is_npm_library(folder)):
            return []
        chosen = (pin for pins in levels for pin in sorted(pins, key=lambda pin: pin.kind != "version"))
        found = [pin for pin in chosen if pin.runtime == runtime and pin.kind in ("version", "range")]
        # A platform installs the latest release that `^22.1` allows.
        return [
            pin._replace(version=pin.version[:1]) if pin.written.startswith(("^", ">")) else pin
            for pin in found[:1]
        ]

    def _python_systems(self, images: list[RuntimePin]) -> Iterator[RuntimePin]:
        """Python takes its TLS groups from the OpenSSL of the system that it runs on."""
        for place in dict.fromkeys((pin.path, pin.span) for pin in images):
            pins = {pin.runtime: pin for pin in images if (pin.path, pin.span) == place}
            content = self.files.text(place[0])
            system = next((pins[name] for name in SYSTEMS if name in pins), None)
            if python := pins.get("Python"):
                flavour = "Python Alpine image" if "alpine" in python.written else "Python image"
                yield system or python._replace(runtime=flavour)
            elif system and is_container_file(place[0]) and "python" in content:
                yield from [] if OWN_OPENSSL.search(content) else [system]

    def _is_npm_library(self, folder: str) -> bool:
        manifest = self.files.nearest(folder, "package.json")
        content = self.files.text(manifest) if manifest else ""
        return bool(PUBLISHED.search(content)) and not DEPLOYED.search(content)

    def _deciding_go_file(self, folder: str) -> str | None:
        """In a workspace, go.work speaks for the modules that it uses."""
        module = self.files.nearest(folder, "go.mod")
        work = module and self.files.nearest(posixpath.dirname(module), "go.work")
        if not (module and work):
            return module
        used = re.findall(r'(?m)^(?:use)?[ \t]*"?(\.[^\s"]*)', self.files.text(work))
        paths = {posixpath.normpath(posixpath.join(posixpath.dirname(work), each, "go.mod")) for each in used}
        return work if module in paths else module

    def _is_side_program(self, path: str) -> bool:
        module = self.files.nearest(posixpath.dirname(path), "go.mod") or ""
        return SIDE_PROGRAM.search(path.removeprefix(module.removesuffix("go.mod"))) is not None

    def _go_line(self, folder: str) -> RuntimePin | None:
        file = self._go_file(folder)
        return next(iter(self.files.pins(file)), None) if file else None

    def _of_go(self, folder: str) -> list[Answer]:
        """The `go` line sets the defaults, whichever Go builds the program."""
        if not (line := self._go_line(folder)):
            return [Answer("unknown", "no go.mod gives a `go` line")]
        if (line.path, MAIN) not in self._go_facts:
            return [Answer("unknown", f"{line.path} is a library's, and the program that imports it decides")]
        answer = judged(line)
        if answer.hybrid == "no" and (switch := self._go_switch(line.path, folder)):
            builders = [judged(pin) for pin in self._deciding("Go", folder) if pin.kind == "image"]
            return builders or [Answer("yes", f"{switch} turns the hybrid on")]
        return [answer]

    def _go_switch(self, file: str, folder: str) -> str | None:
        defaults = NEWER_DEFAULTS.search(self.files.text(file))
        if defaults and has_hybrid("Go", version_in(defaults[1])) == "yes":
            return file
        images = [path for paths in self.files.around(folder) for path in paths if is_container_file(path)]
        switched = (path for path in (file, *images) if SWITCHED_ON.search(self.files.text(path)))
        return next(switched, self._go_facts.get((file, OPTS_IN)))

    def _libraries(self, folder: str, pattern: str) -> Iterator[RuntimePin]:
        """Nearest first, and exact versions before ranges."""
        found = [
            each
            for paths in self.files.around(folder)
            for each in sorted(
                (one for path in paths for one in self.files.dependencies(path)),
                key=lambda one: not one.is_locked,
            )
            if re.search(pattern, each.library.name)
        ]
        for library, _, span in sorted(found, key=lambda each: not each.library.is_exact):
            version = version_in(library.version) if library.is_exact else ()
            # Unlike an image's tag, "5" is 5.0.0.
            version = version and (*version, 0, 0)[: max(3, len(version))]
            yield RuntimePin(
                library.path, library.line, library.name, version, library.version, "version", span
            )

    def _library(self, folder: str, names: Sequence[str]) -> RuntimePin | None:
        return next(self._libraries(folder, f"^({'|'.join(map(re.escape, names))})$"), None)

    def _of_library(self, name: str, folder: str) -> Answer:
        rules = implementations()[name]
        pin = self._library(folder, rules.get("libraries", [name]))
        if not (pin and pin.version):
            return Answer("unknown", f"no lock file or manifest pins {name} to one version")
        is_library = {
            "go": (self._go_file(folder), MAIN) not in self._go_facts,
            "javascript": self._is_npm_library(folder),
        }
        answer = judged(pin)
        if answer.hybrid == "no" and is_library.get(rules["language"]):
            return Answer("unknown", f"{says(pin)}, but the program that imports this library decides")
        return self._with_needs(answer, folder, *rules["needs"]) if "needs" in rules else answer

    def _with_needs(self, answer: Answer, folder: str, needed: str, first: str) -> Answer:
        """An SSH library takes ML-KEM from its runtime or from another library."""
        if answer.hybrid != "yes":
            return answer
        wanted = version_in(first)
        if needed == "Go" and (line := self._go_line(folder)) and line.version >= wanted:
            pins = [line]
        elif needed in LANGUAGE_NAMES.values():
            pins = self._deciding(needed, folder)
        else:
            pins = [pin for pin in [self._library(folder, [needed])] if pin]
        if old := next(
            (pin for pin in pins if pin.version and pin.version < wanted[: len(pin.version)]), None
        ):
            return Answer("no", f"{answer.evidence}, but {says(old)}, and it needs {first}", old)
        if pins and all(pin.version for pin in pins):
            return answer._replace(evidence=f"{answer.evidence}, and {says(pins[0])}")
        return Answer("unknown", f"{answer.evidence}, which needs {needed} {first}, and nothing pins that")


def is_container_file(path: str) -> bool:
    return CONTAINER_FILE.fullmatch(posixpath.basename(path)) is not None


def unpinned(runtime: str) -> str:
    if runtime == "Python":
        return "no base image says which OpenSSL Python runs with"
    return f"nothing pins the {runtime} that this code is deployed on"


def says(pin: RuntimePin) -> str:
    return f"{pin.path}:{pin.line} pins {pin.runtime} to {pin.written[:60] or 'no version'}"


def judged(pin: RuntimePin) -> Answer:
    facts = rule_file("runtimes")["versions"].get(pin.runtime)
    if not pin.version or facts is None:
        return Answer("unknown", f"{says(pin)}, which does not settle it")
    hybrid = has_hybrid(pin.runtime, pin.version)
    if hybrid == "unknown":
        return Answer(hybrid, f"{says(pin)}, and {facts['doubt']}")
    if hybrid == "yes":
        return Answer(hybrid, says(pin), pin)
    first = first_hybrid(pin.runtime, pin.version)
    return Answer(
        hybrid, f"{says(pin)}, and " + (f"a hybrid needs {first}" if first else "none has a hybrid"), pin
    )
