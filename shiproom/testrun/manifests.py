"""Which files decide a repository's dependencies, and how the direct ones differ between two trees."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import translate
from functools import cache
from pathlib import PurePosixPath

from shiproom.repo import Entry, Mirror
from shiproom.sandbox.registries import registry_settings
from shiproom.testrun.declarations import (
    REGISTRIES,
    Declared,
    computes_requirements,
    declared_in,
    locked_versions,
)

# Each lock file, and the program that installs from it.
LOCKS = {
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
    "yarn.lock": "yarn",
    "pnpm-lock.yaml": "pnpm",
    "uv.lock": "uv",
    "poetry.lock": "poetry",
    "go.sum": "go",
    "go.work.sum": "go",
}
_KNOWN = (
    *("pyproject.toml", "setup.py", "setup.cfg", "uv.toml", "poetry.toml"),
    *("*requirements*.txt", "*requirements*.in", "*constraints*.txt"),
    *("package.json", ".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml"),
    *("go.mod", "go.work", "pom.xml"),
)
_FOREIGN_LOCKS = (
    *("*.lock", "*.lockb", "*.lockfile", "*.lock.json", "*-lock.y*ml", "pylock*.toml", "Package.resolved"),
)
_FOREIGN = (
    *("Cargo.toml", "Gemfile", "*.gemspec", "composer.json", "Pipfile", "environment.y*ml", "pixi.toml"),
    *("*.gradle", "*.gradle.kts", "*.versions.toml", "build.sbt", "ivy.xml", "deps.edn", "project.clj"),
    *("*.csproj", "*.fsproj", "packages.config", "Directory.Packages.props", "paket.dependencies"),
    *("mix.exs", "rebar.config", "pubspec.yaml", "Package.swift", "Podfile", "deno.json*", "cpanfile"),
    *("conanfile.*", "vcpkg.json", "MODULE.bazel", "*.cabal", "stack.yaml", "build.zig.zon", "Gopkg.toml"),
)
# What lies in these is test data or somebody else's package, and is tested as it stands.
_NOT_OURS = {"node_modules", "vendor", "testdata", "fixtures", "__fixtures__"}
_MAX_BYTES = 64 * 2**20
_PUBLIC_HOSTS = ("pypi.org", "registry.npmjs.org", "registry.yarnpkg.com")
_Locks = Mapping[str, Mapping[tuple[str, str], tuple[str, str]]]


@dataclass(frozen=True)
class DependencyChange:
    path: str
    name: str
    # Versions as the manifest asks for them, with what the lock file settles on. Empty where absent.
    old: str
    new: str
    source: str
    # As opposed to an address, a path or another index.
    from_registry: bool

    def __str__(self) -> str:
        if not self.new:
            return f"{self.name} removed ({self.path})"
        what = f"{self.old} → {self.new}" if self.old not in ("", self.new) else self.new
        return f"{self.name} {what}{'' if self.old else ', new'}, from {self.source} ({self.path})"


def is_lock_file(path: str) -> bool:
    return _named(path, (*LOCKS, *_FOREIGN_LOCKS))


def is_manifest(path: str) -> bool:
    """A file that a package manager reads: a manifest, a lock file or the manager's settings."""
    here = PurePosixPath(path)
    in_folder = here.parent.name == ".mvn" or (
        here.parent.name == "requirements" and here.suffix in (".txt", ".in")
    )
    return _NOT_OURS.isdisjoint(here.parts) and (
        in_folder or is_lock_file(path) or _named(path, (*_KNOWN, *_FOREIGN))
    )


def is_foreign(path: str) -> bool:
    """It belongs to a package manager that we do not know."""
    return _named(path, (*_FOREIGN, *_FOREIGN_LOCKS)) and not _named(path, (*LOCKS,))


def read_manifests(mirror: Mirror, entries: Mapping[str, Entry]) -> dict[str, bytes]:
    return dict(mirror.contents({p: e for p, e in entries.items() if e.is_file and e.size <= _MAX_BYTES}))


