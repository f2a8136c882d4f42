"""What Git knows about the folder that is scanned."""

import os
import re
import subprocess
from pathlib import Path

GIT_SECONDS = 120
SUBMODULE_PATH = re.compile(r'(?m)^\s*path\s*=\s*"?(.*?)"?\s*$')


def repository_top(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def tracked_paths(folder: Path) -> frozenset[str] | None:
    """The files that Git tracks in it, and their folders. None where Git cannot say."""
    # The repository's own settings could name a program to run.
    command = ["git", "-c", "core.fsmonitor=false", "-c", "safe.directory=*", "ls-files", "-z"]
    try:
        listed = subprocess.run(command, cwd=folder, capture_output=True, timeout=GIT_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    paths: set[str] = set()
    for path in os.fsdecode(listed.stdout).split("\0"):
        while path and path not in paths:
            paths.add(path)
            path = path.rpartition("/")[0]
    return frozenset(paths)


def submodules(gitmodules: bytes) -> list[str]:
    return SUBMODULE_PATH.findall(gitmodules.decode("utf-8-sig", "replace").replace("\r", "\n"))
