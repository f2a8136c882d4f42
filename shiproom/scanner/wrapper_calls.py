"""Who passes data to the functions that hold a finding's uses, whatever those functions are called."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from shiproom.scanner.files import Listing
from shiproom.scanner.inputs import Inputs
from shiproom.scanner.model import OPEN, ScanReport, Use
from shiproom.scanner.reader import Reader, package_of
from shiproom.scanner.resolve.callers import callers
from shiproom.scanner.resolve.evaluations import new_evaluator
from shiproom.scanner.resolve.project import Project
from shiproom.scanner.syntax import SYNTAXES
from shiproom.scanner.syntax.base import text
from shiproom.scanner.tree import FolderTree, Tree
from shiproom.scanner.uses import without_secrets


def with_every_caller(folder: Path | Tree, report: ScanReport) -> ScanReport:
    """A scan lists a wrapper's call only where it spells the algorithm. This adds the others."""
    tree = FolderTree(folder) if isinstance(folder, Path) else folder
    listing = Listing(tree, report.options)
    listing.add("")
    listed = {entry.path: entry for entry in listing.entries}
    reader = Reader(Inputs(tree, listed, report.options), list(listed.values()))
    uses = (use for finding in report.findings for use in finding.uses if use.status in OPEN)
    in_code = [use for use in uses if use.path in listed and listed[use.path].kind in SYNTAXES]
    known = {(use.path, use.start_byte, use.finding): use for use in report.uses}
    added = []
    for use in sorted(in_code, key=lambda use: package_of(listed[use.path])):
        for call in _calls_around(reader.project_of(package_of(listed[use.path])), use):
            if known.setdefault((call.path, call.start_byte, call.finding), call) is call:
                added.append(call)
    return replace(report, uses=(*report.uses, *added))


def _calls_around(project: Project, use: Use) -> Iterator[Use]:
    project.trim()
    home = project.module(use.path)
    node = home.root.descendant_for_byte_range(use.start_byte, use.end_byte)
    function = home.function_around(node) if node else None
    if function is None:
        return
    for call, context in filter(None, callers(new_evaluator(project).near, function, home)):
        if call.arguments or call.keywords:
            place, snippet = context.module.locate(call.node), without_secrets(text(call.node)[:1000])
            yield replace(use, **vars(place), snippet=snippet, scope="", via=home.locate(function))
