"""Which files are tests, which steer the tests, and which no agent may touch."""

from dataclasses import dataclass
from functools import lru_cache

from pathspec import GitIgnoreSpec

from shiproom.config import Repository

RISK_FILE = "ACCEPTED-RISKS.md"
COMPAT_FOLDER = "tests/compat"

# All in .gitignore syntax, and matched without regard to case.
# No agent may change these, and a scoped gate lets them change only by a ship.
PROTECTED = (
    f"/{RISK_FILE}",
    *(".github", ".gitea", ".forgejo", ".gitlab", ".circleci", ".buildkite", ".woodpecker", ".teamcity"),
    *(".ci", ".semaphore", ".tekton", ".harness", ".builds", ".azure-pipelines", "bamboo-specs"),
    *(".gitlab-ci.y*ml", ".travis.y*ml", ".drone.*", ".woodpecker.y*ml", ".cirrus.*", "*appveyor.y*ml"),
    *("Jenkinsfile*", "azure-pipelines*.y*ml", "bitbucket-pipelines.y*ml", "buildspec.y*ml", ".zuul.y*ml"),
    *("cloudbuild.y*ml", "cloudbuild.json", "buildkite.y*ml", "bitrise.y*ml", "codemagic.y*ml"),
    *(".githooks", ".husky", ".pre-commit-config.y*ml", ".gitattributes", ".gitmodules", "CODEOWNERS"),
    ".shiproom*",
)
TEST_FOLDERS = ("test/", "tests/", "__tests__/", "spec/", "testdata/", "__snapshots__/")
TEST_MODULES = (
    *("test_*.py", "*_test.py", "*_tests.py", "test.py", "tests.py", "*_test.go", "test_*.sh", "*_test.sh"),
    *(
        f"{stem}.{end}"
        for stem in ("*[._-]test", "*.spec", "test-*", "test")
        for end in ("[jt]s", "[cm][jt]s", "[jt]sx")
    ),
)
_RUNNERS = ("pytest", "_pytest", "pluggy", "unittest", "sitecustomize")
TEST_CONFIG = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "noxfile.py"),
    *("pyproject.toml", "setup.cfg", "sitecustomize.py", "usercustomize.py", "runtests.py", "run_tests.*"),
    *("package.json", ".npmrc", ".mocharc*", "jest.config.*", "vitest.config.*", "ava.config.*", ".taprc"),
    *("Makefile", "GNUmakefile", "justfile", "Taskfile.y*ml"),
    # A runner picks these up unasked, or would load them in place of itself.
    *("__mocks__/", "*.dist-info/", "*.egg-info/", "/.venv/", "/node_modules/.bin/"),
    *(f"{root}/{name}{end}" for root in ("", "/src") for name in _RUNNERS for end in (".py", ".pyc", "/")),
)


@dataclass(frozen=True)
class PathRules:
    """The fields add to the built-in patterns."""

    test_files: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()

    @classmethod
    def of(cls, repository: Repository) -> "PathRules":
        return cls(repository.test_files, repository.protected)

    def is_protected(self, path: str) -> bool:
        # Matched apart, so that a `!pattern` cannot lift a built-in protection.
        return _matches(PROTECTED, path) or _matches(self.protected, path)

    def is_test(self, path: str) -> bool:
        return _matches(TEST_FOLDERS + TEST_MODULES + self.test_files, path)

    def is_test_module(self, path: str) -> bool:
        """A file that a runner loads by itself, unlike a helper or a fixture."""
        in_test_folder = self.is_test(path) and path.endswith(("/__init__.py", "js", "ts"))
        return in_test_folder or _matches(TEST_MODULES, path)

    def is_test_config(self, path: str) -> bool:
        return _matches(TEST_CONFIG, path)


def _matches(patterns: tuple[str, ...], path: str) -> bool:
    # A line break would end the match early.
    return _compile(patterns).match_file(path.lower().replace("\n", " "))


@lru_cache(maxsize=64)
def _compile(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(pattern.lower() for pattern in patterns)
