"""What is installed for a run. The runtimes themselves are asked, inside the sandbox."""

import json
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from packaging.markers import Marker
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from shiproom.errors import Refused
from shiproom.sandbox import CommandResult, Places
from shiproom.testrun.declarations import MALFORMED, Declared, go_directives
from shiproom.testrun.files import read_files
from shiproom.testrun.manifests import direct_dependencies

_MARK = "shiproom-answer:"
_LIST_PYTHON = f"""
import importlib.metadata as m, json, platform
found = {{d.metadata["Name"]: d.version for d in reversed(list(m.distributions())) if d.metadata["Name"]}}
print("{_MARK}" + json.dumps([platform.python_version(), found]))
"""
_COPY_PYTHON = """
import importlib.metadata as m, pathlib, shutil, sys
for file in m.distribution(sys.argv[1]).files or ():
    if ".." not in file.parts and file.suffix not in (".so", ".pyc") and file.locate().is_file():
        target = pathlib.Path(sys.argv[2], file)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file.locate(), target)
"""
_PYTHON_VERSIONS = "import platform, ssl; print(platform.python_version(), 'with', ssl.OPENSSL_VERSION)"
_RUNTIMES = {
    "node": (
        (".js", ".mjs", ".cjs", ".ts"),
        "node -p \"process.versions.node + ' with OpenSSL ' + process.versions.openssl\"",
    ),
    "go": ((".go",), "cd / && go env GOVERSION"),
    "java": ((".java", ".kt"), "java -version 2>&1 | head -1"),
}
_LOCATE = {
    "npm": "ls -d node_modules/{0} 2>/dev/null || npm ls --all --parseable {0} | head -1",
    "go": "go list -m -f '{{{{.Dir}}}}' {0}",
}
_MAX_FILE_BYTES = 2 * 2**20


@dataclass(frozen=True)
class InstalledPackage:
    ecosystem: str
    name: str
    version: str
    direct: bool
    # The folder of the manifest that brought it in.
    folder: str = "."


