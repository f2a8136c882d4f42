"""A backup is a zip file. Keys and tokens go into one of their own, and only on request."""

import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from shiproom.config import CONFIG_NAME, Workspace, write_private
from shiproom.errors import ShiproomError
from shiproom.state import dump, memos, outbox, workers
from shiproom.state.database import REVISION, Database, database_url

FORMAT = 1
MANIFEST = "manifest.json"
ROWS = "database.jsonl"
DATA_FILES = (CONFIG_NAME, "template.yaml", ".gitignore", "audit-rules/**/*", "audits/**/*")
# Not the signer's ledger: an old copy could bring back an approval that was withdrawn since.
KEY_FILES = (
    "secrets/*",
    "signer/keys/*",
    "signer/repos/*",
    "signer/settings.json",
    "signer/*.pem",
    "signer/chat-token",
)


class Manifest(BaseModel):
    format: int
    kind: str
    workspace: str
    # The format of the rows.
    revision: str


def save_data(workspace: Workspace, target: Path) -> None:
    with (
        closing(Database.open(workspace)) as database,
        _new_archive(workspace, target, "data", DATA_FILES) as archive,
        archive.open(ROWS, "w", force_zip64=True) as rows,
    ):
        for line in dump.dump(database):
            rows.write(line.encode())


def save_keys(workspace: Workspace, target: Path) -> None:
    with _new_archive(workspace, target, "keys", KEY_FILES):
        pass


def restore(workspace: Workspace, data: Path, keys: Path | None, *, catch_up: bool = False) -> None:
    """Everything is checked before anything is written. Files that are there already are kept."""
    with ExitStack() as stack:
        archive, manifest = stack.enter_context(_opened(data, "data"))
        if workspace.config_file.exists() and workspace.load().id != manifest.workspace:
            raise ShiproomError(f"{workspace.root} is another workspace. Restore into a new folder.")
        files = _files(archive, workspace.root)
        if keys:
            secret, about = stack.enter_context(_opened(keys, "keys"))
            if about.workspace != manifest.workspace:
                raise ShiproomError(f"{keys} holds the keys of another workspace.")
            files |= _files(secret, workspace.root)
        workspace.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        database = stack.enter_context(closing(Database(database_url(workspace))))
        worker = workers.worker_id(database)
        stack.enter_context(workers.exclusively(workspace, database, worker))
        with dump.loading(database, manifest.revision, stack.enter_context(archive.open(ROWS))):
            for path, read in files.items():
                if not path.exists():
                    write_private(path, read())
        _mark_restored(database, worker, catch_up)


def _mark_restored(database: Database, worker: str, catch_up: bool) -> None:
    with database.writing() as db:
        # Git may hold ships that are newer than the backup.
        for repo in memos.NUMBERS_RECOVERED.every(db):
            memos.NUMBERS_RECOVERED.put(db, None, repo)
        # And the chat may hold posts that were answered since.
        if not catch_up:
            memos.LISTEN_SINCE_MS.put(db, None)
        outbox.doubt_all(db, worker)
        workers.leave(db, worker)


@contextmanager
def _new_archive(
    workspace: Workspace, target: Path, kind: str, patterns: Iterable[str]
) -> Iterator[zipfile.ZipFile]:
    manifest = Manifest(format=FORMAT, kind=kind, workspace=workspace.load().id, revision=REVISION)
    with open(target, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        try:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
                archive.writestr(MANIFEST, manifest.model_dump_json())
                for path in (path for pattern in patterns for path in workspace.root.glob(pattern)):
                    if path.is_file():
                        archive.write(path, path.relative_to(workspace.root))
                yield archive
            file.flush()
            os.fsync(file.fileno())
        except BaseException:
            target.unlink()
            raise


@contextmanager
def _opened(source: Path, kind: str) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    with ExitStack() as stack:
        try:
            archive = stack.enter_context(zipfile.ZipFile(source))
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
            damaged = archive.testzip()
        except (zipfile.BadZipFile, KeyError, ValueError, EOFError, RuntimeError, zlib.error):
            raise ShiproomError(f"{source} is not a whole shiproom backup.") from None
        if damaged:
            raise ShiproomError(f"{source} is damaged, at {damaged}.")
        if manifest.format != FORMAT:
            raise ShiproomError(f"{source} has backup format {manifest.format}. Upgrade shiproom.")
        if manifest.kind != kind:
            raise ShiproomError(f"{source} holds a workspace's {manifest.kind}, not its {kind}.")
        yield archive, manifest


def _files(archive: zipfile.ZipFile, root: Path) -> dict[Path, Callable[[], bytes]]:
    files: dict[Path, Callable[[], bytes]] = {}
    for name in sorted(set(archive.namelist()) - {MANIFEST, ROWS}):
        path = (root / name).resolve()
        if not path.is_relative_to(root):
            raise ShiproomError(f"The backup names a file outside the workspace: {name!r}.")
        if not name.endswith("/"):
            files[path] = partial(archive.read, name)
    return files
