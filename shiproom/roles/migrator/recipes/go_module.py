"""The `go` line of go.mod or go.work, which gives a program the TLS defaults of that version."""

import posixpath
import re
from dataclasses import replace

from shiproom.roles.migrator.recipes.source import Edit, NotMechanical, SourceTree
from shiproom.roles.migrator.recipes.steps import GROUP, Step, value_of
from shiproom.scanner.model import Use
from shiproom.scanner.runtime_pins import version_in

# Plain "1.24" sorts before its first release, and names no toolchain that Go could download.
FIRST = "1.24.0"
SAME_TOOLCHAIN = re.compile(rf"(?m)^(\r?\n)?toolchain[ \t]+go{re.escape(FIRST)}[ \t]*\r?$\n?".encode())


def is_go_line(use: Use) -> bool:
    return (use.language, use.api) == ("pin", "Go") and posixpath.basename(use.path) in ("go.mod", "go.work")


def rewrite(repository: SourceTree, use: Use) -> list[Step]:
    source = repository.source(use.path)
    value = value_of(source, use)
    version = version_in(value.text)
    if not version or (version < (1, 17) and re.search(rb"(?m)^require\b", source.data)):
        raise NotMechanical(
            f"from Go 1.17 on, {use.path} must list indirect dependencies too. Run `go mod tidy -go={FIRST}`"
        )
    _rule_out_dependants(repository, use.path)
    words = f"raise the `go` line from {value.text} to {FIRST}, so that Go offers {GROUP} by default. "
    words += "Go's other defaults follow that line too"
    if version < (1, 22):
        words += ": TLS drops its oldest suites, and each pass of a `for` loop gets its own variables"
    edits = [replace(value, text=FIRST)]
    # Go refuses to build while `toolchain` only repeats the `go` line.
    edits += [Edit(source.path, *line.span(), "") for line in SAME_TOOLCHAIN.finditer(source.data)]
    return [Step(edit, words) for edit in edits]


def _rule_out_dependants(repository: SourceTree, path: str) -> None:
    """A module may not name an older Go than one that it builds from this repository."""
    for other in sorted(each for each in repository.paths if posixpath.basename(each) == "go.mod"):
        text = repository.source(other).data.decode(errors="replace")
        folders = re.findall(r"=>[ \t]*(\.\S*)", re.sub("//.*", "", text))
        replaced = {
            posixpath.normpath(posixpath.join(posixpath.dirname(other), f, "go.mod")) for f in folders
        }
        line = re.search(r"(?m)^go[ \t]+(\S+)", text)
        if path in replaced and version_in(line[1] if line else "") < version_in(FIRST):
            raise NotMechanical(f"{other} builds this module with an older `go` line, which must rise first")
