"""`shiproom board`."""

import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shiproom.config import Workspace

if TYPE_CHECKING:
    from shiproom.board.export import Progress
    from shiproom.board.programme import Programme

# Long enough for a small workspace's first page to be a verified one.
FIRST_LOOK_SECONDS = 2


def board(
    context: typer.Context,
    target: Annotated[
        Path | None, typer.Option("--export", metavar="DIR", help="Write a static copy, and do not serve.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="By default 9465, or a free one if that is taken.")
    ] = None,
) -> None:
    """Serve a live, read-only page on 127.0.0.1: who is awaited, the findings and their timelines.

    Example: shiproom board --export board-copy
    """
    from shiproom.state.database import Database

    workspace = Workspace.find(context.obj)
    with closing(Database.open_read_only(workspace)) as database:
        if target:
            from shiproom.board.export import export

            with progress_bars() as progress:
                programme = export(workspace, database, target, progress)
            print_doubts(programme)
            print(f"Wrote {(target / 'index.html').resolve().as_uri()}")
            return
        from shiproom.board.server import ADDRESS, Board, listen, serve
        from shiproom.board.watcher import Watcher

        with listen(port) as listener, closing(Watcher(workspace)) as watcher, suppress(KeyboardInterrupt):
            served = Board(workspace, database, watcher)
            served.programme(FIRST_LOOK_SECONDS)
            secret = secrets.token_hex(16)
            address = f"http://{ADDRESS}:{listener.getsockname()[1]}/{secret}/"
            print(f"The board is at {address} (Ctrl-C stops it)", flush=True)
            serve(served, listener, secret)


@contextmanager
def progress_bars() -> Iterator["Progress"]:
    from rich.console import Console
    from rich.progress import Progress as Bars
    from rich.progress import TaskID

    console, tasks = Console(stderr=True), dict[str, TaskID]()
    with Bars(console=console, transient=True, disable=not console.is_terminal) as bars:

        def show(doing: str, done: int, total: int) -> None:
            if doing not in tasks:
                tasks[doing] = bars.add_task(doing, total=total)
            bars.update(tasks[doing], completed=done)

        yield show


def print_doubts(programme: "Programme") -> None:
    from shiproom.verify.records import one_line

    for repo in programme.repos:
        if repo.reading.trust != "verified":
            print(one_line(f"{repo.name}: {repo.reading.trust}. {repo.reading.detail}"))
        if repo.reading.gate.caveat:
            print(one_line(f"{repo.name}: {repo.reading.gate.caveat}"))
    for row in programme.findings:
        if row.outcome == "unconfirmed" and programme.reading(row.finding.repo).trust == "verified":
            print(f"{row.finding.id}: unconfirmed, because {row.doubt}.")
    for row in programme.disputed:
        print(one_line(f"{row.finding.id}: {' '.join(row.disagreements)}"))
