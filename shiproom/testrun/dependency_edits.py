"""Adding a dependency by name and version: the package manager's command, or an edit where it has none."""

import json
import re
import shlex
from codecs import BOM_UTF8
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from xml.etree import ElementTree

import tomlkit
from packaging.utils import canonicalize_name

from shiproom.errors import Refused
from shiproom.repo import scratch_folder
from shiproom.sandbox import Places, find_toolchain
from shiproom.testrun.declarations import MALFORMED, as_text, declared_in
from shiproom.testrun.dependencies import ONLINE, Dependencies, SetupFailed
from shiproom.testrun.files import read_files
from shiproom.testrun.manifests import read_manifests
from shiproom.testrun.proposal import python_tool

_VERSION = r"v?\d[\w.+!-]*"
_NAMES = {
    "maven": r"\w[\w.-]*:\w[\w.-]*",
    "go": r"\w[\w-]*(\.[\w-]+)+(/\w[\w.~-]*)+",
    # npm would take a name with such an ending for a file.
    "npm": r"(@\w[\w.-]*/)?\w[\w.-]*(?<!\.tgz)(?<!\.tar)(?<!\.tar\.gz)",
    "python": r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?(\[[\w,-]+\])?",
}
_MANIFESTS = {
    "maven": ("pom.xml",),
    "go": ("go.mod",),
    "npm": ("package.json",),
    "python": ("pyproject.toml", "requirements.txt", "setup.py", "setup.cfg"),
}


@dataclass(frozen=True)
class Addition:
    """Paths are relative to the manifest's folder, and the command runs there."""

    command: str = ""
    edits: Mapping[str, bytes] = field(default_factory=dict)
    # A lock file that the command may have to create.
    creates: tuple[str, ...] = ()


def add_dependency(
    current: Dependencies, folder: PurePosixPath, name: str, version: str, dev: bool
) -> dict[str, bytes]:
    """A package manager runs as set-up does: on main's source, and reaching only the registries."""
    mirror, config = current.mirror, current.config
    manifests = read_manifests(mirror, current.manifests)
    files = {
        PurePosixPath(p).name: text for p, text in manifests.items() if PurePosixPath(p).parent == folder
    }
    try:
        addition = plan_addition(files, config.test, name, version, dev)
    except MALFORMED as error:
        raise Refused("bad-manifest", f"A manifest in that folder cannot be read: {error}") from None
    changed = {str(folder / path): text for path, text in addition.edits.items()}
    if addition.command:
        toolchain = find_toolchain(config.test, config.setup, "uv poetry")
        sandbox = replace(current.sandbox, toolchain=toolchain)
        with (
            mirror.checkout(mirror.store_tree(current.setup_entries)) as checkout,
            scratch_folder() as scratch,
        ):
            command = f"cd ./{shlex.quote(str(folder))} && {addition.command}"
            places, by_go = Places.make(checkout, scratch), addition.command.startswith("go ")
            outcome = sandbox.run(command, places, ONLINE, network=True, go_storage=by_go)
            if outcome.exit_code != 0:
                raise SetupFailed(f"Adding {name} {version}", outcome, sandbox)
            wanted = {*manifests, *(str(folder / path) for path in addition.creates)}
            changed = read_files(checkout, wanted.__contains__)
    return {path: text for path, text in changed.items() if text != manifests.get(path)}


def plan_addition(files: Mapping[str, bytes], commands: str, name: str, version: str, dev: bool) -> Addition:
    """`files` holds one folder's manifests. `commands` tells Python from Node where a folder has both."""
    if not re.fullmatch(_VERSION, version, re.ASCII):
        raise Refused("bad-dependency", f"{version!r} is not one exact version, such as 1.2.3.")
    present = [kind for kind, names in _MANIFESTS.items() if not files.keys().isdisjoint(names)]
    if not present:
        raise Refused(
            "no-manifest", "That folder has no manifest of pip, uv, Poetry, npm, Go modules or Maven."
        )
    fitting = [kind for kind in present if re.fullmatch(_NAMES[kind], name, re.ASCII)]
    if not fitting:
        raise Refused("bad-dependency", f"{name!r} is not the name of a {' or '.join(present)} package.")
    kind = fitting[0] if re.search(r"\b(npm|node|npx)\b", commands) else fitting[-1]
    if kind == "go":
        # With `/...`, go.sum also gets what the module's packages import.
        get = f"go get {name}/...@v{version.removeprefix('v')}"
        direct = shlex.quote(rf"\#{re.escape(name)} v#s# // indirect##".replace(r"\-", "-"))
        return Addition(f"{get} && sed -i {direct} go.mod", creates=("go.sum",))
    if kind == "maven":
        return Addition(edits={"pom.xml": _edit_pom(files["pom.xml"], name, version, dev)})
    return (_npm if kind == "npm" else _python)(files, name, version.removeprefix("v"), dev)


