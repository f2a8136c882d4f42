"""The step after all files are read: protocols, libraries, and a use at each pin that decides a protocol."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from shiproom.scanner.algorithms import POST_QUANTUM, Algorithm
from shiproom.scanner.inputs import Inputs
from shiproom.scanner.model import WEAK, Library, ProtocolUse, Use
from shiproom.scanner.runtime_pins import RuntimePin
from shiproom.scanner.runtimes.answers import Answer, Answers
from shiproom.scanner.runtimes.pin_files import PinFiles
from shiproom.scanner.runtimes.sites import Site, implementations
from shiproom.scanner.sighting import OFFERED
from shiproom.scanner.source import Source, Unreadable

# The `language` of a use at a pin. Its `api` is what is pinned, and its bytes span the version or the image.
PIN = "pin"
HYBRIDS = {
    "TLS": Algorithm("ML-KEM", "X25519MLKEM768", "tls", "ok"),
    "SSH": Algorithm("ML-KEM", "X25519MLKEM768", "key-exchange", "ok"),
}


class Inventory(NamedTuple):
    uses: list[Use]
    protocols: tuple[ProtocolUse, ...]
    libraries: tuple[Library, ...]


def take_inventory(
    inputs: Inputs,
    paths: Iterable[str],
    sites: Mapping[str, Sequence[Site]],
    uses: Sequence[Use],
) -> Inventory:
    """`paths` are the pin files, `sites` what each file of code showed, and `uses` all that was found."""
    files = PinFiles(paths, lambda path: read(inputs, path))
    answers, settings = Answers(files, sites), Settings(files, uses)
    places: dict[tuple[str, Answer], list[tuple[str, int]]] = defaultdict(list)
    decided: dict[tuple[RuntimePin, str], bool] = {}
    for path in sorted(sites):
        for name, line, is_sure in (each for each in sites[path] if each.implementation in implementations()):
            overruled = settings.against(name, path)
            for answer in answers.of(name, posixpath.dirname(path), is_sure):
                if answer.pin and (answer.hybrid == "no" or not overruled):
                    decided[answer.pin, implementations()[name]["protocol"]] = answer.hybrid == "yes"
                shown = overruled if overruled and answer.hybrid != "no" else answer
                places[name, shown._replace(pin=None)].append((path, line))
    protocols = (
        ProtocolUse(implementations()[name]["protocol"], name, *answer[:2], tuple(dict.fromkeys(found)))
        for (name, answer), found in places.items()
    )
    # The default hybrid is below CNSA 2.0, but no pin can change that, so it opens no finding.
    at_pins = [
        use_at(files.source(pin.path), pin, protocol, offers)
        for (pin, protocol), offers in decided.items()
        if not offers or inputs.options.profile == "nist"
    ]
    return Inventory(at_pins, tuple(protocols), tuple(libraries(files)))


def read(inputs: Inputs, path: str) -> Source:
    """A pin that cannot be read leaves the answer unknown."""
    try:
        return inputs.source(path)
    except Unreadable:
        return Source(path, b"")


class Settings:
    """What the code or a deployment sets for itself, in place of the defaults. Each is a finding already."""

    def __init__(self, files: PinFiles, uses: Sequence[Use]) -> None:
        self._files = files
        self._by_path: dict[str, list[Use]] = defaultdict(list)
        for use in uses:
            if use.purpose in ("tls", "key-exchange"):
                self._by_path[use.path].append(use)
        classical = [use for use in uses if use.family == "TLS" and use.status == "vulnerable"]
        self._classical = sorted(classical, key=lambda use: (use.path, use.line))
        self._switches = {
            name: [use for use in self._classical if re.search(rules["switches"], f"{use.api} {use.snippet}")]
            for name, rules in implementations().items()
            if "switches" in rules
        }

    def against(self, name: str, path: str) -> Answer | None:
        own = self._by_path.get(path, [])
        if implementations()[name]["protocol"] == "SSH":
            offered = [use for use in own if use.api == OFFERED and use.purpose == "key-exchange"]
            has_hybrid = any(use.family in POST_QUANTUM for use in offered)
            found = [use for use in offered if use.status in WEAK and not has_hybrid]
        else:
            found = [use for use in own if use.family == "TLS" and use.status == "vulnerable"]
            found += [use for use in self._switches.get(name, ()) if path.startswith(self._reach(use))]
        return Answer("no", f"{found[0].path}:{found[0].line} sets {found[0].algorithm}") if found else None

    def _reach(self, switch: Use) -> str:
        """A switch holds for the module that it stands in."""
        folder = posixpath.dirname(switch.path)
        found = (self._files.nearest(folder, name) for name in ("go.mod", "pom.xml", "package.json"))
        home = max((posixpath.dirname(path) for path in found if path), key=len, default="")
        return f"{home}/".lstrip("/")


def use_at(source: Source, pin: RuntimePin, protocol: str, offers: bool) -> Use:
    """Its words leave the version out, so that an update which changes nothing is no new use."""
    purpose = HYBRIDS[protocol].purpose
    classical = Algorithm(protocol, f"classical {protocol} of this {pin.runtime}", purpose, "vulnerable")
    family, name, purpose, status = HYBRIDS[protocol] if offers else classical
    content = source.data.decode(errors="surrogateescape")
    start, end = (len(content[:at].encode(errors="surrogateescape")) for at in pin.span)
    return Use(
        **vars(source.locate(start, end)),
        language=PIN,
        api=pin.runtime,
        family=family,
        algorithm=name,
        purpose=purpose,
        side="both",
        status=status,
        snippet=f"{pin.runtime} {'with' if offers else 'without'} a hybrid for {protocol}",
    )


def libraries(files: PinFiles) -> Iterator[Library]:
    """A range in a manifest is left out where a lock file in or above its folder settles it."""
    found = [each for path in files.paths for each in files.dependencies(path)]
    locked: dict[str, list[str]] = defaultdict(list)
    for library, is_locked, _ in found:
        locked[library.name] += [f"{posixpath.dirname(library.path)}/".lstrip("/")] * is_locked
    for library, _, _ in found:
        if library.is_exact or not library.path.startswith(tuple(locked[library.name])):
            yield library
