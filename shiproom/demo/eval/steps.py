"""The example in a scratch repository, and the production steps that an evaluation takes on it."""

import shlex
import sys
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from threading import Event

import git

from shiproom import scanner
from shiproom.config import Limits, Repository
from shiproom.demo import example
from shiproom.demo.eval.data import hidden_tests
from shiproom.errors import ShiproomError
from shiproom.llm.brief import Brief, BriefAgent, BriefConstraint, BriefFinding, BriefRepository
from shiproom.llm.providers import ProviderSpec
from shiproom.repo import Edits, GitAuthor, Mirror
from shiproom.roles.migrator import recipes
from shiproom.roles.model_context import describe
from shiproom.roles.reviewer.checks import CheckInput, CheckReport, run_checks
from shiproom.testrun import TestRun, TestRunner

AUTHOR = GitAuthor("migrator", "migrator@shiproom.invalid")
PYTHON = shlex.quote(sys.executable)


@dataclass(frozen=True)
class EvalRepository:
    folder: Path
    mirror: Mirror
    base: str
    config: Repository
    report: scanner.ScanReport
    sunset: date
    stop: Event
    model_seconds: int

    @classmethod
    def build(cls, folder: Path, sunset: date, stop: Event, model_seconds: int = 0) -> "EvalRepository":
        origin = folder / example.NAME
        example.write(origin)
        report = scanner.scan(origin, scanner.Options(gitignore=False))
        with git.Repo.init(origin, initial_branch="main", object_format="sha1") as repository:
            repository.index.add(list(example.files()))
            actor = git.Actor(AUTHOR.name, AUTHOR.email)
            base = repository.index.commit("Start", author=actor, committer=actor, skip_hooks=True).hexsha
        mirror = Mirror(folder / "mirror.git", str(origin))
        mirror.fetch()
        config = Repository(url=str(origin), test=f"{PYTHON} {example.TEST_ARGUMENTS}", test_seconds=120)
        return cls(
            folder, mirror, base, config, report, sunset, stop, model_seconds or Limits().model_seconds
        )

    def finding(self, problem: str) -> scanner.ScanFinding:
        path = example.PROBLEMS[problem].path
        for finding in self.report.findings:
            if finding.path == path:
                return finding
        raise ShiproomError(f"The scanner reports nothing in the example's {path}, so it cannot be scored.")

    def runner(self, config: Repository) -> TestRunner:
        # The installed package holds the answers, and the sandbox can read installed packages.
        hidden = (self.folder, example.FOLDER.parent)
        return TestRunner(self.mirror, config, self.folder / "cache", self.stop.is_set, hidden=hidden)

    def scan(self, folder: Path) -> scanner.ScanReport:
        return scanner.scan(folder, self.report.options, should_stop=self.stop.is_set)

    def brief(self, role: str, provider: ProviderSpec, problem: str, commit: str) -> Brief:
        finding = self.finding(problem)
        subject = BriefFinding("F1", finding.title, finding.family, finding.path)
        subject, playbook = describe(
            subject, finding, example.files()[finding.path], "", self.report.options.profile
        )
        return Brief(
            BriefAgent(role, role, provider, seconds=self.model_seconds),
            "lead",
            BriefRepository(
                example.NAME, self.mirror, commit, self.config, self.runner(self.config), self.scan
            ),
            subject,
            (BriefConstraint(1, example.PROBLEMS[problem].answer(self.sunset), "engineer"),),
            playbook,
            today=self.report.options.today,
        )

    def recipe(self, problem: str) -> recipes.RecipeResult:
        files = example.files()
        return recipes.propose(self.finding(problem), files.__getitem__, files)

    def commit(self, edits: Edits) -> str:
        return self.mirror.commit(self.base, edits, "A candidate fix", AUTHOR, datetime.now(UTC))

    def check(
        self, problem: str, commit: str, by_model: bool, claimed_tests: tuple[str, ...] = ()
    ) -> CheckReport:
        finding = self.finding(problem)
        candidate = CheckInput(
            self.base,
            commit,
            "model" if by_model else "rules",
            finding.fingerprint,
            finding.path,
            claimed_tests=claimed_tests,
        )
        return run_checks(candidate, self.runner(self.config), self.scan)

    def run_hidden_tests(self, problem: str, commit: str) -> TestRun:
        config = self.config.model_copy(update={"test": f"{PYTHON} -m unittest hidden.test_{problem}"})
        return self.runner(config).run(commit, hidden_tests())
