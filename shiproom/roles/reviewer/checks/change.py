"""The change under review, read once from Git and shared by the checks."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from copy import copy
from functools import cached_property

from shiproom.repo import Change, Entry
from shiproom.repo.paths import PathRules
from shiproom.roles.reviewer.checks.outline import outline
from shiproom.roles.reviewer.checks.results import CheckInput
from shiproom.roles.reviewer.checks.waivers import Waivers
from shiproom.scanner.generated import is_generated
from shiproom.testrun import TestRun, TestRunner
from shiproom.testrun.commands import script_files
from shiproom.testrun.manifests import DependencyChange, dependency_changes

# Larger files are compared by id alone.
MAX_TEXT_BYTES = 4 * 2**20


class ChangeUnderReview:
    def __init__(self, candidate: CheckInput, runner: TestRunner) -> None:
        self.candidate, self.runner, self.mirror = candidate, runner, runner.mirror
        self.rules = PathRules.of(runner.config)
        self.waivers = Waivers(candidate.waivers)
        self._scripts = script_files(runner.config.test)
        self._runs: dict[tuple[str, str], TestRun] = {}

    @cached_property
    def old(self) -> dict[str, Entry]:
        return self.mirror.entries(self.candidate.base)

    @cached_property
    def new(self) -> dict[str, Entry]:
        return self.mirror.entries(self.candidate.commit)

    @cached_property
    def changes(self) -> tuple[Change, ...]:
        return self.mirror.changed(self.candidate.base, self.candidate.commit)

    @cached_property
    def old_text(self) -> dict[str, bytes]:
        return self.read({change.path: change.old for change in self.changes})

    @cached_property
    def new_text(self) -> dict[str, bytes]:
        return self.read({change.path: change.new for change in self.changes})

    @cached_property
    def test_homes(self) -> dict[str, str]:
        """The base's file for each test name that only one file defines, or only one changed file."""
        homes = defaultdict(list)
        modules = {path: entry for path, entry in self.old.items() if self.rules.is_test_module(path)}
        for path, source in self.read(modules).items():
            for name in outline(path, source) or ():
                homes[name].append(path)
        for name, paths in homes.items():
            homes[name] = [path for path in paths if self.old[path] != self.new.get(path)] or paths
        return {name: paths[0] for name, paths in homes.items() if len(paths) == 1}

    @property
    def by_model(self) -> bool:
        return self.candidate.written_by == "model"

    @cached_property
    def dependencies(self) -> list[DependencyChange]:
        return dependency_changes(self.mirror, self.candidate.base, self.candidate.commit)

    def is_generated(self, path: str) -> bool:
        """As the base has it. A new file is generated only if its source lies where a build would look."""
        return is_generated(path, self.old_text.get(path, b""), self.new)

    def with_waivers(self, waivers: Iterable[str]) -> "ChangeUnderReview":
        """The same change, which shares what was read and run."""
        twin = copy(self)
        twin.waivers = Waivers((*self.waivers.texts, *waivers))
        return twin

    def read(self, entries: Mapping[str, Entry | None]) -> dict[str, bytes]:
        small = {path: e for path, e in entries.items() if e and e.is_file and e.size <= MAX_TEXT_BYTES}
        return dict(self.mirror.contents(small))

    def added_lines(self, path: str) -> list[tuple[int, str]]:
        """Lines that the old file did not have anywhere, with their numbers."""
        known = {line.strip() for line in self.old_text.get(path, b"").splitlines()}
        lines = enumerate(self.new_text.get(path, b"").splitlines(), 1)
        return [
            (number, line.decode(errors="replace")) for number, line in lines if line.strip() not in known
        ]

    def steers_tests(self, path: str) -> bool:
        """Test configuration, or a script that the test command names."""
        return self.rules.is_test_config(path) or path in self._scripts

    def run_tests(self, treeish: str, dependencies_of: str = "") -> TestRun:
        tree = self.mirror.tree(treeish)
        key = tree, self.mirror.tree(dependencies_of or tree)
        if key not in self._runs:
            self._runs[key] = self.runner.run(tree, dependencies_of=dependencies_of)
        return self._runs[key]
