"""`shiproom status` and `shiproom log`."""

import json
import time
from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shiproom.config import Workspace
from shiproom.errors import ShiproomError

if TYPE_CHECKING:
    from shiproom.state.database import Database

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ROWS = 40


def status(
    context: typer.Context,
    as_json: AsJson = False,
    everything: Annotated[
        bool, typer.Option("--all", help=f"List every finding, not the first {ROWS}.")
    ] = False,
) -> None:
    """Show the repositories, the findings, who is awaited and what was spent.

    Example: shiproom status --json
    """
    from shiproom.state.database import Database
    from shiproom.workflow.progress import read_status

    workspace = Workspace.find(context.obj)
    with closing(Database.open(workspace)) as database:
        _rebuild_if_lost(workspace, database)
        found = read_status(workspace, database)
    if as_json:
        print(json.dumps(found, indent=1))
    else:
        _print_status(found, None if everything else ROWS)


def log(
    context: typer.Context,
    as_json: AsJson = False,
    finding: Annotated[str, typer.Option(metavar="F1", help="Only this finding's events.")] = "",
) -> None:
    """Print every decision and event, oldest first, one a line.

    Example: shiproom log --json --finding F1
    """
    from shiproom.state import events, findings
    from shiproom.state.database import Database

    with closing(Database.open(Workspace.find(context.obj))) as database, database.reading() as db:
        if finding and findings.get(db, finding.upper()) is None:
            raise ShiproomError(f"There is no finding {finding}. `shiproom status` lists them.")
        for event in events.read(db, finding=finding.upper()):
            if as_json:
                print(json.dumps(event.to_json()))
            else:
                fields = " ".join(
                    f"{key}={json.dumps(value)}" for key, value in event.fields.items() if value != ""
                )
                print(f"{event.time:%Y-%m-%d %H:%M:%S} {event.event:<20} {event.finding:<5} {fields}")


def _rebuild_if_lost(workspace: Workspace, database: "Database") -> None:
    """`init` leaves a mark, so a database without one is a replacement. A worker refills it from Git."""
    from shiproom.state import memos

    with database.reading() as db:
        if memos.LISTEN_SINCE_MS.get(db) is not None:
            return
    from shiproom.bot.local.session import POLL_SECONDS, at_rest
    from shiproom.workspace.open import log_to_file, open_worker

    log_to_file(workspace)
    with open_worker(workspace, unattended=False):
        while not at_rest(database):
            time.sleep(POLL_SECONDS)


def _print_status(found: dict[str, Any], most: int | None) -> None:
    from shiproom.llm.providers import format_cost

    print(f"Lead: {found['lead']}. Chat: {found['chat']}.")
    if found["deputy"]:
        print(f"Deputy: {found['deputy']}.")
    if found["paused"]:
        print(f"Shipping is paused by {found['paused']}.")
    if found["posts_waiting"]:
        print(f"{found['posts_waiting']} posts are waiting for the chat server.")
    gates = {
        "none": "no gate",
        "enforced": "gate enforced",
        "audited": "gate only audited",
        "unknown": "gate unknown",
    }
    _table(
        "Repositories",
        [
            (r["name"], gates[r["gate"]], r["scan"], r["caveat"] or r["problem"] or r["url"])
            for r in found["repos"]
        ],
    )
    _table(
        "Endpoints",
        [(r["name"], e["address"], e["standing"]) for r in found["repos"] for e in r["endpoints"]],
    )
    _table(
        "Campaigns",
        [
            (c["title"], c["room"] or "", ", ".join(f"{n} {name}" for name, n in c["counts"].items()))
            for c in found["campaigns"]
        ],
    )
    listed = sorted(found["findings"], key=lambda finding: finding["state"] in ("shipped", "dismissed"))
    _items("Findings", found["counts"], [f for f in listed if f["outcome"] != "change"], most)
    _items("Ordinary changes", found["changes"], [f for f in listed if f["outcome"] == "change"], most)
    disputed = [(f["id"], " ".join(f["disagreements"])) for f in listed if f["disagreements"]]
    _table("Git and the database disagree", disputed[:most])
    _table("Waiting", [(w["finding"], w["who"] or "nobody", w["what"]) for w in found["waits"][:most]])
    spent = [(s["agent"], f"{s['tokens']:,} tokens", format_cost(s["cost"])) for s in found["spent"]]
    _table("Spent", spent)


def _items(title: str, counts: dict[str, int], listed: list[dict[str, Any]], most: int | None) -> None:
    counted = ", ".join(f"{number} {name}" for name, number in counts.items() if number)
    _table(f"{title}: {counted}", [(f["id"], f["repo"], f["standing"], f["title"]) for f in listed[:most]])
    if most and listed[most:]:
        print(f"  and {len(listed) - most} more: add --all")


def _table(title: str, rows: Sequence[tuple[str, ...]]) -> None:
    if not rows:
        return
    widths = [max(len(row[at]) for row in rows) for at in range(len(rows[0]) - 1)]
    print(f"\n{title}")
    for row in rows:
        line = "  ".join([*(cell.ljust(width) for cell, width in zip(row, widths, strict=False)), row[-1]])
        print("  " + "".join(character if character.isprintable() else " " for character in line))
