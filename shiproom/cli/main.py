"""The `shiproom` command. A subcommand's module is imported only when it is needed."""

import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from shiproom.errors import ShiproomError

if TYPE_CHECKING:
    import typer

# Command name: the module in this package, and its function or Typer group.
COMMANDS = {
    "demo": "demo:demo",
    "example": "demo:example",
    "init": "init:init",
    "repo": "repo:app",
    "gate": "gate:app",
    "up": "up:up",
    "say": "say:say",
    "chat": "say:chat",
    "status": "status:status",
    "log": "status:log",
    "doctor": "doctor:doctor",
    "scan": "scan:scan",
    "judge": "judge:judge",
    "audit": "audit:audit",
    "board": "board:board",
    "report": "report:report",
    "keys": "keys:app",
    "signer": "signer:signer",
    "backup": "backup:backup",
    "restore": "backup:restore",
    "eval": "evaluate:evaluate",
    "schemas": "schemas:schemas",
}


def build_app(names: list[str]) -> "typer.Typer":
    import typer

    from shiproom.cli.root import add_self_parsing, options

    app = typer.Typer(
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(options)
    for name in names:
        module, attribute = COMMANDS[name].split(":")
        command = getattr(import_module(f"shiproom.cli.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        elif name == "judge":
            add_self_parsing(app, name, command)
        else:
            app.command(name)(command)
    return app


def split_folder_option(words: list[str]) -> tuple[list[str], list[str]]:
    """`-C DIR` may stand before or after the subcommand."""
    end = words.index("--") if "--" in words else len(words)
    if "-C" not in words[:end]:
        return [], words
    at = words.index("-C")
    return words[at : at + 2], words[:at] + words[at + 2 :]


def main() -> None:
    folder, words = split_folder_option(sys.argv[1:])
    names = words[:1] if words and words[0] in COMMANDS else list(COMMANDS)
    try:
        if names == ["judge"]:
            from shiproom.cli.judge import judge

            sys.exit(judge(Path(*folder[1:]), words[1:]))
        build_app(names)(folder + words, prog_name="shiproom")
    except (ShiproomError, OSError) as error:
        print(f"shiproom: {error}", file=sys.stderr)
        sys.exit(2)
    except Exception:
        # Python's own exit code, 1, would read as a verdict of "failed".
        sys.excepthook(*sys.exc_info())
        sys.exit(2)
