"""A static copy of the board, which works from `file://`."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from shiproom.board import pages
from shiproom.board.programme import Programme
from shiproom.board.search import read_algorithms
from shiproom.board.snapshot import read_snapshot
from shiproom.board.timeline import read_timeline
from shiproom.board.watcher import THREADS
from shiproom.config import Workspace
from shiproom.errors import ShiproomError
from shiproom.state.database import Database
from shiproom.workflow.history_status import read_history

# Takes what is being done, how many are done, and of how many.
Progress = Callable[[str, int, int], None]


def export(workspace: Workspace, database: Database, folder: Path, progress: Progress) -> Programme:
    index = folder / "index.html"
    if not _is_our_page(index):
        claim_folder(folder)
    folder.chmod(0o700)
    snapshot, readings = read_snapshot(workspace, database), {}
    names = list(snapshot.config.repos)
    with ThreadPoolExecutor(THREADS) as pool:
        for name, reading in zip(
            names, pool.map(partial(read_history, workspace, snapshot.config), names), strict=True
        ):
            readings[name] = reading
            progress("Verifying histories", len(readings), len(names))
    programme = Programme(read_snapshot(workspace, database), readings, snapshot.claims())
    for page_file in folder.glob("findings/*.html"):
        if _is_our_page(page_file):
            page_file.unlink()
    with database.reading() as db:
        index.write_text(pages.overview_page(programme, read_algorithms(db), live=False), encoding="utf-8")
    for name in pages.ASSETS:
        (folder / name).write_text(pages.asset(name), encoding="utf-8")
    (folder / "findings").mkdir(exist_ok=True)
    with database.reading() as db:
        for done, row in enumerate(programme.rows.values(), 1):
            timeline = read_timeline(db, row, programme.reading(row.finding.repo).history)
            page = pages.finding_page(programme, row, timeline, live=False)
            (folder / "findings" / f"{row.key}.html").write_text(page, encoding="utf-8")
            progress("Writing pages", done, len(programme.rows))
    return programme


def _is_our_page(file: Path) -> bool:
    return file.is_file() and pages.GENERATOR.encode() in file.read_bytes()


def claim_folder(folder: Path) -> None:
    """What goes in lists weak spots and holds source, so the folder is its owner's alone."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ShiproomError(f"{folder} exists and is not an empty folder. Name a new one.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
