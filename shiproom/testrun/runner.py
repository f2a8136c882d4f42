"""The host runs the configured command in the sandbox. Nobody's word stands in for that."""

import hashlib
import re
import shlex
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Literal, TypeVar, cast

from pathspec import GitIgnoreSpec

from shiproom.config import NO_TESTS, Repository
from shiproom.errors import Refused, Unavailable
from shiproom.guard.repository import secrets_of
from shiproom.repo import Edits, Mirror, scratch_folder
from shiproom.sandbox import DISK_RESERVE, CommandResult, Places, SandboxLimits
from shiproom.testrun import commands, reports
from shiproom.testrun.absent_content import absent_content
from shiproom.testrun.checkouts import Checkouts
from shiproom.testrun.dependencies import SetupFailed
from shiproom.testrun.dependency_edits import add_dependency
from shiproom.testrun.excerpts import clip, count, plain, some, why_it_ended
from shiproom.testrun.files import ignored_by, read_files, replace_copies, stamps, write_files
from shiproom.testrun.installed import Installation, InstalledPackage
from shiproom.testrun.manifests import is_manifest
from shiproom.testrun.reports import TestResult
from shiproom.testrun.untested import require_own_dependencies, require_same_native_source

T = TypeVar("T")
Status = Literal["passed", "failed", "error"]
# The shell's codes for a program that it cannot run or find.
_NOT_STARTED = (126, 127)
# pytest and unittest exit with 5 when they find no test. Any other code means that something broke first.
_NOTHING_TO_RUN = (0, 5)
_NO_TEST = "The test command ran no test."
# A dependency that set-up should have installed.
_LACKING = re.compile(
    r"(ModuleNotFoundError: |: No module named |Error.{0,30}: Cannot find (module|package) ).{0,100}"
    r"|module lookup disabled|in offline mode and the artifact \S+"
)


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