def manifests_of(mirror: Mirror, treeish: str) -> dict[str, bytes]:
    return read_manifests(mirror, {p: e for p, e in mirror.entries(treeish).items() if is_manifest(p)})


def direct_dependencies(files: Mapping[str, bytes]) -> list[Declared]:
    return [item for path in sorted(files) for item in declared_in(path, files)]


def dependency_changes(mirror: Mirror, base: str, treeish: str) -> list[DependencyChange]:
    if not any(is_manifest(change.path) for change in mirror.changed(base, treeish)):
        return []
    old_files, new_files = manifests_of(mirror, base), manifests_of(mirror, treeish)
    old_locks = _locks(old_files)
    old, new = _versions(old_files, old_locks), _versions(new_files, _locks(new_files))
    # A lock file spells out the address of a team's own registry.
    usual = {_host(url) for url in registry_settings()[0].values()} | {
        _host(url)
        for lock in old_locks.values()
        for _, url in lock.values()
        if re.search(r"/-/|/simple", url)
    }
    changes = []
    for key in sorted(old.keys() | new.keys()):
        if old.get(key) != new.get(key):
            before, after = old.get(key, ("", "")), new.get(key, ("", ""))
            source = after[1] or before[1]
            registry = source in REGISTRIES.values() or source in usual
            changes.append(DependencyChange(*key, before[0], after[0], source, registry))
    return changes


def dependency_lines(mirror: Mirror, base: str, treeish: str) -> list[str]:
    """For people: each direct change, and each changed file that those lines do not account for."""
    listed = dependency_changes(mirror, base, treeish)
    lines, folders = list(map(str, listed)), {PurePosixPath(change.path).parent for change in listed}
    for path in (change.path for change in mirror.changed(base, treeish) if is_manifest(change.path)):
        if is_foreign(path) or (is_lock_file(path) and PurePosixPath(path).parent not in folders):
            lines.append(f"{path} changed, and what it changes is not listed here")
        elif PurePosixPath(path).name == "setup.py" and computes_requirements(
            mirror.read(treeish, path) or b""
        ):
            lines.append(f"{path} changed, and the requirements that it computes are not listed here")
    return lines


def _locks(files: Mapping[str, bytes]) -> _Locks:
    return {path: locked_versions(path, files[path]) for path in files if _named(path, (*LOCKS,))}


def _host(source: str) -> str:
    found = re.match(r"https?://(?:[^/]*@)?([^/:]+)", source)
    return found[1] if found else ""


def _versions(files: Mapping[str, bytes], locks: _Locks) -> dict[tuple[str, str], tuple[str, str]]:
    """Version and source, by manifest and name."""
    found: dict[tuple[str, str], tuple[str, str]] = {}
    for item in direct_dependencies(files):
        nearest = (
            packages[item.ecosystem, item.name]
            for folder in PurePosixPath(item.path).parents
            for path, packages in locks.items()
            if PurePosixPath(path).parent == folder and (item.ecosystem, item.name) in packages
        )
        locked, locked_source = next(nearest, ("", ""))
        version = _shown(item.version) or "any version"
        if locked and locked != version.lstrip("="):
            version += f" (locked at {locked})"
        host = _host(locked_source)
        source = item.source or ("" if host in _PUBLIC_HOSTS else host or locked_source)
        if earlier := found.get((item.path, item.name)):
            # Listed twice, as for two Python versions or in two groups.
            version = earlier[0] if version in earlier[0] else f"{earlier[0]} or {version}"
            source = source or earlier[1]
        found[item.path, item.name] = version, _shown(source) or REGISTRIES[item.ecosystem]
    return found


def _shown(source: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@|\?\S*", "", source)


def _named(path: str, patterns: tuple[str, ...]) -> bool:
    return bool(_compiled(patterns).match(path.rpartition("/")[2]))


@cache
def _compiled(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)))
