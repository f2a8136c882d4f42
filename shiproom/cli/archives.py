"""A backup is a zip file. Keys and tokens go into one of their own, and only on request."""

import json
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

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


def restore(workspace: Workspace, data: Path, keys: Path | None) -> None:
    """Files that are there already are kept."""
    with _opened(data, "data") as (archive, manifest):
        if workspace.config_file.exists() and workspace.load().id != manifest["workspace"]:
            raise ShiproomError(f"{workspace.root} is another workspace. Restore into a new folder.")
        if keys:
            with _opened(keys, "keys") as (secret, about):
                if about["workspace"] != manifest["workspace"]:
                    raise ShiproomError(f"{keys} holds the keys of another workspace.")
                _unpack(secret, workspace.root)
        _unpack(archive, workspace.root)
        with closing(Database(database_url(workspace))) as database, archive.open(ROWS) as rows:
            worker = workers.worker_id(database)
            with workers.exclusively(workspace, database, worker):
                dump.load(database, manifest["revision"], rows)
                _mark_restored(database, worker)


def _mark_restored(database: Database, worker: str) -> None:
    with database.writing() as db:
        # Git may hold ships that are newer than the backup.
        for repo in memos.under(db, "recovered:"):
            memos.put(db, f"recovered:{repo}", None)
        outbox.hand_over(db, None, worker)


@contextmanager
def _new_archive(
    workspace: Workspace, target: Path, kind: str, patterns: Iterable[str]
) -> Iterator[zipfile.ZipFile]:
    manifest = {"format": FORMAT, "kind": kind, "workspace": workspace.load().id, "revision": REVISION}
    with open(target, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        try:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
                archive.writestr(MANIFEST, json.dumps(manifest))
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
def _opened(source: Path, kind: str) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    try:
        archive = zipfile.ZipFile(source)
        manifest = json.loads(archive.read(MANIFEST))
        damaged = archive.testzip()
    except (zipfile.BadZipFile, KeyError, ValueError, zlib.error) as error:
        raise ShiproomError(f"{source} is not a whole shiproom backup: {error}") from None
    with archive:
        if damaged:
            raise ShiproomError(f"{source} is damaged, at {damaged}.")
        if manifest.get("format") != FORMAT:
            raise ShiproomError(f"{source} has backup format {manifest.get('format')}. Upgrade shiproom.")
        if manifest["kind"] != kind:
            raise ShiproomError(f"{source} holds a workspace's {manifest['kind']}, not its {kind}.")
        yield archive, manifest


def _unpack(archive: zipfile.ZipFile, root: Path) -> None:
    for name in sorted(set(archive.namelist()) - {MANIFEST, ROWS}):
        path = (root / name).resolve()
        if not path.is_relative_to(root):
            raise ShiproomError(f"The backup names a file outside the workspace: {name!r}.")
        if not path.exists():
            write_private(path, archive.read(name))