class Installation:
    """`run` runs a command offline in `places`, and `python` is the interpreter that the tests use."""

    def __init__(
        self,
        run: Callable[[str], CommandResult],
        places: Places,
        data: str,
        python: str,
        manifests: Mapping[str, bytes],
    ) -> None:
        self._run, self._places, self._data = run, places, shlex.quote(data)
        self._python, self._manifests = python, manifests
        self._declared = direct_dependencies(manifests)
        self._npm_trees: dict[str, dict[str, Any]] = {}

    def runtimes(self, suffixes: set[str]) -> dict[str, str]:
        """Those of the languages that the tree has files of."""
        questions = {"python": ((".py",), f"{self._python} -c {shlex.quote(_PYTHON_VERSIONS)}"), **_RUNTIMES}
        answers = {
            name: self._run(command) for name, (ends, command) in questions.items() if suffixes & set(ends)
        }
        return {
            name: answer.output.strip().splitlines()[-1][:200]
            for name, answer in answers.items()
            if answer.exit_code == 0 and answer.output.strip() and "not found" not in answer.output
        }

    def packages(self) -> list[InstalledPackage]:
        direct = {(item.ecosystem, item.name) for item in self._declared}
        found: dict[tuple[str, str], InstalledPackage] = {}
        for ecosystem, name, version, folder in self._all():
            package = InstalledPackage(ecosystem, name, version, (ecosystem, name) in direct, folder)
            found.setdefault((ecosystem, name), package)
        return [found[key] for key in sorted(found)]

    def files(self, name: str) -> dict[str, bytes]:
        """A package's text files. For a jar, each class's signatures."""
        named = (
            p
            for p in self.packages()
            if p.name == (canonicalize_name(name) if p.ecosystem == "python" else name)
        )
        if (package := next(named, None)) is None:
            raise Refused("no-package", f"No package called {name} is installed.")
        word, folder = shlex.quote(package.name), shlex.quote(package.folder)
        if package.ecosystem == "maven":
            return self._signatures(package)
        if package.ecosystem == "python":
            copy = f"{self._python} -c {shlex.quote(_COPY_PYTHON)} {word} {self._data}"
        else:
            copy = f'from=$({_LOCATE[package.ecosystem].format(word)}) && cp -rL "${{from:?}}"/. {self._data}'
        tidy = f"chmod -R u+w . && rm -rf node_modules && find . -size +{_MAX_FILE_BYTES}c -delete"
        self._run(f"cd ./{folder} && {copy}; cd {self._data} && {tidy}")
        return {
            path: content for path, content in read_files(self._places.data).items() if b"\0" not in content
        }

    def mismatch(self, item: Declared) -> str | None:
        """None if it is installed as declared. Otherwise the version that is there, or "" for none."""
        if item.ecosystem == "npm":
            found = self._npm(str(PurePosixPath(item.path).parent)).get(item.name, {})
            return None if "version" in found and not found.get("invalid") else str(found.get("version", ""))
        python, versions = self._python_packages
        environment = {"python_full_version": python, "python_version": python.rpartition(".")[0]}
        with suppress(*MALFORMED):
            if python and item.marker and not Marker(item.marker).evaluate(environment):
                return None
        if (version := versions.get(item.name)) is None:
            return ""
        with suppress(*MALFORMED):
            return (
                None if SpecifierSet(_pep_440(item.version)).contains(version, prereleases=True) else version
            )
        return None

    def _all(self) -> Iterator[tuple[str, str, str, str]]:
        # A project with no manifest at all uses what its interpreter has.
        signs = ("*/pyvenv.cfg", *(() if self._manifests else ("*.py", "*/*.py")))
        if any(item.ecosystem == "python" for item in self._declared) or any(
            any(self._places.checkout.glob(sign)) for sign in signs
        ):
            yield from (("python", name, version, ".") for name, version in self._python_packages[1].items())
        for path in sorted(self._manifests, key=len):
            folder, file = str(PurePosixPath(path).parent), PurePosixPath(path).name
            if file == "package.json" and (self._places.checkout / folder / "node_modules").exists():
                levels = [self._npm(folder)]
                for level in levels:
                    yield from (
                        ("npm", name, item["version"], folder)
                        for name, item in level.items()
                        if "version" in item
                    )
                    levels += [item.get("dependencies", {}) for item in level.values()]
            elif file == "go.mod":
                for line in go_directives(self._manifests[path].decode(errors="replace"), "require"):
                    yield "go", line.split()[0], "".join(line.split()[1:2]), folder
        for item in self._declared:
            if item.ecosystem == "maven" and item.required and (jars := self._jars(item.name, item.version)):
                yield "maven", item.name, PurePosixPath(jars[-1]).parent.name, "."

    @cached_property
    def _python_packages(self) -> tuple[str, dict[str, str]]:
        output = self._run(f"{self._python} -c {shlex.quote(_LIST_PYTHON)}").output
        with suppress(*MALFORMED):
            python, found = json.loads(output.partition(_MARK)[2].splitlines()[0])
            return python, {canonicalize_name(name): version for name, version in found.items()}
        return "", {}

    def _npm(self, folder: str) -> dict[str, Any]:
        if folder not in self._npm_trees:
            self._npm_trees[folder] = {}
            output = self._run(f"cd ./{shlex.quote(folder)} && npm ls --all --json 2>/dev/null").output
            with suppress(*MALFORMED):
                found = json.loads(output).get("dependencies", {})
                # In a workspace's folder, npm answers from the root, with the workspace as its one child.
                own = json.loads(self._manifests[str(PurePosixPath(folder, "package.json"))]).get("name")
                self._npm_trees[folder] = found[own].get("dependencies", {}) if [*found] == [own] else found
        return self._npm_trees[folder]

    def _jars(self, name: str, version: str) -> list[str]:
        """Below the home folder. A version that a parent manages is taken to be the newest one there."""
        if not re.fullmatch(r"\w[\w.-]*:\w[\w.-]*", name):
            return []
        group, artifact = name.split(":")
        exact = version if re.fullmatch(r"\w[\w.-]*", version) else "*"
        jars = self._places.home.glob(f".m2/repository/{group.replace('.', '/')}/{artifact}/{exact}/*.jar")
        own = [jar for jar in jars if jar.name == f"{artifact}-{jar.parent.name}.jar"]
        own.sort(key=lambda jar: [int(number) for number in re.findall(r"\d+", jar.parent.name)])
        return [str(jar.relative_to(self._places.home)) for jar in own]

    def _signatures(self, package: InstalledPackage) -> dict[str, bytes]:
        jar = f'"$HOME"/{shlex.quote(self._jars(package.name, package.version)[-1])}'
        classes = rf"jar tf {jar} | grep -v -e '^META-INF' -e '\$[0-9]' | sed -n 's/\.class$//p'"
        self._run(f"{classes} | xargs javap -protected -constants -cp {jar} > {self._data}/signatures")
        text = read_files(self._places.data).get("signatures", b"").decode(errors="replace")
        found = re.finditer(r"^public [\w ]*?(?:class|interface) ([\w.$]+)(?s:.*?)^\}$", text, re.MULTILINE)
        return {f"{match[1].replace('.', '/')}.java": f"{match[0]}\n".encode() for match in found}


def _pep_440(version: str) -> str:
    """Poetry also writes `1.2`, `^1.2` and `~1.2`. Of the last two, only the lower bound is checked."""
    return re.sub(r"^(?=\d)", "==", re.sub(r"[\^~](?!=)", ">=", version))
