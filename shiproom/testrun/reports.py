"""Which tests ran and how they ended, from JUnit XML or from what well-known runners print."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal
from xml.etree import ElementTree

from shiproom.errors import Refused

Result = Literal["passed", "failed", "skipped"]


@dataclass(frozen=True)
class TestResult:
    """Parameters and subtests share their test's id: their names may hold values that a fix changes."""

    id: str
    outcome: Result


class Modules:
    """Turns a runner's dotted name into `path::Class::test`, where one file fits."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.files: dict[str, list[str]] = {}
        for path in paths:
            if path.endswith((".py", ".java")):
                parts = PurePosixPath(path).with_suffix("").parts
                for start in range(len(parts)):
                    self.files.setdefault(".".join(parts[start:]), []).append(path)

    def name(self, dotted: str) -> str | None:
        parts = dotted.split(".")
        for end in range(len(parts), 0, -1):
            if files := self.files.get(".".join(parts[:end])):
                return "::".join([min(files, key=len), *parts[end:]])
        return None


def from_junit(documents: Iterable[bytes], modules: Modules) -> tuple[TestResult, ...]:
    cases = []
    for document in documents:
        try:
            root = ElementTree.fromstring(document)
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            raise Refused("bad-junit", f"The JUnit report is not valid XML: {error}.") from None
        for element in root.iter("testcase"):
            group, name = element.get("classname", ""), element.get("name", "")
            bare = re.match(r"[\w.]*(?=[\[(/]|$)", name)
            known = modules.name(".".join(filter(None, (group, bare[0])))) if bare else None
            tags = {child.tag for child in element}
            outcome: Result = (
                "failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"
            )
            cases.append(TestResult(known or name, outcome))
    return tuple(cases)


def from_output(output: str, modules: Modules) -> tuple[TestResult, ...]:
    return (*_unittest(output, modules), *_go(output), *_node(output))


def executed(output: str) -> int | None:
    """How many tests the summaries say were run and not skipped, or None if there is no summary."""
    counts = [
        sum(int(number or 0) for number in match.groups()) * sign
        for pattern, sign in _SUMMARIES
        for match in re.finditer(pattern, output, re.MULTILINE)
    ]
    return sum(counts) if counts else None


_SUMMARIES = (
    (r"^Ran (\d+) tests? in ", 1),  # unittest
    (r"^(?:OK|FAILED) \(.{0,60}?skipped=(\d+)", -1),
    (r"^[= ]*(?:(\d+) failed, )?(\d+) passed.{0,120} in [\d.]+s", 1),  # pytest
    (r"^[= ]*(?:no tests ran|\d+ (?:skipped|deselected)).{0,120} in [\d.]+s", 1),
    (r"^[#ℹ] (?:pass|fail) +(\d+)$", 1),  # node, tape
    (r"^ *Tests:? .{0,80}?(\d+) passed", 1),  # jest, vitest
    (r"^ *Tests:? +\d+ skipped|^No tests? (?:files )?found", 1),
    (r"^ +(\d+) (?:passing|failing)\b", 1),  # mocha
    (r"^test result: \w+\. (\d+) passed; (\d+) failed", 1),  # cargo
)


def go_ran_nothing(output: str) -> bool:
    packages = re.findall(r"^(?:ok  |\?   )\t.*$", output, re.MULTILINE)
    return bool(packages) and all(
        line.endswith(("[no test files]", "[no tests to run]")) for line in packages
    )


def _unittest(output: str, modules: Modules) -> Iterator[TestResult]:
    def named(method: str, dotted: str) -> str:
        if dotted.startswith("unittest.loader."):
            return modules.name(method) or method
        whole = dotted if dotted.endswith(f".{method}") else f"{dotted}.{method}"
        return modules.name(whole) or whole

    if not re.search(r"^Ran \d+ tests? in ", output, re.MULTILINE):
        return
    failures = re.findall(r"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+) \(([\w.]+)\)", output, re.MULTILINE)
    failed = dict.fromkeys(named(*failure) for failure in failures)
    yield from (TestResult(name, "failed") for name in failed)
    _, *pieces = re.split(r"^(\S+) \((\w+\.[\w.]+)\)(?= \.\.\. |$)", output, flags=re.MULTILINE)
    for method, dotted, rest in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        if (name := named(method, dotted)) not in failed:
            skipped = re.search(r"(^|\.\.\. )(skipped ['\"]|expected failure$)", rest, re.MULTILINE)
            yield TestResult(name, "skipped" if skipped else "passed")


_MARKS: dict[str, Result] = {
    **dict.fromkeys(("PASS", "ok", "✔"), "passed"),
    **dict.fromkeys(("FAIL", "not ok", "✖"), "failed"),
    **dict.fromkeys(("SKIP", "﹣"), "skipped"),
}


def _go(output: str) -> Iterator[TestResult]:
    for mark, name in re.findall(r"--- (PASS|FAIL|SKIP): (\w+)\S* \(", output):
        yield TestResult(name, _MARKS[mark])


def _node(output: str) -> Iterator[TestResult]:
    if not re.search(r"^[#ℹ] duration_ms ", output, re.MULTILINE):
        return
    listing = output.partition("\n✖ failing tests:")[0]
    lines = re.findall(r"^( *)(ok|not ok|✔|✖|﹣) (?:\d+ - )?(.+)$", listing, re.MULTILINE)
    deeper = 0
    for indent, mark, text in lines:
        title, *directive = re.split(r" # ", text, maxsplit=1)
        name = re.sub(r" \([\d.]+ms\)$", "", title).replace("\\#", "#").removeprefix("/sandbox/checkout/")
        # A suite is printed after its tests, and only repeats how they ended.
        if len(indent) >= deeper:
            yield TestResult(name, "skipped" if directive else _MARKS[mark])
        deeper = len(indent)
