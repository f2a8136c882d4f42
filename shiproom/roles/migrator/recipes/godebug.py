"""Go's switches that turn the hybrid group off, whatever the code offers."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from shiproom.roles.migrator.recipes.source import Edit, EditableFile, NotMechanical, SourceTree
from shiproom.roles.migrator.recipes.steps import (
    DROPS_SUITES,
    GROUP,
    RAISES_FLOOR,
    Step,
    not_covered,
    value_of,
)
from shiproom.scanner.model import Use
from shiproom.scanner.source import BOM

# `default=go1.23` gives every switch the value that it had in that version.
SWITCH = re.compile(rb"\b(?:tlsmlkem=0|default=go1\.(?:1?\d|2[0-3])\b)")
WHOLE_LINE = re.compile(
    rb"[ \t]*(?:godebug[ \t]+|//go:debug[ \t]+)?tls(?:mlkem|kyber)=0[ \t]*(?://.*)?\r?\n?"
)
COMMENT = re.compile(rb"#|//(?!go:debug)")
SETS_ENVIRONMENT = re.compile(
    r"(?i)(.*/)?(.*(docker|container|make|proc)file.*|.*\.(ya?ml|env|sh|service|tf|toml))"
)
TURNS_ON = f"stop switching off {GROUP}"
# Each switch, the value that undoes it, and the plan's words.
OPPOSITES = {
    "tlsmlkem=0": ("tlsmlkem=1", TURNS_ON),
    "tlskyber=0": ("tlskyber=1", "stop switching off its draft, which Go 1.23 alone has"),
    "tls10server=1": ("tls10server=0", RAISES_FLOOR),
    **{f"{name}=1": (f"{name}=0", DROPS_SUITES) for name in ("tlsrsakex", "tls3des", "tlssha1")},
}
OLD_DEFAULTS = re.compile(r"default=go1\.[\d.]+")


def sets_defaults(use: Use, source: EditableFile) -> bool:
    return use.language == "godebug" and OLD_DEFAULTS.search(value_of(source, use).text) is not None


def rewrite(source: EditableFile, use: Use) -> list[Step]:
    """A switch with a line of its own goes. Any other is turned round, so that its file keeps its shape."""
    value, steps = value_of(source, use), []
    for switch in re.finditer(r"\w+=[\w.]+", value.text):
        start, end = value.start + switch.start(), value.start + switch.end()
        if OLD_DEFAULTS.fullmatch(switch[0]):
            words = f"take the defaults of Go 1.24, with {GROUP}, in place of `{switch[0]}`"
            steps.append(Step(Edit(source.path, start, end, "default=go1.24"), words))
        elif switch[0] in OPPOSITES:
            opposite, words = OPPOSITES[switch[0]]
            is_ours = source.path.endswith((".go", "go.mod", "go.work"))
            removal = _whole_line(source, start) if is_ours else None
            steps.append(Step(removal or Edit(source.path, start, end, opposite), words))
    if not steps or "x509sha1=1" in value.text:
        raise not_covered(use)
    return steps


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
        if COMMENT.search(data, data.rfind(b"\n", 0, switch.start()) + 1, switch.start()):
            continue
        if not (is_ours and (removal := _whole_line(source, switch.start()))):
            line = data.count(b"\n", 0, switch.start()) + 1
            raise NotMechanical(
                f"{source.path}:{line} switches the hybrid group off, with {switch[0].decode()}"
            )
        yield removal


def _whole_line(source: EditableFile, at: int) -> Edit | None:
    data = source.data
    start, end = data.rfind(b"\n", 0, at) + 1, data.find(b"\n", at) + 1 or len(data)
    start += len(BOM) * data.startswith(BOM, start)
    if not WHOLE_LINE.fullmatch(data, start, end):
        return None
    ends_file = end == len(data) and data[:start].endswith(source.newline.encode() * 2)
    return Edit(source.path, start - len(source.newline) * ends_file, end, "")