def _npm(files: Mapping[str, bytes], name: str, version: str, dev: bool) -> Addition:
    lock = files.get("package-lock.json") or files.get("npm-shrinkwrap.json") or b""
    if not lock and (other := files.keys() & {"yarn.lock", "pnpm-lock.yaml"}):
        raise Refused("no-manifest", f"I cannot update {min(other)}. A person has to add the dependency.")
    options = ["--package-lock-only", "--ignore-scripts", "--no-audit", *["--save-dev"] * dev]
    # The lock keeps its format, so that its diff holds this package alone.
    if form := re.search(rb'"lockfileVersion": *(\d)', lock):
        options.append(f"--lockfile-version={form[1].decode()}")
    if b'"integrity"' in lock and b'"resolved"' not in lock:
        options.append("--omit-lockfile-registry-resolved")
    return Addition(f"npm install {' '.join(options)} {name}@{version}")


def _python(files: Mapping[str, bytes], name: str, version: str, dev: bool) -> Addition:
    bare = name.partition("[")[0]
    if "uv.lock" in files:
        options = f"--no-sync{' --dev' * dev} --upgrade-package {bare}=={version}"
        return Addition(python_tool("uv", f"add {options} '{name}>={version}'"))
    if "poetry.lock" in files or b"[tool.poetry.dependencies]" in files.get("pyproject.toml", b""):
        return Addition(python_tool("poetry", f"add --lock{' --group dev' * dev} '{name}=={version}'"))
    # A package states the least version that it needs, and a requirements file pins one.
    lists = [path for path in sorted(files) if path.endswith((".txt", ".in"))]
    chosen = [path for path in lists if canonicalize_name(bare) in {d.name for d in declared_in(path, files)}]
    usual = [path for path in lists if re.search("dev|test", path)] if dev else []
    edits = {
        path: _edit_list(files[path], name, f"=={version}")
        for path in chosen or usual[:1] or files.keys() & {"requirements.txt"}
    }
    if not (dev and edits):
        edits |= _edit_package(files, name, f">={version}", dev)
    if not edits:
        raise Refused(
            "no-manifest", f"I found no list of requirements to add {name} to. A person has to add it."
        )
    return Addition(edits=edits)


def _requirement(name: str) -> str:
    """A pattern for the package's name, its extras (a group) and its versions, however they are spelt."""
    spelt = "[-_.]+".join(map(re.escape, re.split(r"[-_.]+", name.partition("[")[0])))
    return rf"(?i:{spelt})(?![\w.-])(\[[^\]]*\])?(?:[ \t]*,?[ \t]*[<>=!~]=*[ \t]*[\w.*+!]+)*"


def _replace(text: str, before: str, name: str, versions: str) -> tuple[str, int]:
    def written(match: re.Match[str]) -> str:
        return f"{match[1]}{name}{'' if '[' in name else match[2] or ''}{versions}"

    return re.subn(f"({before}){_requirement(name)}", written, text, flags=re.MULTILINE)


def _edit_list(content: bytes, name: str, versions: str) -> bytes:
    text, replaced = _replace(_editable(content), r"^[ \t]*", name, versions)
    if not replaced:
        text = f"{text.rstrip()}\n{name}{versions}\n".lstrip()
    return _like(content, text)


