"""Set-up and test commands, proposed from the files in a repository's root."""

import json
import re
import shlex
import shutil
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from shiproom.repo import Mirror
from shiproom.testrun.declarations import MALFORMED, as_text, declared_in
from shiproom.testrun.manifests import manifests_of

_FOR_TESTS = ("test", "tests", "testing")
_FOR_DEVELOPERS = ("dev", "develop", "development")
_PYTHON_TEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests)\.py$")
# Maven fetches its test runner only when it has a test class to give it, so this asks for no method of each.
_MAVEN_SETUP = (
    "mvn -B -ntp test '-Dtest=*Test*#none' -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false"
    " -Dmaven.test.failure.ignore -Dmaven.compiler.failOnError=false"
)


@dataclass(frozen=True)
class Proposal:
    # The files that it rests on, for people to read.
    basis: str
    setup: str
    test: str
    junit: str = ""


def propose(mirror: Mirror, treeish: str) -> Proposal | None:
    """Where a repository has several ecosystems, the one with the most source files."""
    paths, files = mirror.entries(treeish).keys(), manifests_of(mirror, treeish)
    options = []
    for suffixes, proposer in (
        ((".go",), _go),
        ((".java", ".kt"), _maven),
        ((".py",), _python),
        ((".js", ".mjs", ".cjs", ".ts", ".tsx"), _node),
    ):
        try:
            if proposal := proposer(files, paths):
                options.append((sum(path.endswith(suffixes) for path in paths), proposal))
        except MALFORMED:
            continue
    return max(options, key=lambda option: option[0])[1] if options else None


def python_tool(name: str, arguments: str) -> str:
    """uv or Poetry: the machine's own, or else one that is fetched for this command alone."""
    if shutil.which(name):
        return f"{name} {arguments}"
    folder = f"/tmp/{name}"
    return (
        f"python3 -m venv {folder} && {folder}/bin/pip install -q {name} && {folder}/bin/{name} {arguments}"
    )


def _go(files: Mapping[str, bytes], paths: Collection[str]) -> Proposal | None:
    if "go.mod" not in files:
        return None
    return Proposal("go.mod", "" if "vendor/modules.txt" in paths else "go mod download", "go test ./...")


def _maven(files: Mapping[str, bytes], paths: Collection[str]) -> Proposal | None:
    if "pom.xml" not in files:
        return None
    return Proposal("pom.xml", _MAVEN_SETUP, "mvn -B -o test", "**/target/surefire-reports/TEST-*.xml")


def _node(files: Mapping[str, bytes], paths: Collection[str]) -> Proposal | None:
    package = json.loads(files.get("package.json", b"{}"))
    scripts = package.get("scripts", {})
    if "no test specified" in scripts.get("test", "no test specified"):
        return None
    installers = {
        "package-lock.json": "npm ci",
        "npm-shrinkwrap.json": "npm ci",
        "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
        "yarn.lock": "yarn install --frozen-lockfile",
    }
    usable = (
        lock for lock, command in installers.items() if lock in files and shutil.which(command.split()[0])
    )
    basis = next(usable, "package.json")
    # An entry point that is not in Git is built, and it must be built from the candidate.
    entry = str(PurePosixPath(package.get("main") or "."))
    built = entry != "." and not any(path.startswith(entry) for path in paths)
    build = "npm run build && " if built and "build" in scripts else ""
    return Proposal(basis, installers.get(basis, "npm install"), f"{build}npm test")


def _python(files: Mapping[str, bytes], paths: Collection[str]) -> Proposal | None:
    if not any(_PYTHON_TEST.search(path) for path in paths):
        return None
    text = as_text(files.get("pyproject.toml", b""))
    document = tomllib.loads(text)
    extras = _pick(document.get("project", {}).get("optional-dependencies", ()))
    groups = _pick(document.get("dependency-groups", ()))
    # There is no `.git` in the sandbox to take a version from.
    sources = text + as_text(files.get("setup.py", b""))
    start = (
        "export SETUPTOOLS_SCM_PRETEND_VERSION=999 && "
        if re.search(r"setuptools.scm|hatch-vcs", sources)
        else ""
    )
    pytest = ".venv/bin/python -m pytest"
    for tool, arguments, extra in (("uv", "sync --locked", "--extra"), ("poetry", "install", "--extras")):
        if lock := files.get(f"{tool}.lock"):
            options = [
                *(f"{extra} {name}" for name in extras),
                *(f"--group {name}" for name in groups * (tool == "uv")),
            ]
            start += "export POETRY_VIRTUALENVS_IN_PROJECT=true && " if tool == "poetry" else ""
            test = pytest if b'name = "pytest"' in lock else _unittest(".venv/bin/python", paths)
            return Proposal(f"{tool}.lock", start + python_tool(tool, " ".join([arguments, *options])), test)
    lists = [
        path
        for path in files
        if re.fullmatch(r"(tests?/|requirements/)?[^/]*\.txt", path) and _for_tests(path)
    ]
    words = [f"-r {shlex.quote(path)}" for path in lists] + [f"--group {name}" for name in groups]
    basis = [name for name in ("setup.py", "pyproject.toml") if name in files]
    if "setup.py" in files or "project" in document or "build-system" in document:
        older = as_text(files.get("setup.py", b"") + files.get("setup.cfg", b""))
        extras = extras or _pick(re.findall(r"""(\w+)["']?\s*[:=]""", older.partition("extras_require")[2]))
        words += ["-e", shlex.quote(f".[{','.join(extras)}]" if extras else ".")]
    start += "python3 -m venv .venv && " + (".venv/bin/pip install -q -U pip && " if groups else "")
    if not words and not any(declared_in(path, files) for path in basis):
        return Proposal("its test files", f"{start}.venv/bin/pip install pytest", pytest)
    return Proposal(
        ", ".join([*basis, *lists]), f"{start}.venv/bin/pip install {' '.join(words)} pytest", pytest
    )


def _pick(names: Collection[str]) -> list[str]:
    """What the tests need. Failing a group for them, what developers need."""
    return [name for name in _FOR_TESTS if name in names] or [
        name for name in _FOR_DEVELOPERS if name in names
    ]


def _for_tests(path: str) -> bool:
    words = set(re.split(r"[\W_]+", path.removesuffix(".txt")))
    return "requirements" in words and words <= {"requirements", "base", *_FOR_TESTS, *_FOR_DEVELOPERS}


def _unittest(python: str, paths: Collection[str]) -> str:
    loose = "tests/__init__.py" not in paths and any(path.startswith("tests/") for path in paths)
    return f"{python} -m unittest discover{' -s tests' if loose else ''}"
