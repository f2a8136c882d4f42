"""The options that stand before any subcommand, and the way through to `judge`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer


def show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"shiproom {version('shiproom')}")
        raise typer.Exit


def options(
    context: typer.Context,
    folder: Annotated[Path, typer.Option("-C", metavar="DIR", help="The workspace to use.")] = Path(),
    _version: Annotated[
        bool, typer.Option("--version", callback=show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Move services to post-quantum cryptography from chat, with merges that anyone can re-check.

    Example: shiproom demo
    """
    context.obj = folder


def add_self_parsing(app: typer.Typer, name: str, command: Callable[[Path, list[str]], int]) -> None:
    settings = {"ignore_unknown_options": True, "allow_extra_args": True}

    @app.command(name, help=command.__doc__, add_help_option=False, context_settings=settings)
    def hand_over(context: typer.Context) -> None:
        raise typer.Exit(command(context.obj, context.args))
