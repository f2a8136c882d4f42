"""`shiproom doctor`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from shiproom.config import Workspace


def doctor(
    context: typer.Context, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False
) -> None:
    """Check the server, bots, providers, sandbox, Git, gates and keys. Each failure comes with its fix.

    Example: shiproom doctor
    """
    from shiproom.workspace.doctor import examine

    checks = []
    for check in examine(Workspace.find(context.obj)):
        checks.append(check)
        if not as_json:
            print(f"{'ok    ' if check.ok else 'FAILED'} {check.name}: {check.detail}", flush=True)
            if check.fix and not check.ok:
                print(f"       fix: {check.fix}")
    passed = all(check.ok for check in checks)
    if as_json:
        print(json.dumps({"status": "passed" if passed else "failed", "checks": [asdict(c) for c in checks]}))
    raise typer.Exit(0 if passed else 1)
