"""Go's switches that turn the hybrid group off, whatever the code offers."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from shiproom.roles.migrator.recipes.source import Edit, EditableFile, NotMechanical, SourceTree

# `default=go1.23` gives every switch the value that it had in that version.
SWITCH = re.compile(rb"\b(?:(?P<own>tlsmlkem=0)|default=go1\.(?:1?\d|2[0-3])\b)")
WHOLE_LINE = re.compile(rb"[ \t]*(?:godebug[ \t]+|//go:debug[ \t]+)?tlsmlkem=0[ \t]*(?://.*)?\r?\n?")
COMMENT = re.compile(rb"#|//(?!go:debug)")
SETS_ENVIRONMENT = re.compile(
    r"(?i)(.*/)?(.*(docker|container|make|proc)file.*|.*\.(ya?ml|env|sh|service|tf|toml))"
)


def remove_switches(path: str, repository: SourceTree) -> Iterator[Edit]:
    """From the module of this file. A switch that a deployment sets is not ours to remove."""
    folders = PurePosixPath(path).parents
    module = next((folder for folder in folders if str(folder / "go.mod") in repository.paths), folders[-1])
    own = {str(module / "go.mod"), *(str(folder / "go.work") for folder in folders)}
    for other in sorted(repository.paths):
        is_code = (
            other.endswith(".go")
            and not other.endswith("_test.go")
            and module in PurePosixPath(other).parents
        )
        if other in own or is_code or SETS_ENVIRONMENT.fullmatch(other):
            yield from _removals(repository.source(other), is_ours=other in own or is_code)


def _removals(source: EditableFile, is_ours: bool) -> Iterator[Edit]:
    data = source.data
    for switch in SWITCH.finditer(data):
        start, end = data.rfind(b"\n", 0, switch.start()) + 1, data.find(b"\n", switch.end()) + 1 or len(data)
        if COMMENT.search(data, start, switch.start()):
            continue
        if not (is_ours and WHOLE_LINE.fullmatch(data, start, end)):
            line = data.count(b"\n", 0, start) + 1
            raise NotMechanical(
                f"{source.path}:{line} switches the hybrid group off, with {switch[0].decode()}"
            )
        ends_file = end == len(data) and data[:start].endswith(source.newline.encode() * 2)
        yield Edit(source.path, start - len(source.newline) * ends_file, end, "")
