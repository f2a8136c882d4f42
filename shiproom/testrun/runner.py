"""The host runs the configured command in the sandbox. Nobody's word stands in for that."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Literal

from pathspec import GitIgnoreSpec

from shiproom.config import Repository
from shiproom.errors import Refused, Unavailable
from shiproom.repo import Edits, Mirror, scratch_folder
from shiproom.sandbox import DISK_RESERVE, CommandResult, Places, Sandbox, SandboxLimits, find_toolchain
from shiproom.testrun import commands, reports
from shiproom.testrun.dependencies import Dependencies, SetupFailed
from shiproom.testrun.excerpts import clip, count, plain, some, why_it_ended
from shiproom.testrun.files import read_files, write_files
from shiproom.testrun.reports import TestResult

Status = Literal["passed", "failed", "error"]
# The shell's codes for a program that it cannot run or find.
_NOT_STARTED = (126, 127)


@dataclass(frozen=True)
class TestRun:
    __test__ = False

    status: Status
    detail: str
    output: str
    tree: str
    seconds: float = 0
    timed_out: bool = False
    cases: tuple[TestResult, ...] = ()
    # Tests that ran and were not skipped; None where the runner does not say.
    executed: int | None = None

    @property
    def passed(self) -> bool:
        return self.status == "passed"


@dataclass(frozen=True)
class ScriptRun:
    status: Status
    # The rest of a sentence whose subject is the script.
    detail: str
    output: str
    timed_out: bool = False
    data: Mapping[str, bytes] = field(default_factory=dict)


class TestRunner:
    __test__ = False

    def __init__(
        self,
        mirror: Mirror,
        repo_config: Repository,
        cache_dir: Path,
        should_stop: Callable[[], bool] = lambda: False,
        *,
        hidden: Sequence[Path] = (),
        sandboxed: bool = True,
        before_each: Callable[[], None] = lambda: None,
    ) -> None:
        self.mirror, self.config, self._before_each = mirror, repo_config, before_each
        self._cache_dir, self._should_stop, self._sandboxed = cache_dir, should_stop, sandboxed
        self._hidden = (*hidden, *filter(None, (cache_dir, mirror.path, mirror.local_remote)))

    def run(self, treeish: str, edits: Edits | None = None) -> TestRun:
        tree = self.mirror.write_tree(treeish, edits or {})
        try:
            with self._prepared(tree) as (sandbox, places):
                report = sandbox.view(places).data / "pytest.xml"
                env = {**self._env(sandbox, places), "PYTEST_ADDOPTS": shlex.quote(f"--junitxml={report}")}
                outcome = sandbox.run(commands.naming_each_test(self.config.test), places, env)
                result = _judge(tree, outcome, self._cases(tree, outcome, places), sandbox.limits)
        except Refused as refusal:
            if refusal.code == "no-sandbox":
                raise
            output = refusal.output if isinstance(refusal, SetupFailed) else ""
            result = TestRun("error", str(refusal), output, tree)
        _rule_out_full_disk(result.status)
        return result

    def run_script(self, tree: str, script: str, data: Mapping[str, bytes]) -> ScriptRun:
        """Run one of the tree's scripts on a folder that holds `data`, and read that folder back."""
        with self._prepared(tree) as (sandbox, places):
            write_files(places.data, data)
            command = commands.script_command(self.config.test, script, places.checkout)
            folder = shlex.quote(str(sandbox.view(places).data))
            outcome = sandbox.run(f"{command} {folder}", places, self._env(sandbox, places))
            detail, late = why_it_ended(outcome, sandbox.limits), outcome.exceeded == "time"
            result = ScriptRun(_status(outcome), detail, clip(outcome.output), late, read_files(places.data))
        _rule_out_full_disk(result.status)
        return result

    @contextmanager
    def _prepared(self, tree: str) -> Iterator[tuple[Sandbox, Places]]:
        self._before_each()
        config = self.config
        try:
            with self.mirror.checkout(tree) as checkout, scratch_folder() as scratch:
                sandbox = Sandbox(
                    find_toolchain(config.test, config.setup, scripts=self._scripts()),
                    SandboxLimits(config.test_seconds, config.test_memory_mb),
                    (*(path.expanduser() for path in config.read_only), *self._user_packages()),
                    # Other jobs' checkouts lie beside this one.
                    (*self._hidden, scratch.parent),
                    self._should_stop,
                    self._sandboxed,
                )
                places = Places.make(checkout, scratch)
                Dependencies(self.mirror, config, sandbox, self._cache_dir).lay_into(places)
                yield sandbox, places
        except OSError as error:
            raise Unavailable(f"Cannot prepare or read a test run: {error}") from None

    def _scripts(self) -> str:
        """What the commands go on to run. It is read from main: a candidate cannot ask for a mount."""
        paths = commands.script_files(f"{self.config.test}; {self.config.setup}")
        main = self.mirror.head(self.config.branch) if paths else None
        return b"\n".join(self.mirror.read_many(main, paths).values() if main else ()).decode(
            errors="replace"
        )

    def _user_packages(self) -> list[Path]:
        """What `pip install --user` put on the host. A set-up command installs its own instead."""
        return [] if self.config.setup else sorted(Path.home().glob(".local/lib/python3*"))

    def _env(self, sandbox: Sandbox, places: Places) -> dict[str, str]:
        root, source = sandbox.view(places).checkout, places.checkout / "src"
        # The checkout comes first, or an installed copy of the package would be tested in its place.
        roots = [root / "src", root] if source.is_dir() and not (source / "__init__.py").exists() else [root]
        user_base = {"PYTHONUSERBASE": str(Path.home() / ".local")} if self._user_packages() else {}
        return {
            "PYTHONPATH": os.pathsep.join(map(str, roots)),
            "PYTHONUNBUFFERED": "1",
            "GOPROXY": "off",
            "UV_OFFLINE": "1",
            "npm_config_offline": "true",
            "npm_config_update_notifier": "false",
            **user_base,
        }

    def _cases(self, tree: str, outcome: CommandResult, places: Places) -> tuple[TestResult, ...]:
        tracked = self.mirror.entries(tree)
        documents = read_files(places.data, "pytest.xml".__eq__)
        if pattern := self.config.junit or commands.junit_path(self.config.test):
            spec = GitIgnoreSpec.from_lines([f"/{PurePosixPath(pattern)}"])
            found = read_files(places.checkout, lambda name: spec.match_file(name) and name.endswith(".xml"))
            # A report that was committed, and not written by this run, proves nothing.
            committed = self.mirror.read_many(tree, found)
            documents = {
                name: text for name, text in found.items() if text != committed.get(name)
            } or documents
            if self.config.junit and not documents and outcome.exit_code == 0:
                raise Refused("no-junit", f"The test command wrote no JUnit report at {self.config.junit}.")
        modules = reports.Modules(tracked)
        return reports.from_junit(documents.values(), modules) or reports.from_output(
            plain(outcome.output), modules
        )


