"""Which of the host's files a command needs: its programs, and the installations behind them."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

# `make test` and `npm test` do not name what they go on to run.
_USUAL = ("python", "python3", "pytest", "node", "npm", "go", "make", "java", "openssl")
# Any one of these marks the folder above `bin` as an installation.
_MARKS = (
    *("pyvenv.cfg", "conda-meta", "lib/python3*/os.py", "lib/node_modules", "include/node"),
    *("pkg/tool", "lib/jvm.cfg", "lib/rustlib", "boot/plexus-classworlds*"),
)
# An installation is bound by its parts: beside them may sit an .npmrc, a .condarc or a whole project.
_PARTS = (
    "bin",
    "sbin",
    "lib",
    "lib64",
    "libexec",
    "include",
    "share",
    "pyvenv.cfg",
    "ssl/*.cnf",
    "*-linux-gnu",
)
_OWN_PARTS = {
    "pkg/tool": ("src", "pkg", "VERSION", "go.env"),
    "conda-meta": ("go",),
    "lib/jvm.cfg": ("conf", "release"),
    "boot/plexus-classworlds*": ("boot", "conf/logging"),
}
# A version manager's shim is asked once, on the host, which program it stands for.
_WHERE_AM_I = {
    r"python[\d.]*": ("-I", "-c", "import sys; print(sys.executable)"),
    r"node": ("-p", "process.execPath"),
    r"go": ("env", "GOROOT"),
}
_SHIM_FOLDERS = ("/shims", "/.volta/bin", "/snap/bin")


@dataclass(frozen=True)
class Toolchain:
    search_path: str
    needs: tuple[Path, ...]


def command_words(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        # The shell will say what is wrong with the quotes.
        return command.split()


def find_toolchain(*commands: str, scripts: str = "") -> Toolchain:
    """`scripts` is the text of what the commands run, such as a Makefile. It can only add installations."""
    words = [word for command in commands for word in command_words(command)]
    names = list(dict.fromkeys([*(word for word in words if "/" not in word), *_USUAL]))
    folders = [folder for folder in os.get_exec_path() if folder.startswith("/")]
    search_path = ":".join(dict.fromkeys(real for folder in folders for real in _unshimmed(folder, names)))
    programs = [
        shutil.which(name, path=search_path) for name in (*names, *(w for w in words if w.startswith("/")))
    ]
    files = {file for program in programs if program for file in _files(Path(program))}
    for word in set(re.findall(r"[\w./+-]+", scripts)):
        program = shutil.which(word, path=search_path) if word.startswith("/") or "/" not in word else None
        if program and any(_installation(Path(program).parent.parent)) and Path(program).parent.name == "bin":
            files.update(_files(Path(program)))
    return Toolchain(search_path, tuple(sorted(_with_installations(files))))


def program_needs(program: Path) -> set[Path]:
    return _with_installations(set(_files(program)))


def _with_installations(files: set[Path]) -> set[Path]:
    prefixes = {file.parent.parent for file in files if file.parent.name == "bin"}
    return files | {part for prefix in prefixes for part in _installation(prefix)}


def _unshimmed(folder: str, names: list[str]) -> Iterator[str]:
    if not folder.rstrip("/").endswith(_SHIM_FOLDERS):
        yield folder
        return
    for name in names:
        question = next(
            (words for pattern, words in _WHERE_AM_I.items() if re.fullmatch(pattern, name)), None
        )
        if question and (shim := shutil.which(name, path=folder)) and (real := _ask(shim, question)):
            yield real


@lru_cache(maxsize=64)
def _ask(shim: str, question: tuple[str, ...]) -> str | None:
    try:
        reply = subprocess.run(
            [shim, *question], input="", capture_output=True, text=True, timeout=60, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    answer = Path(reply.stdout.strip())
    return str(answer / "bin" if answer.is_dir() else answer.parent) if answer.is_absolute() else None


def _files(program: Path, depth: int = 0) -> Iterator[Path]:
    yield from _hops(program)
    if depth < 2 and (interpreter := _interpreter(program)):
        yield from _files(interpreter, depth + 1)


def _hops(program: Path) -> Iterator[Path]:
    """A venv's python is a chain of links, and each must resolve inside."""
    hop = Path(os.path.normpath(program))
    yield hop
    for _ in range(40):
        if not hop.is_symlink():
            break
        hop = Path(os.path.normpath(hop.parent / hop.readlink()))
        yield hop
    yield program.resolve()


def _installation(prefix: Path) -> Iterator[Path]:
    home = Path.home().resolve()
    marks = [mark for mark in _MARKS if any(prefix.glob(mark))]
    if not marks or home.is_relative_to(prefix.resolve()):
        return
    parts = [*_PARTS, *(part for mark in marks for part in _OWN_PARTS.get(mark, ()))]
    if prefix.resolve() == home / ".local":
        # Its `share` holds keyrings.
        parts.remove("share")
    for part in parts:
        yield from prefix.glob(part)
    if "pyvenv.cfg" in marks:
        for base in re.findall(
            r"^home *= *(/.*)$", os.fsdecode((prefix / "pyvenv.cfg").read_bytes()), re.MULTILINE
        ):
            if not (Path(base).parent / "pyvenv.cfg").exists():
                yield from _installation(Path(base).parent)


def _interpreter(program: Path) -> Path | None:
    try:
        with program.open("rb") as file:
            line = re.match(rb"#! *(/\S+)", file.read(512))
    except OSError:
        return None
    return Path(os.fsdecode(line[1])) if line else None
