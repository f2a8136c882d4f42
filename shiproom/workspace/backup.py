"""A backup is a zip file. Keys and tokens go into one of their own, and only on request."""

import json
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from shiproom.config import CONFIG_NAME, Workspace, read_text, write_private
from shiproom.errors import ShiproomError
from shiproom.repo import public_url
from shiproom.state import dump, memos, outbox, workers
from shiproom.state.database import REVISION, Database, database_url

FORMAT = 1
MANIFEST = "manifest.json"
ROWS = "database.jsonl"
# In the keys' file: each address in shiproom.toml that holds a credential, by the address without it.
SIGN_INS = "sign-ins.json"
ADDRESS_WITH_USER = re.compile(r"""\b(\w+://)([^\s/"]+)@([^\s"']+)""")
DATA_FILES = ("template.yaml", ".gitignore", "audit-rules/**/*", "audits/**/*")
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


def save_data(workspace: Workspace, target: Path) -> list[str]:
    """Returns the addresses whose credentials were left out."""
    config, sign_ins = _split_sign_ins(read_text(workspace.config_file))
    with (
        closing(Database.open(workspace)) as database,
        _new_archive(workspace, target, "data", DATA_FILES) as archive,
    ):
        archive.writestr(CONFIG_NAME, config)
        with archive.open(ROWS, "w", force_zip64=True) as rows:
            for line in dump.dump(database):
                rows.write(line.encode())
    return list(sign_ins)


def save_keys(workspace: Workspace, target: Path) -> None:
    with _new_archive(workspace, target, "keys", KEY_FILES) as archive:
        if sign_ins := _split_sign_ins(read_text(workspace.config_file))[1]:
            archive.writestr(SIGN_INS, json.dumps(sign_ins))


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
            if SIGN_INS in secret.namelist():
                config = _join_sign_ins(archive.read(CONFIG_NAME).decode(), json.loads(secret.read(SIGN_INS)))
                files[workspace.config_file] = config.encode
        workspace.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        database = stack.enter_context(closing(Database(database_url(workspace))))
        worker = workers.worker_id(database)
        stack.enter_context(workers.exclusively(workspace, database, worker))
        with dump.loading(database, manifest.revision, stack.enter_context(archive.open(ROWS))):
            for path, read in files.items():
                if not path.exists():
                    # `write_private` closes only the last folder to other users.
                    for folder in reversed(path.relative_to(workspace.root).parents):
                        (workspace.root / folder).mkdir(mode=0o700, exist_ok=True)
                    write_private(path, read())
        _mark_restored(database, worker, catch_up)


def _split_sign_ins(config: str) -> tuple[str, dict[str, str]]:
    """The text with no credential in any address, be it a repository's or one in a command."""
    sign_ins = {}

    def bare(address: re.Match[str]) -> str:
        scheme, user, rest = address.groups()
        public = public_url(f"{scheme}{user}@") + rest
        if public != address[0]:
            sign_ins[public] = address[0]
        return public

    return ADDRESS_WITH_USER.sub(bare, config), sign_ins


def _join_sign_ins(config: str, sign_ins: dict[str, str]) -> str:
    return re.sub(r"""\b\w+://[^\s"']+""", lambda address: sign_ins.get(address[0], address[0]), config)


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
    for name in sorted(set(archive.namelist()) - {MANIFEST, ROWS, SIGN_INS}):
        path = (root / name).resolve()
        if not path.is_relative_to(root):
            raise ShiproomError(f"The backup names a file outside the workspace: {name!r}.")
        if not name.endswith("/"):
            files[path] = partial(archive.read, name)
    return files
