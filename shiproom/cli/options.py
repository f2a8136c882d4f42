"""Options that the gate, keys and signer commands share."""

from pathlib import Path
from typing import Annotated

import typer

SignerDir = Annotated[
    Path | None,
    typer.Option("--signer-dir", metavar="DIR", help="The signer's folder, when it is not in a workspace."),
]
RootFiles = Annotated[
    list[str] | None,
    typer.Option(
        "--root-key", metavar="FILE|URI", help="The root key, if it has been moved. May be repeated."
    ),
]
