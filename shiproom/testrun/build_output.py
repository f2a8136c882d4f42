"""Set-up may build the project as well as install its dependencies, and it sees only main's source."""

import json
import os
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from shiproom.repo import Entry, Mirror
from shiproom.testrun.files import is_real_folder
from shiproom.testrun.manifests import read_manifests

# The scripts that `npm install` runs for the project itself. `npm run` adds their `pre` and `post` scripts.
INSTALL_HOOKS = ("install", "postinstall", "prepublish", "prepare")
NATIVE_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".pyx", ".pxd", ".pxi", ".rs")


@dataclass(frozen=True)
class BuildOutput:
    # Shell lines that build it again from the checkout, and end the shell if they fail.
    rebuild: str = ""
    # Compiled extensions. The tools that built them are not kept, so they cannot be built offline.
    has_native_code: bool = False


def find_build_output(left: Path, mirror: Mirror, manifests: Mapping[str, Entry]) -> BuildOutput:
    """`left` holds what set-up added to a checkout."""
    packages = {path: entry for path, entry in manifests.items() if _built_beside(left, PurePosixPath(path))}
    rebuild = "".join(
        f"(cd ./{shlex.quote(str(PurePosixPath(path).parent))} && npm run --silent {hook}) || exit\n"
        for path, text in read_manifests(mirror, packages).items()
        for hook in _install_hooks(text)
    )
    return BuildOutput(rebuild, _has_native_code(left))


def holds_packages(path: Path) -> bool:
    if path.name in ("node_modules", "package-lock.json", "go.sum") or path.suffix == ".egg-info":
        return True
    if path.is_symlink() or not path.is_dir():
        return False
    return os.path.lexists(path / "pyvenv.cfg") or all(map(holds_packages, path.iterdir()))


def _built_beside(left: Path, manifest: PurePosixPath) -> bool:
    if manifest.name != "package.json" or not is_real_folder(left, manifest.parent):
        return False
    return not all(map(holds_packages, (left / manifest.parent).iterdir()))


def _install_hooks(package: bytes) -> list[str]:
    with suppress(ValueError, TypeError, KeyError):
        scripts = json.loads(package)["scripts"]
        return [hook for hook in INSTALL_HOOKS if hook in scripts]
    return []


def _has_native_code(path: Path) -> bool:
    if path.is_symlink() or not path.is_dir():
        return path.suffix in (".so", ".node")
    return not holds_packages(path) and any(map(_has_native_code, path.iterdir()))
