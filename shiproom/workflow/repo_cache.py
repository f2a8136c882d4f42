"""What a repository last answered, and how to tell cheaply that the answer still holds.

These are files and not memos, since the board and the report cannot write to the database.
"""

import json
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter

from shiproom.config import Config, Workspace, write_private
from shiproom.repo.remote import local_path

T = TypeVar("T")
REMOTE_SECONDS = 60
SECONDS_A_REPOSITORY = 2
_WRITING = threading.Lock()


@dataclass(frozen=True)
class Cached(Generic[T]):
    name: str
    shape: type[T]

    def get(self, workspace: Workspace, config: Config, repo: str) -> tuple[T | None, str]:
        """The answer and its stamp. One that is damaged, or was given under other settings, is none."""
        with suppress(OSError, ValueError):
            settings, stamp, answer = json.loads(self._file(workspace, repo).read_bytes())
            if settings == _settings(config, repo):
                return self._adapter.validate_python(answer), stamp
        return None, ""

    def put(self, workspace: Workspace, config: Config, repo: str, answer: Any, stamp: str) -> None:
        content = json.dumps([_settings(config, repo), stamp, asdict(answer)]).encode()
        with _WRITING, suppress(OSError):
            write_private(self._file(workspace, repo), content)

    def _file(self, workspace: Workspace, repo: str) -> Path:
        return workspace.cache_dir / self.name / f"{repo}.json"

    @cached_property
    def _adapter(self) -> TypeAdapter[T]:
        return TypeAdapter(self.shape)


def bare_folder(url: str) -> Path | None:
    local = local_path(url)
    return local if local and (local / "HEAD").is_file() else None


def stamp_of(config: Config, repo: str, files: Iterable[str]) -> str:
    """Changes with these files of a bare repository on this machine. For any other, it changes with time."""
    if folder := bare_folder(config.repos[repo].url):
        return " ".join(_changed(folder / file) for file in files)
    return str(time.time() // max(REMOTE_SECONDS, SECONDS_A_REPOSITORY * len(config.repos)))


def _changed(file: Path) -> str:
    try:
        found = file.stat()
    except OSError:
        return "-"
    return f"{found.st_ino}:{found.st_ctime_ns}:{found.st_mode}:{found.st_size}"


def _settings(config: Config, repo: str) -> str:
    settings = config.repos[repo]
    # An address may hold a token.
    return sha256(repr((settings.url, settings.branch, settings.pin, settings.gate)).encode()).hexdigest()