def _rule_out_full_disk(status: Status) -> None:
    """The run's own files are gone by now. If there is still no room, its failure proves nothing."""
    folder = tempfile.gettempdir()
    if status != "passed" and (free := shutil.disk_usage(folder).free) < DISK_RESERVE:
        raise Unavailable(f"The disk is too full for a test run: {folder} has {free >> 20} MB free.")


def _status(outcome: CommandResult) -> Status:
    if outcome.exceeded or outcome.exit_code in _NOT_STARTED:
        return "error"
    return "failed" if outcome.exit_code else "passed"


def _judge(
    tree: str, outcome: CommandResult, cases: tuple[TestResult, ...], limits: SandboxLimits
) -> TestRun:
    text, status = plain(outcome.output), _status(outcome)
    executed = sum(case.outcome != "skipped" for case in cases) if cases else reports.executed(text)
    if executed is None and reports.go_ran_nothing(text):
        executed = 0
    failed = [case.id for case in cases if case.outcome == "failed"]
    if status != "error" and failed:
        # Also where a pipe or `|| true` has swallowed the exit code.
        status, detail = "failed", f"{count(len(set(failed)), 'test')} failed: {some(failed)}."
    elif status != "error" and executed == 0:
        status, detail = "failed", "The test command ran no test."
    elif status == "passed":
        detail = f"{count(executed, 'test')} passed." if executed else "The test command passed."
    else:
        detail = f"The test command {why_it_ended(outcome, limits)}"
    late = outcome.exceeded == "time"
    return TestRun(status, detail, clip(outcome.output), tree, outcome.seconds, late, cases, executed)
