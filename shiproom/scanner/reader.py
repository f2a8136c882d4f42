"""Reads a batch of files. It runs in the caller's process, or in a worker of its own."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from shiproom.scanner import pem, servers
from shiproom.scanner.detect.prefilter import words_to_look_at
from shiproom.scanner.detect.sites import SiteSearch
from shiproom.scanner.files import ScanFile
from shiproom.scanner.generated import is_generated
from shiproom.scanner.model import Location, Options, Use
from shiproom.scanner.resolve.project import Project
from shiproom.scanner.rulebook import rulebook
from shiproom.scanner.runtimes.sites import Site, protocol_sites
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
    is_generated: bool = False
    sites: tuple[Site, ...] = ()


def package_of(entry: ScanFile) -> tuple[str, str]:
    return entry.package, SYNTAXES[entry.kind].name if entry.kind in SYNTAXES else ""


class Reader:
    def __init__(self, root: Path, entries: Sequence[ScanFile], options: Options) -> None:
        self.root, self.options = root, options
        self._packages: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for entry in entries:
            self._packages[package_of(entry)][entry.path] = entry.kind
        self._paths = frozenset(entry.path for entry in entries)
        self._project: Project | None = None

    def read(self, entry: ScanFile) -> FileResult:
        try:
            source = Source.read(self.root, entry.path)
        except Unreadable as reason:
            return FileResult(entry.path, unread=str(reason))
        uses = list(setting_uses(source, list(outside_code(source, entry.kind)), self.options))
        if entry.kind not in SYNTAXES:
            return FileResult(entry.path, uses)
        try:
            outcome = self._read_code(source, self._project_of(entry))
        except Exception as error:
            # One odd file must not cost the whole inventory, and must not pass for read either.
            return FileResult(entry.path, uses, unread=f"its analysis failed ({type(error).__name__})")
        uses += outcome.uses
        return outcome._replace(
            uses=uses,
            is_generated=bool(uses) and is_generated(entry.path, source.data, self._paths),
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

    def _project_of(self, entry: ScanFile) -> Project:
        package = package_of(entry)
        if self._project is None or self._project.languages is not self._packages[package]:
            self._project = Project(self.root, self._packages[package], rulebook(package[1]))
        return self._project


def outside_code(source: Source, kind: str) -> Iterator[tuple[str, Sighting]]:
    yield from (("pem", each) for each in pem.blocks(source))
    if kind == "server":
        yield from servers.settings(source)
    elif kind == "key":
        is_der = source.data[:1] == b"0" and not source.data[:4].isascii()
        yield from (("pem", each) for each in (pem.binary(source) if is_der else pem.ssh_keys(source)))
