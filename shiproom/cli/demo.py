"""`shiproom demo` and `shiproom example`."""

import itertools
import shlex
from pathlib import Path
from typing import Annotated

import typer

from shiproom.errors import ShiproomError


def demo(
    folder: Annotated[
        Path | None,
        typer.Option("--dir", metavar="DIR", help="Where to leave the workspace. Default: shiproom-demo"),
    ] = None,
    provider: Annotated[str, typer.Option(metavar="P", help="Who writes and reviews the fixes.")] = "rules",
    key_store: Annotated[
        str | None, typer.Option(metavar="URI", help="Make the keys in this store, where they will stay.")
    ] = None,
) -> None:
    """Play the run sheet on the example service, in local rooms. It needs no key and no server.

    Example: shiproom demo --dir /tmp/trial
    """
    from shiproom.demo.play import play_demo
    from shiproom.llm.providers import ProviderSpec
    from shiproom.signing.stores.uri import parse_store

    store = None if key_store is None else parse_store(key_store)
    spec = ProviderSpec.parse(provider)
    if problems := spec.problems():
        raise ShiproomError(" ".join(problems))
    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ShiproomError(f"{folder} is not an empty folder. The demo makes a new workspace.")
    names = (Path("shiproom-demo" + (f"-{n}" if n > 1 else "")) for n in itertools.count(1))
    play_demo(folder or next(name for name in names if not name.exists()), spec, store)


def example(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")]) -> None:
    """Write the example service as a bare repository, to follow the run sheet by hand.

    Example: shiproom example payments.git
    """
    from shiproom.demo.repository import TEST_COMMAND, make_repository

    make_repository(folder.resolve())
    words = ["payments", str(folder.resolve()), "--test", TEST_COMMAND, "--engineer", "engineer"]
    print(f"Made {folder}. Add it to a workspace with:\n  shiproom repo add {shlex.join(words)}")
