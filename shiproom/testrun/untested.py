"""Whether a run really had the dependencies that its changed manifests ask for."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from shiproom.errors import Refused
from shiproom.repo import Entry
from shiproom.repo.values import compare
from shiproom.testrun.build_output import NATIVE_SOURCES
from shiproom.testrun.declarations import Declared, declared_in
from shiproom.testrun.dependencies import Dependencies
from shiproom.testrun.excerpts import some
from shiproom.testrun.installed import Installation
from shiproom.testrun.manifests import LOCKS, is_foreign, read_manifests


@dataclass(frozen=True)
class _Gap:
    path: str
    text: str
    # False where the tests have no use for what is missing, such as a tool that builds the docs.
    matters: bool = True


def require_own_dependencies(dependencies: Dependencies, installation: Installation) -> str:
    """Refuses a run that would prove nothing. Otherwise gives what its result must add, if anything."""
    gaps = list(_gaps(dependencies, installation))
    if serious := [
        gap.text
        for gap in gaps
        if gap.matters and not _was_on_main(dependencies, gap.path, dependencies.manifests)
    ]:
        advice = (
            "If the set-up command installs from that file, list it in setup_files in shiproom.toml."
            if any(is_foreign(gap.path) for gap in gaps)
            else "Give the repository a set-up command that installs from that file."
        )
        raise Refused(
            "dependencies-not-installed",
            f"The tests were not run, as they would not have this change's dependencies: "
            f"{some(serious, 3, '; ')}. {advice}",
        )
    return f" Not tested: {some((gap.text for gap in gaps), 3, '; ')}." if gaps else ""


def require_same_native_source(dependencies: Dependencies, tree: str) -> None:
    """For a run that has the extensions which set-up compiled."""
    entries = dependencies.mirror.entries(tree)
    changed = [change.path for change in compare(dependencies.setup_entries, entries)]
    if uncompiled := [
        path
        for path in changed
        if path.endswith(NATIVE_SOURCES) and not _was_on_main(dependencies, path, entries)
    ]:
        raise Refused(
            "dependencies-not-installed",
            f"The tests were not run, as set-up compiled {dependencies.config.branch}'s source and not "
            f"this change's {some(uncompiled)}. List such files in setup_files in shiproom.toml.",
        )


def _gaps(dependencies: Dependencies, installation: Installation) -> Iterator[_Gap]:
    config = dependencies.config
    paths = [path for path in dependencies.changed if not dependencies.vouched_for(path)]
    if not paths:
        return
    old, new = (
        read_manifests(dependencies.mirror, e) for e in (dependencies.main_manifests, dependencies.manifests)
    )
    for path in paths:
        name = PurePosixPath(path).name
        if is_foreign(path):
            yield _Gap(path, f"{path} belongs to a package manager that shiproom does not know")
        elif name.startswith("go.") or path not in new:
            # Go itself refuses to build with anything but what go.mod says.
            continue
        elif name in LOCKS:
            if not re.search(rf"\b{LOCKS[name]}\b", dependencies.setup_text):
                yield _Gap(path, f"nothing installs from {path}", not config.setup)
        elif name == "pom.xml":
            if not re.search(r"\bmvnw?\b", f"{config.test} {dependencies.setup_text}"):
                yield _Gap(path, f"nothing installs from {path}")
        else:
            known = declared_in(path, old) if path in old else []
            for item in declared_in(path, new):
                if item not in known and (gap := _not_installed(item, dependencies, installation)):
                    yield gap


def _not_installed(item: Declared, dependencies: Dependencies, installation: Installation) -> _Gap | None:
    path, has_setup = item.path, bool(dependencies.config.setup)
    if item.source and not has_setup:
        return _Gap(path, f"nothing installs {item.name} from where {path} says")
    if not item.is_package or (found := installation.mismatch(item)) is None:
        return None
    there = f"{found} is installed" if found else "it is not installed"
    wanted = f"{item.name} {'' if item.source else item.version}".strip()
    # A manifest in a folder that set-up leaves alone belongs to an example or to the docs.
    needed = item.required and ("/" not in path or not has_setup)
    # Where another version is installed, the tests would use it. A list for the docs may pin its own.
    stale = bool(found) and not re.search(r"(^|[/_-])docs?[/_.-]", path)
    return _Gap(path, f"{path} asks for {wanted}, and {there}", needed or stale)


def _was_on_main(dependencies: Dependencies, path: str, entries: Mapping[str, Entry]) -> bool:
    """An older base, or a revert, brings back a file that main has had. That must stay possible."""
    if (entry := entries.get(path)) is None:
        return False
    search = ("-1", "--format=%H", "--first-parent", f"--find-object={entry.id}")
    return bool(dependencies.mirror.git("log", *search, dependencies.trusted, "--", path))
