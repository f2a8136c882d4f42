"""Reads a batch of files. It runs in the caller's process, or in a worker of its own."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple, Self

from shiproom.errors import ShiproomError
from shiproom.scanner import pem
from shiproom.scanner.detect.prefilter import words_to_look_at
from shiproom.scanner.detect.sites import SiteSearch
from shiproom.scanner.files import SETTINGS_KINDS, ScanFile
from shiproom.scanner.generated import is_generated
from shiproom.scanner.inputs import Dependency, Inputs
from shiproom.scanner.model import Location, Options, Use
from shiproom.scanner.resolve.project import Project
from shiproom.scanner.rows import from_row, to_row
from shiproom.scanner.rulebook import rulebook
from shiproom.scanner.runtimes.sites import Site, protocol_sites
from shiproom.scanner.settings.formats import PROGRAMS, format_of
from shiproom.scanner.settings.signs import has_code_settings, is_worth_parsing
from shiproom.scanner.sighting import Sighting
from shiproom.scanner.source import Source, Unreadable
from shiproom.scanner.syntax import SYNTAXES
from shiproom.scanner.uses import code_uses, setting_uses


class FileResult(NamedTuple):
    path: str
    uses: Sequence[Use] = ()
    claimed: frozenset[Location] = frozenset()
    in_part: str = ""
    unread: str = ""
    # It was only looked through, and holds no setting or key. It does not count as read.
    is_idle: bool = False
    is_generated: bool = False
    sites: tuple[Site, ...] = ()
    # The cause may be this run's, such as a lack of memory, so the result is not cached.
    has_failed: bool = False

    def to_json(self) -> dict[str, Any]:
        claimed = [vars(each) for each in self.claimed]
        return {**self._asdict(), "uses": list(map(to_row, self.uses)), "claimed": claimed}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        claimed = frozenset(Location(**each) for each in data["claimed"])
        uses, sites = tuple(map(from_row, data["uses"])), tuple(map(Site._make, data["sites"]))
        return cls(**{**data, "uses": uses, "sites": sites, "claimed": claimed})


# By package and title: the files that hold that title.
Mentions = dict[tuple[str, str], dict[str, str]]


def package_of(entry: ScanFile) -> tuple[str, str]:
    return entry.package, SYNTAXES[entry.kind].name if entry.kind in SYNTAXES else ""


class Reader:
    """Whatever a result depends on must come through `inputs`, or the cache would not see it change."""

    def __init__(self, inputs: Inputs, entries: Sequence[ScanFile], mentions: Mentions | None = None) -> None:
        self.inputs, self.options, self.mentions = inputs, inputs.options, mentions or {}
        self._packages: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for entry in entries:
            self._packages[package_of(entry)][entry.path] = entry.kind
        self._project: Project | None = None

    def result(self, entry: ScanFile) -> tuple[FileResult, set[Dependency]]:
        with self.inputs.recording(entry.path) as dependencies:
            result = self.read(entry)
        return result._replace(uses=tuple(result.uses)), dependencies

    def still_holds(self, dependency: Dependency, changed: Collection[str]) -> bool:
        """For a question about a package. `changed` are those of its files that differ since."""
        package = dependency.package, dependency.language
        if changed:
            return self.project_of(package).still_holds(dependency, changed)
        if dependency.kind == "mentions":
            self.mentions.setdefault(package, {})[dependency.subject] = dependency.answer
        return True

    def read(self, entry: ScanFile) -> FileResult:
        try:
            source = self.inputs.source(entry.path)
        except Unreadable as reason:
            is_idle = entry.kind == "other"
            return FileResult(entry.path, unread="" if is_idle else str(reason), is_idle=is_idle)
        if entry.kind in SETTINGS_KINDS:
            return read_settings_file(source, entry.kind, self.options)
        uses = list(setting_uses(source, list(outside_code(source, entry.kind)), self.options))
        if entry.kind not in SYNTAXES:
            return FileResult(entry.path, uses)
        try:
            outcome = self._read_code(source, self.project_of(package_of(entry)))
        except ShiproomError:
            raise
        except Exception as error:
            # One odd file must not cost the whole inventory, and must not pass for read either.
            failure = f"its analysis failed ({type(error).__name__})"
            return FileResult(entry.path, uses, unread=failure, has_failed=True)
        uses += outcome.uses
        return outcome._replace(
            uses=uses,
            is_generated=bool(uses) and is_generated(entry.path, source.data, self.inputs),
            sites=protocol_sites(source, SYNTAXES[entry.kind].name),
        )

    def _read_code(self, source: Source, project: Project) -> FileResult:
        keywords = project.keywords(source)
        words = words_to_look_at(source, keywords, project.rules) if keywords else []
        if not words:
            return FileResult(source.path)
        project.trim()
        project.keep(source)
        search = SiteSearch(project, project.module(source.path), words)
        uses = list(code_uses(search, self.options))
        return FileResult(source.path, uses, frozenset(search.transport.claimed), search.shortfall())

    def project_of(self, package: tuple[str, str]) -> Project:
        if self._project is None or self._project.name != package:
            files, mentions = self._packages[package], self.mentions.setdefault(package, {})
            self._project = Project(self.inputs, package, files, rulebook(package[1]), mentions)
        return self._project


def read_settings_file(source: Source, kind: str, options: Options) -> FileResult:
    sightings, gap, is_understood = list(outside_code(source, kind)), "", False
    if is_worth_parsing(source):
        # Imported here, so that a scan of code alone does without the parsers.
        from shiproom.scanner.settings.files import read_settings

        try:
            found = read_settings(source)
        except (LookupError, ValueError, RecursionError) as error:
            uses = list(setting_uses(source, sightings, options))
            return FileResult(source.path, uses, unread=f"its analysis failed ({type(error).__name__})")
        sightings, gap, is_understood = sightings + found.sightings, found.gap, bool(found.understood)
    uses = list(setting_uses(source, sightings, options))
    is_idle = not (uses or gap or is_understood or format_of(source.path) in PROGRAMS)
    if is_idle and kind == "asked":
        return FileResult(source.path, unread="not a kind of file that we read")
    return FileResult(source.path, uses, in_part=gap, is_idle=is_idle)


def outside_code(source: Source, kind: str) -> Iterator[tuple[str, Sighting]]:
    yield from (("pem", each) for each in (*pem.blocks(source), *pem.encoded_blocks(source)))
    if kind in SYNTAXES and has_code_settings(source.data):
        from shiproom.scanner.settings.in_code import read_code_settings

        yield from read_code_settings(source, kind).sightings
    elif kind in SETTINGS_KINDS and b" AAAA" in source.data:
        yield from (("pem", each) for each in pem.pasted_ssh_keys(source))
    elif kind == "key":
        is_der = source.data[:1] == b"0" and not source.data[:4].isascii()
        yield from (("pem", each) for each in (pem.binary(source) if is_der else pem.ssh_keys(source)))
