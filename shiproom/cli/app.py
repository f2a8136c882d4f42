"""The Typer application: the options before any subcommand, and the way through to `judge` and `scan`."""

from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from shiproom.cli import SELF_PARSING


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


def build_app(commands: Mapping[str, str]) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(options)
    for name, target in commands.items():
        module, attribute = target.split(":")
        command = getattr(import_module(f"shiproom.cli.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        elif name in SELF_PARSING:
            add_self_parsing(app, name, command)
        else:
            app.command(name)(command)
    return app