@dataclass(frozen=True)
class CommandRun:
    status: Status
    # The rest of a sentence whose subject is the command.
    detail: str
    output: str
    timed_out: bool
    # Files that it wrote or deleted, without those that Git would ignore.
    changes: Edits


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
        trusted: str = "",
    ) -> None:
        """Set-up runs on the source of `trusted`, which is by default the protected branch's tip."""
        self.mirror, self.config, self._cache_dir = mirror, repo_config, cache_dir
        self._checkouts = Checkouts(
            mirror, repo_config, cache_dir, should_stop, hidden, sandboxed, before_each, trusted
        )
        self._answers: dict[tuple[str, str], object] = {}

    def run(self, treeish: str, edits: Edits | None = None, *, dependencies_of: str = "") -> TestRun:
        """`dependencies_of` names another tree, whose manifests are installed in place of this one's."""
        tree = self.mirror.write_tree(treeish, edits or {})
        try:
            with self._checkouts.prepared(tree, dependencies_of) as prepared:
                if prepared.stale.has_native_code:
                    require_same_native_source(prepared.dependencies, tree)
                caveat = require_own_dependencies(prepared.dependencies, prepared.installation)
                report = shlex.quote(f"--junitxml={prepared.data}/pytest.xml")
                outcome = prepared.build_and_run(
                    commands.naming_each_test(self.config.test), PYTEST_ADDOPTS=report
                )
                cases = self._cases(tree, outcome, prepared.places)
                result = _judge(tree, self._masked(tree, outcome), cases, prepared.sandbox.limits)
                if result.passed and self.config.test == NO_TESTS:
                    result = replace(
                        result, detail=f"No test ran: the test command is `{NO_TESTS}`.", executed=0
                    )
                caveat += "" if result.passed else absent_content(self.mirror, tree, outcome.output)
                result = replace(result, detail=result.detail + caveat)
        except Refused as refusal:
            if refusal.code == "no-sandbox":
                raise
            output = refusal.output if isinstance(refusal, SetupFailed) else ""
            result = TestRun("error", str(refusal), output, tree)
        _rule_out_full_disk(result.status)
        secrets = secrets_of(self.mirror, tree)
        return replace(result, detail=secrets.mask(result.detail), output=secrets.mask(result.output))

    def base_problem(self, commit: str, run: TestRun | None = None) -> str:
        """Why the tests do not run on this commit, or nothing if they do. Some of them may still fail.

        `run` is a run of that commit that the caller has made already.
        """
        key = f"{self.mirror.tree(commit)} {self.config.model_dump_json(exclude={'pin', 'gate', 'engineer'})}"
        mark = self._cache_dir / "tests-ran" / hashlib.sha256(key.encode()).hexdigest()[:32]
        if mark.exists():
            return ""
        run = run or self.run(commit)
        some_pass = any(case.outcome == "passed" for case in run.cases) if run.cases else bool(run.executed)
        lacking = None if run.passed else _LACKING.search(run.output)
        if (
            run.status == "error"
            or lacking
            or not (run.passed or some_pass or run.detail.startswith(_NO_TEST))
        ):
            cause = f" ({lacking[0].strip()})" if lacking and lacking[0].strip() not in run.detail else ""
            return f"The tests do not run on {self.config.branch}, before any change. {run.detail}{cause}"
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()
        return ""

    def run_script(self, tree: str, script: str, data: Mapping[str, bytes]) -> ScriptRun:
        """Run one of the tree's scripts on a folder that holds `data`, and read that folder back."""
        with self._checkouts.prepared(tree) as prepared:
            places = prepared.places
            write_files(places.data, data)
            command = commands.script_command(self.config.test, script, places.checkout)
            outcome = self._masked(tree, prepared.build_and_run(f"{command} {shlex.quote(prepared.data)}"))
            detail, late = why_it_ended(outcome, prepared.sandbox.limits), outcome.exceeded == "time"
            result = ScriptRun(_status(outcome), detail, clip(outcome.output), late, read_files(places.data))
        _rule_out_full_disk(result.status)
        return result

    def run_command(
        self,
        treeish: str,
        command: str,
        edits: Edits | None = None,
        *,
        without: Callable[[str], bool] = lambda _: False,
        masked: Mapping[str, bytes] | None = None,
        seconds: float | None = None,
    ) -> CommandRun:
        """Offline, with the programs that the tests get: the command's words cannot ask for a mount.

        `masked` holds what it gets in place of files with secrets.
        """
        masked = masked or {}
        tree = self.mirror.write_tree(treeish, {**(edits or {}), **masked})
        entries = {path: entry for path, entry in self.mirror.entries(tree).items() if not without(path)}
        shown = self.mirror.store_tree(entries)
        with self._checkouts.prepared(shown, tree, seconds) as prepared:
            checkout = prepared.places.checkout
            # Set-up may have copied them, as `pip install .` does.
            on_main = prepared.dependencies.setup_entries
            hidden = {
                path: e for path, e in on_main.items() if e.is_file and (path in masked or without(path))
            }
            stand_ins = {content: masked.get(path) for path, content in self.mirror.contents(hidden)}
            replace_copies(checkout, stand_ins, spare=entries)
            replace_copies(prepared.places.home, stand_ins)
            before = stamps(checkout)
            outcome = self._masked(tree, prepared.build_and_run(command))
            after = stamps(checkout)
            ignored = ignored_by(
                self.mirror.read_many(shown, [p for p in entries if p.endswith(".gitignore")])
            )
            written = {
                path
                for path, stamp in after.items()
                if stamp != before.get(path) and (path in entries or not (ignored(path) or without(path)))
            }
            changes: dict[str, bytes | None] = {**read_files(checkout, written.__contains__)}
        old = self.mirror.read_many(shown, changes)
        changes = {path: content for path, content in changes.items() if content != old.get(path)}
        changes |= {path: None for path in entries if path in before and path not in after}
        detail, late = why_it_ended(outcome, prepared.sandbox.limits), outcome.exceeded == "time"
        return CommandRun(_status(outcome), detail, clip(outcome.output), late, changes)

    def add_dependency(
        self,
        treeish: str,
        edits: Edits | None,
        name: str,
        version: str,
        *,
        folder: str = "",
        dev: bool = False,
    ) -> dict[str, bytes]:
        """The manifests and lock files that change, once set-up has shown that it installs them."""
        self._checkouts.before_each()
        tree = self.mirror.write_tree(treeish, edits or {})
        with scratch_folder() as scratch:
            changed = add_dependency(
                self._checkouts.dependencies(tree, scratch), PurePosixPath(folder), name, version, dev
            )
        with self._checkouts.prepared(self.mirror.write_tree(tree, changed)) as prepared:
            require_own_dependencies(prepared.dependencies, prepared.installation)
        return changed

    def set_up_reads(self, commit: str) -> Callable[[str], bool]:
        """Whether set-up, which has a network, would get a candidate's version of a file."""
        with scratch_folder() as scratch:
            dependencies = self._checkouts.dependencies(commit, scratch)
        return lambda path: path in dependencies.manifests or dependencies.vouched_for(path)

    def installed_packages(self, treeish: str, edits: Edits | None = None) -> list[InstalledPackage]:
        return self._survey(treeish, edits)[1]

    def package_files(self, treeish: str, edits: Edits | None, name: str) -> dict[str, bytes]:
        return self._ask(treeish, edits, f"files of {name}", lambda installation: installation.files(name))

    def runtime_versions(self, treeish: str) -> dict[str, str]:
        return self._survey(treeish, None)[0]

    def _survey(self, treeish: str, edits: Edits | None) -> tuple[dict[str, str], list[InstalledPackage]]:
        """Both at once, since laying the dependencies in takes longer than either question."""
        suffixes = {PurePosixPath(path).suffix for path in self.mirror.entries(treeish)}
        return self._ask(treeish, edits, "survey", lambda found: (found.runtimes(suffixes), found.packages()))

    def _ask(self, treeish: str, edits: Edits | None, what: str, question: Callable[[Installation], T]) -> T:
        """Only edits to manifests can change the answer."""
        tree = self.mirror.write_tree(
            treeish, {p: text for p, text in (edits or {}).items() if is_manifest(p)}
        )
        if (tree, what) not in self._answers:
            with self._checkouts.prepared(tree) as prepared:
                self._answers[tree, what] = question(prepared.installation)
        return cast(T, self._answers[tree, what])

    def _masked(self, tree: str, outcome: CommandResult) -> CommandResult:
        """Before anything is cut from it, since half a secret has no shape."""
        return replace(outcome, output=secrets_of(self.mirror, tree).mask(plain(outcome.output)))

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
    elif status != "error" and executed == 0 and outcome.exit_code in _NOTHING_TO_RUN:
        status, detail = "failed", _NO_TEST
    elif status == "passed":
        detail = f"{count(executed, 'test')} passed." if executed else "The test command passed."
    else:
        detail = f"The test command {why_it_ended(outcome, limits)}"
    late = outcome.exceeded == "time"
    return TestRun(status, detail, clip(outcome.output), tree, outcome.seconds, late, cases, executed)
