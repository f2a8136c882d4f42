"""`shiproom init`."""

import os
import shlex
import sys
from getpass import getpass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from shiproom.cli.keys import describe_root, describe_store
from shiproom.config import read_text
from shiproom.errors import ShiproomError

if TYPE_CHECKING:
    from shiproom.workspace.create import InitResult

ADMIN_TOKEN = "SHIPROOM_MATTERMOST_ADMIN_TOKEN"


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    lead: Annotated[str, typer.Option(metavar="NAME", help="The one person who decides what ships.")],
    template: Annotated[Path | None, typer.Option(metavar="FILE", help="A version 2 template.")] = None,
    param: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="A template param.")] = None,
    mattermost: Annotated[str, typer.Option(metavar="URL", help="Use this server, not local rooms.")] = "",
    team: Annotated[str, typer.Option(metavar="NAME", help="The Mattermost team.")] = "",
    prefix: Annotated[str, typer.Option(metavar="TEXT", help="Goes before bots' and rooms' names.")] = "",
    ca_file: Annotated[Path | None, typer.Option(metavar="FILE", help="The server's private CA.")] = None,
    admin_token_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help=f"Used once and not kept. Or set {ADMIN_TOKEN}.")
    ] = None,
    algorithm: Annotated[
        Literal["ML-DSA-65", "ML-DSA-87"] | None,
        typer.Option(case_sensitive=False, help="The default is ML-DSA-65. CNSA 2.0 asks for ML-DSA-87."),
    ] = None,
    root_key: Annotated[
        str | None, typer.Option(metavar="FILE|URI", help="Where to make the root key.")
    ] = None,
    key_store: Annotated[
        str | None,
        typer.Option(metavar="URI", help="Make the keys in a PKCS #11 token or in AWS KMS, not in files."),
    ] = None,
) -> None:
    """Make a workspace. It is safe to run again.

    Example: shiproom init ~/pq --lead lead --mattermost https://chat.example.com --team platform
    """
    from shiproom.bot.adapters import ServerOptions
    from shiproom.signing.stores.uri import parse_place, parse_store
    from shiproom.workspace.create import InitOptions, create_workspace

    if bool(mattermost) != bool(team) or (not mattermost and (prefix or ca_file or admin_token_file)):
        raise ShiproomError("Mattermost needs both --mattermost URL and --team NAME.")
    params = _params(param or [])
    root = None if root_key is None else parse_place(root_key)
    store = None if key_store is None else parse_store(key_store)
    server = (
        ServerOptions(mattermost, team, prefix, ca_file, _admin_token(admin_token_file))
        if mattermost
        else None
    )
    _report(create_workspace(folder, InitOptions(lead, template, params, server, algorithm, root, store)))


def _params(pairs: list[str]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise ShiproomError(f"--param takes KEY=VALUE, such as provider=gemini, not {pair!r}.")
    return {key.strip(): value.strip() for key, _, value in (pair.partition("=") for pair in pairs)}


def _admin_token(file: Path | None) -> str:
    token = read_text(file) if file else os.environ.get(ADMIN_TOKEN, "")
    if not token and sys.stdin.isatty():
        token = getpass("Mattermost admin token (used once; press Enter if you have none): ")
    return token.strip()


def _report(created: "InitResult") -> None:
    from shiproom.bot.adapters import adapter_of
    from shiproom.signing.folder import SignerFolder

    workspace, template = created.workspace, created.template
    signer_folder = SignerFolder(workspace.signer_dir)
    config = workspace.load()
    on_server = adapter_of(config).authenticates
    migrator = template.agent_for("migrator").provider
    warnings = [
        *template.warnings,
        *{p: None for a in template.agents.values() for p in a.provider.problems()},
    ]
    if migrator.uses_model and not any(agent.provider.uses_model for agent in template.reviewers):
        warnings.append("A model writes the fixes but none reviews them, so they cannot be approved.")
    if created.tokens_expire:
        warnings.append(
            f"This server ends the bots' tokens on {created.tokens_expire:%Y-%m-%d}. Before then, run this "
            "again with an admin's token, and restart `shiproom up`."
        )
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)
    where = config.chat.url if on_server else "local rooms, which trust whoever runs the command"
    print(f"Workspace {workspace.root} is ready. Lead: {config.lead}. Chat: {where}.")
    for key, agent in template.agents.items():
        provider = "no model" if agent.role == "shipper" else agent.provider
        print(f"  @{created.accounts[key].name:<16} {agent.addressing.audience:<13} {provider}")
    if created.root_key is None:
        print("The signer runs elsewhere. If the shipper has a new token, copy it to its chat-token file.")
    elif (store := signer_folder.settings().store) or not isinstance(created.root_key, Path):
        print(*describe_store(store), describe_root(signer_folder), sep="\n")
    elif on_server:
        print(f"The root key is {created.root_key}. Only `gate install` and `keys` need it: keep it offline.")
    print(f"\nNext:\n  cd {shlex.quote(str(workspace.root))}")
    if created.earlier and created.earlier.chat.url != config.chat.url:
        print("  shiproom keys publish     # signs the move to Mattermost into each repository")
    elif not config.repos:
        print("  shiproom repo add NAME PATH_OR_URL\n  shiproom gate install NAME")
    scout = created.accounts[template.agent_for("scout").key].name
    print("  shiproom up" if on_server else f'  shiproom say --as {config.lead} "@{scout} scan"')
