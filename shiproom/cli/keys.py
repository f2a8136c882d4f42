"""`shiproom keys`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from shiproom.cli.options import RootFiles, SignerDir
from shiproom.errors import ShiproomError

if TYPE_CHECKING:
    from shiproom.signing.folder import SignerFolder
    from shiproom.signing.stores.uri import KeyPlace, StoreUri

app = typer.Typer(
    no_args_is_help=True,
    help="Change the keys and the lead. Earlier ships stay valid.\n\nExample: shiproom keys rotate ship",
)
Name = Annotated[str, typer.Argument(help="A key's name, as `shiproom keys list` shows it.")]
NewRoot = Annotated[
    str | None,
    typer.Option(
        "--to", metavar="FILE|URI", help="Where to make the new root key, unless in the same store."
    ),
]


@app.command("list")
def list_keys(context: typer.Context, signer_dir: SignerDir = None) -> None:
    """Show the lead, the chat, the public keys and where the private ones are.

    Example: shiproom keys list
    """
    from shiproom.verify.public_keys import fingerprint
    from shiproom.workspace.signer import find_signer_folder

    signer_folder = find_signer_folder(context.obj, signer_dir)
    settings = signer_folder.settings()
    print(f"Orders come from {settings.setup.lead.name} in {settings.setup.chat}.")
    stores = {key: signer_folder.keys.store_of(key) for key in settings.identities}
    for key, store in stores.items():
        where = f"  in {store.name if store else 'a file'}" if any(stores.values()) else ""
        print(f"{fingerprint(key)}  {key.algorithm} + Ed25519  {key.role:8}  {key.name}{where}")
    if any(stores.values()):
        print(*describe_store(settings.store), describe_root(signer_folder), sep="\n")
    if settings.retired:
        print("A change has not reached every repository or key store yet. Run: shiproom keys publish")


@app.command()
def rotate(
    context: typer.Context,
    name: Name,
    to: NewRoot = None,
    root_key: RootFiles = None,
    signer_dir: SignerDir = None,
) -> None:
    """Replace a key. Fixes that a replaced reviewer key approved need a new review.

    Example: shiproom keys rotate ship --root-key /media/offline/root.pem
    """
    from shiproom.signing.admin import rotation

    if name != "root" and to is not None:
        raise ShiproomError("Only the root key takes --to. To move the others: shiproom keys move --to URI")

    def edit(signer_folder: "SignerFolder") -> None:
        if name == "root":
            rotation.rotate_root(signer_folder, new_root_place(signer_folder, to))
        else:
            rotation.rotate(signer_folder, name)

    change(context.obj, signer_dir, root_key, f"rotate {name}", edit)


@app.command()
def algorithm(
    context: typer.Context,
    name: Annotated[
        Literal["ML-DSA-65", "ML-DSA-87"], typer.Argument(case_sensitive=False, help="The parameter set.")
    ],
    to: NewRoot = None,
    root_key: RootFiles = None,
    signer_dir: SignerDir = None,
) -> None:
    """Replace every key, the root too, with one of another size. Unshipped fixes need a new review.

    Example: shiproom keys algorithm ML-DSA-87 --to /media/offline/root-87.pem
    """
    from shiproom.signing.admin import rotation

    def edit(signer_folder: "SignerFolder") -> None:
        rotation.change_algorithm(signer_folder, name, new_root_place(signer_folder, to))

    change(context.obj, signer_dir, root_key, f"change to {name}", edit)


@app.command()
def move(
    context: typer.Context,
    to: Annotated[
        str, typer.Option("--to", "--key-store", metavar="URI", help="A key store, or the word `files`.")
    ],
    root_to: Annotated[
        str | None, typer.Option(metavar="FILE|URI", help="Where to make a new root key.")
    ] = None,
    root_key: RootFiles = None,
    signer_dir: SignerDir = None,
) -> None:
    """Replace the keys with ones made in a token or in AWS KMS. Unshipped fixes need a new review.

    A root key that is kept apart from the others stays as it is, unless you give --root-to.

    Example: shiproom keys move --to aws-kms://eu-west-1
    """
    from shiproom.signing.admin import rotation
    from shiproom.signing.stores.uri import parse_store
    from shiproom.workspace.signer import check_store, find_signer_folder

    store = None if to == "files" else parse_store(to)
    if store:
        check_store(find_signer_folder(context.obj, signer_dir), store, daily=True)

    def edit(signer_folder: "SignerFolder") -> None:
        rotation.move(
            signer_folder, store, None if root_to is None else new_root_place(signer_folder, root_to)
        )
        print(*describe_store(store), sep="\n")
        if root_to is None and signer_folder.root_is_apart():
            print("The root key stays where it is. To move it too: shiproom keys rotate root --to FILE|URI")

    # The root key may be in the same store already, under an older URI.
    roots = [*(root_key or ()), *([to] if store else [])]
    change(context.obj, signer_dir, roots, f"move to {'a key store' if store else 'files'}", edit)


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
    given: list[str] | None,
    reason: str,
    edit: Callable[["SignerFolder"], None],
    new_lead: bool = False,
) -> None:
    from shiproom.signing.admin import rotation
    from shiproom.verify.public_keys import fingerprint
    from shiproom.workspace.signer import find_signer_folder, root_keys

    signer_folder = find_signer_folder(folder, signer_dir)
    roots, old_root = root_keys(signer_folder, given or ()), signer_folder.settings().root
    rotation.check_root(signer_folder, roots)
    edit(signer_folder)
    if signer_folder.settings().root != old_root:
        print(describe_root(signer_folder, "new root key"))
        if store := signer_folder.keys.store_of(old_root):
            print(f"The old one, {fingerprint(old_root)}, stays in {store.name} for recoveries.")
        roots = replace(roots, files=(*roots.files, *root_keys(signer_folder).files))
    results = rotation.publish_everywhere(signer_folder, roots, reason, new_lead)
    for result in results:
        print(f"{result.repo}: {result.problem or f'policy version {result.version}'}")
    if any(result.problem for result in results):
        keep = ", so keep the old root key" if signer_folder.settings().root != old_root else ""
        raise ShiproomError(
            f"Some repositories still have the old policy{keep}. Later, run: shiproom keys publish"
        )
    rotation.destroy_retired(signer_folder)
    print(f"Done: {reason}.")


def new_root_place(signer_folder: "SignerFolder", to: str | None) -> "KeyPlace":
    """By default, a root key in a store has its successor there."""
    from shiproom.signing.stores.uri import parse_place
    from shiproom.workspace.signer import check_store

    place = signer_folder.root_place() if to is None else parse_place(to)
    if not isinstance(place, Path):
        check_store(signer_folder, place, daily=False)
    elif to is None:
        raise ShiproomError("Say where to make the new root key, with --to FILE or --to URI.")
    return place


def describe_store(store: "StoreUri | None") -> list[str]:
    if store is None:
        return ["The keys for daily work are files in the signer's folder."]
    return [f"The keys for daily work are in {store}", *filter(None, [store.caveat])]


def describe_root(signer_folder: "SignerFolder", name: str = "root key") -> str:
    place = signer_folder.root_place()
    if isinstance(place, Path):
        return f"The {name} is in {place}. Keep it offline."
    if place == signer_folder.settings().store:
        return (
            f"The {name} is with the others, so whatever can sign a ship can use it too. To part them: "
            "shiproom keys rotate root --to URI"
        )
    reach = "It is out of the signer's reach only if the signer's user cannot log in there."
    return "\n".join(filter(None, [f"The {name} is in {place}", reach, place.caveat]))
