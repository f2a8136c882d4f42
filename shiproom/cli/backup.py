"""`shiproom backup` and `shiproom restore`."""

from pathlib import Path
from typing import Annotated

import typer

from shiproom.config import Workspace
from shiproom.errors import ShiproomError


def backup(
    context: typer.Context,
    target: Annotated[Path, typer.Argument(metavar="FILE", help="A new zip file.")],
    keys: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also save keys and tokens, apart.")
    ] = None,
) -> None:
    """Save the database and the configuration. It is safe while shiproom is up.

    Example: shiproom backup monday.zip --keys /media/safe/keys.zip
    """
    from shiproom.workspace.backup import save_data, save_keys

    workspace = Workspace.find(context.obj)
    for file in filter(None, (target, keys)):
        if file.exists():
            raise ShiproomError(f"{file} exists already, and a backup never overwrites. Choose another name.")
    if keys and keys.resolve() == target.resolve():
        raise ShiproomError("Keys are saved apart. Give --keys a file of its own.")
    signed_in = save_data(workspace, target)
    print(f"Saved {target}. It holds no signing key and no chat token.")
    if signed_in and not keys:
        print(f"Only --keys saves the credentials in these addresses: {', '.join(signed_in)}")
    if keys:
        save_keys(workspace, keys)
        signer = workspace.signer_dir
        if any(signer.glob("keys/*.json")) and not any(
            (*signer.glob("keys/*.pem"), *signer.glob("root.pem"))
        ):
            print(f"Saved {keys}. It is not encrypted and holds any chat and forge tokens: keep it safe.")
            print("It names the key store, and holds no signing key and no PIN. Back up the store itself.")
        else:
            print(f"Saved {keys}. It is not encrypted, and whoever has it can sign: keep it safe.")


def restore(
    context: typer.Context,
    source: Annotated[Path, typer.Argument(metavar="FILE", help="From `shiproom backup`.")],
    folder: Annotated[Path | None, typer.Argument(metavar="DIR", help="By default, this folder.")] = None,
    keys: Annotated[Path | None, typer.Option(metavar="FILE", help="From `shiproom backup --keys`.")] = None,
    catch_up: Annotated[
        bool,
        typer.Option(
            "--catch-up", help="Act on posts made since the backup. Only if no worker has run since."
        ),
    ] = False,
) -> None:
    """Rebuild a workspace from a backup, in a new folder or in one whose database is gone.

    Example: shiproom restore monday.zip ~/pq --keys /media/safe/keys.zip
    """
    from shiproom.workspace import backup as backups

    workspace = Workspace((folder or context.obj).resolve())
    backups.restore(workspace, source, keys, catch_up=catch_up)
    print(f"Restored {workspace.root}. Ships newer than the backup are read from Git at the next start.")
    if not workspace.signer_dir.exists():
        print("It has no signer's keys. Unless the signer runs elsewhere, use --keys and a new folder.")
