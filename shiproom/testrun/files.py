"""Handling folders that untrusted code has written to. No link in them is ever followed."""

import os
import stat
import subprocess
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from shiproom.errors import Refused, Unavailable
from shiproom.repo import remove_folder

MAX_BYTES = 64 * 2**20
MAX_FILES = 10_000
_LITTER = b".git\n__pycache__\n.*_cache\n.venv\nnode_modules\n*.egg-info\n/target"


def read_files(folder: Path, wanted: Callable[[str], bool] = lambda _: True) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    room = MAX_BYTES
    for name, path in _walk(folder):
        if wanted(name) and os.access(path, os.R_OK) and stat.S_ISREG((facts := path.lstat()).st_mode):
            room -= facts.st_size
            if room < 0 or len(files) == MAX_FILES:
                raise Refused(
                    "too-large", f"The run left over {MAX_BYTES >> 20} MB or {MAX_FILES} files to read."
                )
            files[name] = path.read_bytes()
    return files


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def is_real_folder(root: Path, path: PurePosixPath) -> bool:
    """A folder below `root` that no link leads to."""
    return (root / path).is_dir() and not any((root / part).is_symlink() for part in (path, *path.parents))


def replace_copies(
    folder: Path, stand_ins: Mapping[bytes, bytes | None], spare: Collection[str] = ()
) -> None:
    """Each file whose content is a key gets that key's value. None deletes it."""
    sizes = {len(content) for content in stand_ins if content}
    for path in [path for name, path in _walk(folder) if name not in spare] if sizes else ():
        if os.path.lexists(path) and stat.S_ISREG((facts := path.lstat()).st_mode) and facts.st_size in sizes:
            content = path.read_bytes()
            if content in stand_ins:
                path.unlink()
                if not (path.parent / "__pycache__").is_symlink():
                    remove_folder(path.parent / "__pycache__")
                if (stand_in := stand_ins[content]) is not None:
                    path.write_bytes(stand_in)


def stamps(folder: Path) -> dict[str, tuple[int, int]]:
    """Enough about each file to tell later whether it was written to."""
    return {name: ((facts := path.lstat()).st_ino, facts.st_ctime_ns) for name, path in _walk(folder)}


def ignored_by(gitignores: Mapping[str, bytes]) -> Callable[[str], bool]:
    """What these `.gitignore` files ignore, and what no repository wants."""
    specs = [
        (
            path.removesuffix(".gitignore"),
            GitIgnoreSpec.from_lines(text.decode(errors="replace").splitlines()),
        )
        for path, text in [(".gitignore", _LITTER), *gitignores.items()]
    ]
    return lambda name: any(
        name.startswith(at) and spec.match_file(name.removeprefix(at)) for at, spec in specs
    )


def touch_files(folder: Path) -> None:
    for _, path in _walk(folder):
        os.utime(path, follow_symlinks=False)


def keep_untracked(folder: Path, tracked: Collection[str]) -> None:
    """Leave only what a command added to a checkout."""
    for root, folders, files in os.walk(folder, topdown=False):
        here = Path(root)
        doomed = [name for name in (*folders, *files) if str((here / name).relative_to(folder)) in tracked]
        for path in (here / name for name in doomed):
            if path.is_symlink() or not path.is_dir():
                path.unlink()
        # Bytecode is trusted by size and time alone, and could outlive a change to its source.
        if doomed and not (here / "__pycache__").is_symlink():
            remove_folder(here / "__pycache__")
        if here != folder and not any(here.iterdir()):
            here.rmdir()


def lay_in(source: Path, target: Path, seconds: float) -> None:
    """Copy what `target` lacks. What it has always wins."""
    missing = []
    for path in source.iterdir():
        twin = target / path.name
        if not os.path.lexists(twin):
            missing.append(path)
        elif all(side.is_dir() and not side.is_symlink() for side in (path, twin)):
            lay_in(path, twin, seconds)
    if missing:
        try:
            command: list[str | Path] = ["cp", "-a", "--reflink=auto", "--", *missing, target]
            subprocess.run(command, capture_output=True, timeout=seconds, check=True)
        except subprocess.SubprocessError as error:
            cause = (getattr(error, "stderr", None) or b"it took too long").decode(errors="replace")[:200]
            raise Unavailable(f"Cannot copy the repository's dependencies: {cause}") from None


def _walk(folder: Path) -> Iterator[tuple[str, Path]]:
    for root, _, names in os.walk(folder):
        for name in sorted(names):
            path = Path(root, name)
            yield str(path.relative_to(folder)), path
