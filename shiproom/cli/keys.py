"""`shiproom keys`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from shiproom.cli.options import RootFiles, SignerDir
from shiproom.errors import ShiproomError

if TYPE_CHECKING:
    from shiproom.signing.folder import SignerFolder

app = typer.Typer(
    no_args_is_help=True,
    help="Change the keys and the lead. Earlier ships stay valid.\n\nExample: shiproom keys rotate ship",
)
Name = Annotated[str, typer.Argument(help="A key's name, as `shiproom keys list` shows it.")]


@app.command("list")
def list_keys(context: typer.Context, signer_dir: SignerDir = None) -> None:
    """Show the lead, the chat and the public keys.

    Example: shiproom keys list
    """
    from shiproom.verify.public_keys import fingerprint
    from shiproom.workspace.signer import find_signer_folder

    settings = find_signer_folder(context.obj, signer_dir).settings()
    print(f"Orders come from {settings.setup.lead.name} in {settings.setup.chat}.")
    for key in settings.identities:
        print(f"{fingerprint(key)}  {key.algorithm} + Ed25519  {key.role:8}  {key.name}")
    if settings.retired:
        print("A change has not reached every repository yet. Run: shiproom keys publish")


@app.command()
def rotate(
    context: typer.Context,
    name: Name,
    to: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For root: where to write the new key.")
    ] = None,
    root_key: RootFiles = None,
    signer_dir: SignerDir = None,
) -> None:
    """Replace a key. Fixes that a replaced reviewer key approved need a new review.

    Example: shiproom keys rotate ship --root-key /media/offline/root.pem
    """
    from shiproom.signing.admin import rotation

    if (name == "root") != (to is not None):
        raise ShiproomError("The root key, and no other, needs --to FILE for its successor.")

    def edit(signer_folder: "SignerFolder") -> None:
        rotation.rotate_root(signer_folder, to) if to else rotation.rotate(signer_folder, name)

    change(context.obj, signer_dir, root_key, f"rotate {name}", edit)
    if to:
        print(f"The new root key is in {to}. Keep it offline.")


@app.command()
def algorithm(
    context: typer.Context,
    name: Annotated[
        Literal["ML-DSA-65", "ML-DSA-87"], typer.Argument(case_sensitive=False, help="The parameter set.")
    ],
    to: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the new root key.")],
    root_key: RootFiles = None,
    signer_dir: SignerDir = None,
) -> None:
    """Replace every key, the root too, with one of another size. Unshipped fixes need a new review.

    Example: shiproom keys algorithm ML-DSA-87 --to /media/offline/root-87.pem
    """
    from shiproom.signing.admin import rotation

    def edit(signer_folder: "SignerFolder") -> None:
        rotation.change_algorithm(signer_folder, name, to)
        print(f"The new root key is in {to}. Keep it offline.")

    change(context.obj, signer_dir, root_key, f"change to {name}", edit)


@app.command()
def revoke(
    context: typer.Context, name: Name, root_key: RootFiles = None, signer_dir: SignerDir = None
) -> None:
    """Destroy a key and take it out of every policy. The last key of a role gets a successor.

    Example: shiproom keys revoke backup_reviewer
    """
    from shiproom.signing.admin import rotation

    change(
        context.obj,
        signer_dir,
        root_key,
        f"revoke {name}",
        lambda signer_folder: rotation.revoke(signer_folder, name),
    )


@app.command()
def add(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="The reviewer's key in the template.")],
    account: Annotated[str, typer.Option(help="Its chat account, if that has another name.")] = "",
    root_key: RootFiles = None,
    signer_dir: SignerDir = None,
) -> None:
    """Make a key for a reviewer that was added to the template.

    Example: shiproom keys add backup_reviewer
    """
    from shiproom.signing.admin import rotation
    from shiproom.workspace.signer import find_account

    def edit(signer_folder: "SignerFolder") -> None:
        known = (agent.account_name for agent in signer_folder.settings().setup.agents if agent.key == name)
        bot = find_account(signer_folder, account or next(known, name.replace("_", "-")), new_agent=name)
        rotation.add_reviewer(signer_folder, name, bot.id, bot.name)

    change(context.obj, signer_dir, root_key, f"add {name}", edit)


@app.command()
def lead(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="The new lead's account.")],
    root_key: RootFiles = None,
    signer_dir: SignerDir = None,
) -> None:
    """Hand the lead's role to another person. Any delegation ends.

    Example: shiproom keys lead deputy
    """
    from shiproom.config import Workspace
    from shiproom.signing.admin import rotation
    from shiproom.workspace.signer import find_account

    def edit(signer_folder: "SignerFolder") -> None:
        person = find_account(signer_folder, name)
        rotation.change_lead(signer_folder, person.id, person.name)
        if signer_dir:
            print(
                f'In each workspace\'s shiproom.toml, set lead = "{person.name}" and lead_id = "{person.id}".'
            )
        else:
            with Workspace.find(context.obj).editing() as document:
                document.update(lead=person.name, lead_id=person.id)
        print(f"Add {person.name} to the open rooms, and restart `shiproom up`.")

    change(context.obj, signer_dir, root_key, "change of lead", edit, new_lead=True)


@app.command()
def publish(context: typer.Context, root_key: RootFiles = None, signer_dir: SignerDir = None) -> None:
    """Finish a change that did not reach every repository.

    Example: shiproom keys publish --root-key /media/offline/root.pem
    """
    change(context.obj, signer_dir, root_key, "publish", lambda _: None)


def change(
    folder: Path,
    signer_dir: Path | None,
    files: list[Path] | None,
    reason: str,
    edit: Callable[["SignerFolder"], None],
    new_lead: bool = False,
) -> None:
    from shiproom.signing.admin import rotation
    from shiproom.signing.admin.root_key import RootKeys
    from shiproom.workspace.signer import find_signer_folder, root_keys

    signer_folder = find_signer_folder(folder, signer_dir)
    roots = root_keys(signer_folder, files or ())
    rotation.check_root(signer_folder, roots)
    edit(signer_folder)
    # The edit may have made a new root, whose file is now the usual one.
    results = rotation.publish_everywhere(
        signer_folder, RootKeys((*roots.files, *root_keys(signer_folder).files)), reason, new_lead
    )
    for result in results:
        print(f"{result.repo}: {result.problem or f'policy version {result.version}'}")
    if any(result.problem for result in results):
        raise ShiproomError("Some repositories still have the old policy. Later, run: shiproom keys publish")
    print(f"Done: {reason}.")
