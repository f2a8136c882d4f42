"""`shiproom report`."""

from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from shiproom.cli.board import print_doubts, progress_bars
from shiproom.cli.judge import EXIT_CODES
from shiproom.config import Workspace


def report(
    context: typer.Context,
    target: Annotated[
        Path | None,
        typer.Argument(metavar="DIR", help="A new or empty folder. By default, one in the workspace."),
    ] = None,
) -> None:
    """Write a folder for an auditor: a summary, a CSV, CBOMs, Git bundles and the command that checks them.

    Exits with 1 if a history, a hand-off or the database does not hold, and with 2 if something could
    not be checked. The folder is written either way, and says so.

    Example: shiproom report audit-q3
    """
    from shiproom.board.report import CHECK_COMMAND, write_report
    from shiproom.state.database import Database

    workspace = Workspace.find(context.obj)
    folder = target or workspace.root / "reports" / f"{datetime.now(UTC):%Y-%m-%d-%H%M%S}"
    with closing(Database.open_read_only(workspace)) as database, progress_bars() as progress:
        written = write_report(workspace, database, folder, progress)
    print_doubts(written.programme)
    for problem in written.problems:
        print(problem)
    print(f"Wrote {folder} ({written.status}). Start at summary.html. The bundles hold the full source.")
    print(f"An auditor checks it with `{CHECK_COMMAND}` in that folder.")
    print("Send them pins.txt by another way as well: a pin that came with the folder proves nothing.")
    raise typer.Exit(EXIT_CODES[written.status])
