"""The `shiproom` command. A subcommand's module is imported only when it is needed."""

import gc
import sys
from importlib import import_module
from pathlib import Path

from shiproom.cli import SELF_PARSING
from shiproom.errors import ShiproomError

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
    "probe": "probe:probe",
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


def split_folder_option(words: list[str]) -> tuple[list[str], list[str]]:
    """`-C DIR` may stand before or after the subcommand."""
    end = words.index("--") if "--" in words else len(words)
    if "-C" not in words[:end]:
        return [], words
    at = words.index("-C")
    return words[at : at + 2], words[:at] + words[at + 2 :]


def main() -> None:
    # Loading makes many objects that last, and Python would search them for garbage after every 700.
    gc.set_threshold(50_000)
    folder, words = split_folder_option(sys.argv[1:])
    names = words[:1] if words and words[0] in COMMANDS else list(COMMANDS)
    try:
        if len(names) == 1 and names[0] in SELF_PARSING:
            command = getattr(import_module(f"shiproom.cli.{names[0]}"), names[0])
            sys.exit(command(Path(*folder[1:]), words[1:]))
        from shiproom.cli.app import build_app

        build_app({name: COMMANDS[name] for name in names})(folder + words, prog_name="shiproom")
    except (ShiproomError, OSError) as error:
        from shiproom.guard import mask

        print(f"shiproom: {mask(str(error))}", file=sys.stderr)
        sys.exit(2)
    except Exception:
        # Python's own exit code, 1, would read as a verdict of "failed".
        sys.excepthook(*sys.exc_info())
        sys.exit(2)
    finally:
        # It would also search them all again as it exits.
        gc.freeze()