def _edit_package(files: Mapping[str, bytes], name: str, versions: str, dev: bool) -> dict[str, bytes]:
    document = tomlkit.parse(_editable(files.get("pyproject.toml", b"")))
    project = document.get("project")
    if project is not None and "dependencies" not in project.get("dynamic", ()):
        tables = (document.get("dependency-groups", {}), project.get("optional-dependencies", {}))
        groups = [
            table[key] for key in ("test", "tests", "testing", "dev") for table in tables if key in table
        ]
        if not (dev and groups):
            project.setdefault("dependencies", [])
        lines = groups[0] if dev and groups else project["dependencies"]
        edited = {
            at: _replace(line, "^", name, versions) for at, line in enumerate(lines) if isinstance(line, str)
        }
        for at, (line, replaced) in edited.items():
            if replaced:
                lines[at] = line
        if not any(replaced for _, replaced in edited.values()):
            lines.append(name + versions)
        return {"pyproject.toml": _like(files["pyproject.toml"], tomlkit.dumps(document))}
    # Each pattern finds the start of the list, the list's own indent, and the rest of it.
    for path, pattern, before, new in (
        (
            "setup.py",
            r"(install_requires\s*=\s*\[)(\s*)((?:\[[^\]]*\]|[^\]])*)",
            "['\"]",
            f"{json.dumps(name + versions)},",
        ),
        ("setup.cfg", r"(install_requires *=)(\n[ \t]+)(.*(?:\n[ \t]+.*)*)", r"^[ \t]*", name + versions),
    ):
        text = _editable(files.get(path, b""))
        if found := re.search(pattern, text):
            rest, replaced = _replace(found[3], before, name, versions)
            rest = rest if replaced else f"{new}{found[2] or ' '}{rest}"
            return {path: _like(files[path], text[: found.start(3)] + rest + text[found.end(3) :])}
    return {}


def _edit_pom(content: bytes, name: str, version: str, dev: bool) -> bytes:
    """As text, since a parser would rewrite the whole file."""
    text, (group, artifact) = _editable(content), name.split(":")
    ElementTree.fromstring(content)
    # The same length, with everything blanked that is not the project's own list.
    others = r"<!--.*?-->|<(dependencyManagement|build|profiles|reporting|exclusions)>.*?</\1>"
    own = re.sub(others, lambda match: " " * len(match[0]), text, flags=re.DOTALL)
    for found in re.finditer(r"<dependency>.*?</dependency>", own, re.DOTALL):
        if re.search(rf">\s*{re.escape(group)}\s*<", found[0]) and re.search(
            rf">\s*{re.escape(artifact)}\s*<", found[0]
        ):
            if not (old := re.search(r"<version>(.*?)</version>", found[0])):
                at = found.start() + found[0].index("</artifactId>") + len("</artifactId>")
                return _like(content, f"{text[:at]}<version>{version}</version>{text[at:]}")
            start, end = found.start() + old.start(1), found.start() + old.end(1)
            # Sibling artifacts often share a property, and must move together.
            if named := re.search(rf"<{re.escape(old[1].strip('${} '))}>(.*?)</", own):
                start, end = named.span(1)
            return _like(content, text[:start] + version + text[end:])
    step = indent[1] if (indent := re.search(r"^([ \t]+)<modelVersion", text, re.MULTILINE)) else "  "
    fields = {
        "groupId": group,
        "artifactId": artifact,
        "version": version,
        **({"scope": "test"} if dev else {}),
    }
    lines = [
        "<dependency>",
        *(f"{step}<{key}>{value}</{key}>" for key, value in fields.items()),
        "</dependency>",
    ]
    block = "".join(f"\n{step * 2}{line}" for line in lines)
    if "</dependencies>" not in own:
        block = f"\n{step}<dependencies>{block}\n{step}</dependencies>"
    at = len(text[: own.rindex("</dependencies>" if "</dependencies>" in own else "</project>")].rstrip())
    return _like(content, text[:at] + block + text[at:])


def _editable(content: bytes) -> str:
    return as_text(content, "surrogateescape")


def _like(original: bytes, text: str) -> bytes:
    """With the line endings, the byte-order mark and the bytes outside UTF-8 that the file had."""
    text = text.replace("\n", "\r\n") if b"\r\n" in original else text
    return text.encode("utf-8-sig" if original.startswith(BOM_UTF8) else "utf-8", "surrogateescape")
