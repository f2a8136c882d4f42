"""Reading what manifests ask for, and what lock files settle on. No code in them is run."""

import ast
import configparser
import json
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any
from xml.etree import ElementTree

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

REGISTRIES = {"python": "PyPI", "npm": "npm", "go": "the Go module proxy", "maven": "Maven Central"}
# What a file of the wrong syntax or shape raises.
MALFORMED = (
    ValueError,
    TypeError,
    AttributeError,
    LookupError,
    SyntaxError,
    RecursionError,
    configparser.Error,
)


@dataclass(frozen=True)
class Declared:
    ecosystem: str
    name: str
    version: str
    # Empty for the ecosystem's registry.
    source: str = ""
    # The project cannot run without it, unlike an extra or a tool for its developers.
    required: bool = True
    # A Python requirement's condition, such as `python_version < "3.11"`.
    marker: str = ""
    path: str = ""

    @property
    def is_package(self) -> bool:
        """Not an index, a repository, an override or an address without a name."""
        return not re.search(r" |^-|^unnamed$", self.name)


def declared_in(path: str, files: Mapping[str, bytes]) -> list[Declared]:
    here = PurePosixPath(path)
    try:
        if here.name == "pom.xml":
            found = _pom(here, files)
        elif here.suffix in (".txt", ".in") and here.stem != "conanfile":
            found = _requirements(
                as_text(files[path]).replace("\\\n", " ").splitlines(), path == "requirements.txt"
            )
        else:
            found = _READERS[here.name](as_text(files[path])) if here.name in _READERS else iter(())
        return [replace(item, path=path) for item in found]
    except MALFORMED:
        # It shows on the card, and never passes for a package from a registry.
        return [Declared("python", here.name, "unreadable", "an unknown source", False, path=path)]


def locked_versions(path: str, content: bytes) -> dict[tuple[str, str], tuple[str, str]]:
    """Version and source, by ecosystem and name."""
    name, found = PurePosixPath(path).name, {}
    try:
        if name.endswith(".json"):
            lock = json.loads(content)
            for key, item in (lock.get("packages") or lock.get("dependencies") or {}).items():
                where = str(item.get("resolved", ""))
                found["npm", key.removeprefix("node_modules/")] = str(item.get("version", "")), where
        elif name in ("uv.lock", "poetry.lock"):
            for item in tomllib.loads(as_text(content)).get("package", ()):
                source = item.get("source", {})
                where = str(source.get("url") or next(iter(source.values()), ""))
                found["python", canonicalize_name(item["name"])] = str(item.get("version", "")), where
    except MALFORMED:
        return {}
    return found


def as_text(content: bytes, errors: str = "replace") -> str:
    if b"\0" in content:
        raise ValueError("it is not UTF-8 text")
    return content.decode("utf-8-sig", errors).replace("\r\n", "\n")


def _requirements(lines: Iterable[Any], required: bool) -> Iterator[Declared]:
    for line in (
        re.sub(r"(^|\s)#.*|\s--hash\S+", "", line).strip() for line in lines if isinstance(line, str)
    ):
        try:
            item = Requirement(line)
        except InvalidRequirement:
            # An address, a path, or an option that names another index.
            if other := re.match(r"(?!-[rc]|--(?:req|con))(?:(--?[a-z-]+)[ =]*)?(\S*[./]\S*)", line):
                yield Declared("python", other[1] or "unnamed", other[2], other[2], False)
            continue
        name, marker = canonicalize_name(item.name), str(item.marker or "")
        yield Declared("python", name, str(item.specifier), item.url or "", required, marker)


def _pyproject(text: str) -> Iterator[Declared]:
    document = tomllib.loads(text)
    project, tools = document.get("project", {}), document.get("tool", {})
    uv, poetry = tools.get("uv", {}), tools.get("poetry", {})
    optional = [
        *project.get("optional-dependencies", {}).values(),
        *document.get("dependency-groups", {}).values(),
        document.get("build-system", {}).get("requires", ()),
        uv.get("dev-dependencies", ()),
    ]
    sources = {canonicalize_name(name): _place(table) for name, table in uv.get("sources", {}).items()}
    for required, lines in ((True, project.get("dependencies", ())), *((False, group) for group in optional)):
        for item in _requirements(lines, required):
            yield replace(item, source=item.source or sources.get(canonicalize_name(item.name), ""))
    for index in (*uv.get("index", ()), *poetry.get("source", ())):
        if url := index.get("url"):
            yield Declared("python", f"index {index.get('name', '')}".strip(), url, url, False)
    groups = [group.get("dependencies", {}) for group in poetry.get("group", {}).values()]
    for number, group in enumerate(
        (poetry.get("dependencies", {}), poetry.get("dev-dependencies", {}), *groups)
    ):
        for name, value in group.items():
            for table in value if isinstance(value, list) else [value] * (name != "python"):
                plain = isinstance(table, str)
                version, source = (table, "") if plain else (table.get("version", ""), _place(table))
                yield Declared("python", canonicalize_name(name), version, source, plain and not number)


