"""Published packages to scan, and the tools to compare with. All are kept in the user's cache."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from shiproom.scanner.files import MANIFESTS
from shiproom.scanner.parsers import SUFFIXES

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "shiproom-bench"
PEERS = ("pqc-scan==0.1.0", "bandit==1.9.4")
WHEEL = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary", ":all:"]
TARBALL = ["npm", "pack", "--silent", "--ignore-scripts"]
SMALL = {"paramiko==3.5.1": WHEEL, "PyJWT==2.10.1": WHEEL, "jsonwebtoken@9.0.2": TARBALL}
PACKAGES = {
    **SMALL,
    "Django==5.2.7": WHEEL,
    "ssh2@1.17.0": TARBALL,
    "node-forge@1.3.1": TARBALL,
    "golang.org/x/crypto@v0.4.0": ["go", "mod", "download"],
}
# pqc-scan never reads these, so no tool is given them.
NOT_COMPARED = {"dist", "vendor"}


def package(name: str) -> Path:
    home = CACHE / name.replace("/", "_")
    if not home.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            go = {"GOMODCACHE": f"{scratch}/go", "GOFLAGS": "-modcacherw"}
            subprocess.run(
                [*PACKAGES[name], name], cwd=scratch, env=os.environ | go, check=True, capture_output=True
            )
            (archive,) = (
                each for each in Path(scratch).rglob("*") if each.suffix in (".whl", ".tgz", ".zip")
            )
            shutil.unpack_archive(archive, f"{scratch}/files", "gztar" if archive.suffix == ".tgz" else "zip")
            Path(scratch, "files").rename(home)
    return home


def copy_sources(tree: Path, quick: bool) -> int:
    """Returns how many bytes of source there are."""
    size = 0
    for home in map(package, SMALL if quick else PACKAGES):
        for file in home.rglob("*"):
            relative = file.relative_to(home)
            is_source = file.suffix in SUFFIXES and not file.name.endswith(".min.js") and file.is_file()
            if (is_source or file.name in (*MANIFESTS, "METADATA")) and NOT_COMPARED.isdisjoint(
                relative.parts
            ):
                (tree / home.name / relative).parent.mkdir(parents=True, exist_ok=True)
                size += shutil.copyfile(file, tree / home.name / relative).stat().st_size * is_source
    return size


def peer(program: str) -> Path:
    home = CACHE / "peers"
    if not (home / "bin" / program).exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin" / "pip", "install", "--quiet", *PEERS], check=True, capture_output=True)
    return home / "bin" / program
