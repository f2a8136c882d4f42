"""`shiproom schemas`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from shiproom.errors import ShiproomError


def schemas(
    name: Annotated[str, typer.Argument(help="One contract, such as envelope. All if left out.")] = "",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write one file each into DIR.")] = None,
) -> None:
    """Print the JSON Schemas of the hand-offs between agents.

    Example: shiproom schemas --out schemas
    """
    from shiproom.contracts import json_schemas

    known = json_schemas()
    if name and name not in known:
        raise ShiproomError(f"There is no contract {name!r}. Choose from {', '.join(known)}.")
    if out is None:
        print(json.dumps(known[name] if name else known, indent=2))
        return
    out.mkdir(parents=True, exist_ok=True)
    for chosen in [name] if name else known:
        target = out / f"{chosen}.schema.json"
        target.write_text(json.dumps(known[chosen], indent=2) + "\n", encoding="utf-8")
        print(target)