def _place(table: Any) -> str:
    tables = table if isinstance(table, list) else [table]
    keys = ("git", "url", "path", "index", "source", "rev", "tag", "branch")
    return " ".join(str(one[key]) for one in tables for key in keys if key in one)


def _setup_py(text: str) -> Iterator[Declared]:
    for name, value in _setup_py_lists(text):
        lists = [part for part in ast.walk(value) if isinstance(part, ast.List | ast.Tuple)]
        lines = [item.value for part in lists for item in part.elts if isinstance(item, ast.Constant)]
        yield from _requirements(lines, name == "install_requires")


def computes_requirements(setup_py: bytes) -> bool:
    """Whether only running it would tell what it requires."""
    try:
        for _, value in _setup_py_lists(setup_py.decode("utf-8-sig")):
            ast.literal_eval(value)
    except (ValueError, TypeError, SyntaxError, RecursionError):
        return True
    return bool(re.search(rb"\.(append|extend)\(|\+=|\(\s*\*\*", setup_py))


def _setup_py_lists(text: str) -> Iterator[tuple[str | None, ast.expr]]:
    nodes = list(ast.walk(ast.parse(text)))
    assigned = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
    for node in nodes:
        if isinstance(node, ast.keyword) and re.fullmatch(
            r"\w+_requires?(?<!python_requires)", node.arg or ""
        ):
            yield node.arg, assigned.get(ast.unparse(node.value), node.value)


def _setup_cfg(text: str) -> Iterator[Declared]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    yield from _requirements(parser.get("options", "install_requires", fallback="").splitlines(), True)
    if parser.has_section("options.extras_require"):
        yield from _requirements("\n".join(parser["options.extras_require"].values()).splitlines(), False)


def _package_json(text: str) -> Iterator[Declared]:
    document = json.loads(text)
    for group in ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies"):
        for name, version in document.get(group, {}).items():
            source = version if re.search(r"[:/]", version) else ""
            yield Declared("npm", name, version, source, group in ("dependencies", "devDependencies"))
    for name, value in {**document.get("overrides", {}), **document.get("resolutions", {})}.items():
        version = value if isinstance(value, str) else " ".join(map(str, value.values()))
        yield Declared(
            "npm", f"override of {name}", version, version if re.search(r"[:/]", version) else "", False
        )


def go_directives(text: str, verb: str) -> list[str]:
    """What follows `verb`, on its own line or in its block."""
    blocks = re.findall(rf"^[ \t]*{verb}[ \t]*(?:\(((?s:.*?))^[ \t]*\)|(.+))", text, re.MULTILINE)
    lines = (line.strip().replace('"', "") for block in blocks for line in "".join(block).splitlines())
    return [line for line in lines if line and not line.startswith("//")]


def _go_mod(text: str) -> Iterator[Declared]:
    replaced = {
        line.split()[0]: line.partition("=>")[2].partition(" //")[0].strip()
        for line in go_directives(text, "replace")
    }
    for line in go_directives(text, "require"):
        name, version, *_ = line.split()
        if name in replaced or not re.search(r"//\s*indirect", line):
            yield Declared("go", name, version, replaced.get(name, ""))


def _pom(path: PurePosixPath, files: Mapping[str, bytes]) -> Iterator[Declared]:
    above = [str(folder / "pom.xml") for folder in reversed(path.parents)]
    poms = [ElementTree.fromstring(files[name]) for name in above if name in files]
    values = {
        element.tag.rpartition("}")[2]: (element.text or "").strip()
        for pom in poms
        for element in pom.iterfind(".//{*}properties/*")
    }

    def field(element: ElementTree.Element, name: str) -> str:
        text = element.findtext("{*}" + name, "").strip()
        for _ in range(3):
            text = re.sub(r"\$\{([^}]+)\}", lambda match: values.get(match[1], match[0]), text)[:500]
        return text

    for tag in ("parent", "dependency", "plugin", "extension"):
        for element in poms[-1].iterfind(".//{*}" + tag):
            if artifact := field(element, "artifactId"):
                name = f"{field(element, 'groupId') or 'org.apache.maven.plugins'}:{artifact}"
                version, source = field(element, "version"), field(element, "systemPath")
                yield Declared("maven", name, version, source, tag == "dependency")
    for tag in ("repositories", "pluginRepositories"):
        for element in poms[-1].iterfind(".//{*}" + tag + "/*"):
            url = field(element, "url")
            yield Declared("maven", f"repository {field(element, 'id')}", url, url, False)


_READERS = {
    "pyproject.toml": _pyproject,
    "setup.py": _setup_py,
    "setup.cfg": _setup_cfg,
    "package.json": _package_json,
    "go.mod": _go_mod,
}
