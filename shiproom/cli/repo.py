"""`shiproom repo`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from shiproom.config import Workspace
from shiproom.errors import ShiproomError

if TYPE_CHECKING:
    from shiproom.workspace.repositories import NewRepository

app = typer.Typer(
    no_args_is_help=True, help="Add repositories.\n\nExample: shiproom repo add --from services.csv"
)


@app.command()
def add(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="What people will call it in chat.")] = "",
    url: Annotated[str, typer.Argument(metavar="PATH_OR_URL", help="A bare repository or a remote.")] = "",
    test: Annotated[
        str, typer.Option(metavar="COMMAND", help="Runs its tests; by default, from its files.")
    ] = "",
    engineer: Annotated[str, typer.Option(metavar="NAME", help="By default, from CODEOWNERS.")] = "",
    branch: Annotated[
        str, typer.Option(metavar="NAME", help="The branch to protect; by default, its own.")
    ] = "",
    setup: Annotated[str, typer.Option(metavar="COMMAND", help="Fetches its dependencies.")] = "",
    setup_host: Annotated[
        list[str] | None,
        typer.Option(metavar="HOST", help="A host that set-up may reach, besides the registries."),
    ] = None,
    endpoint: Annotated[
        list[str] | None,
        typer.Option(metavar="HOST:PORT", help="Where it serves TLS or SSH in production. Repeat for each."),
    ] = None,
    trial: Annotated[
        bool | None,
        typer.Option(
            "--try/--no-try",
            help="Run the tests once. The default where commands were chosen, except with --from or --org.",
            show_default=False,
        ),
    ] = None,
    provider: Annotated[str, typer.Option(metavar="P", help="The migrator's provider here.")] = "",
    junit: Annotated[str, typer.Option(metavar="PATH", help="Where the tests leave JUnit XML.")] = "",
    read_only: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="A folder the tests may read.")
    ] = None,
    listing: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="FILE",
            help="A CSV with the columns name, url, test, engineer, setup and so on.",
        ),
    ] = None,
    org: Annotated[
        str, typer.Option(metavar="URL", help="Add every repository of this organisation or group.")
    ] = "",
    ssh: Annotated[bool, typer.Option("--ssh", help="With --org: reach them over SSH.")] = False,
    forge: Annotated[
        Literal["gitea", "github", "gitlab"] | None, typer.Option(help="Work with its pull requests.")
    ] = None,
    forge_url: Annotated[
        str, typer.Option(metavar="URL", help="The forge's home page, if the URL does not tell it.")
    ] = "",
    forge_ca_file: Annotated[
        Path | None, typer.Option(metavar="FILE", exists=True, help="The forge's private CA.")
    ] = None,
    token_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The token for that host. It is kept in secrets/.")
    ] = None,
    app_id: Annotated[
        int | None, typer.Option(metavar="ID", min=1, help="Sign in as this GitHub App.")
    ] = None,
    app_key_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The App's private key. It is kept in secrets/.")
    ] = None,
    pusher: Annotated[
        str,
        typer.Option(metavar="ACCOUNT", help="Whom Git pushes ships as; by default, the token's account."),
    ] = "",
    ci: Annotated[
        bool | None,
        typer.Option(
            "--ci/--no-ci", help="The forge's required checks stand in for our test run.", show_default=False
        ),
    ] = None,
) -> None:
    """Add a repository, or many. For one that is known, NAME is enough: the settings that you give change.

    Example: shiproom repo add payments git@git.example.com:payments.git
    """
    from shiproom.workspace.forge_setup import hosted_kind
    from shiproom.workspace.repositories import NewRepository, read_listing

    workspace = Workspace.find(context.obj)
    if [bool(name), bool(listing), bool(org)].count(True) != 1 or (ssh and not org):
        raise ShiproomError("Give NAME and PATH_OR_URL, or else --from FILE, or else --org URL [--ssh].")
    given = {
        "test": test,
        "engineer": engineer,
        "branch": branch,
        "setup": setup,
        "provider": provider,
        "junit": junit,
        "read_only": [str(path.resolve()) for path in read_only or ()],
        "setup_hosts": setup_host,
        "endpoints": endpoint,
        "forge": forge or (org and hosted_kind(org)),
        "forge_url": forge_url,
        "forge_ca_file": forge_ca_file and str(forge_ca_file.resolve()),
        "forge_app": app_id,
        "pusher": pusher,
    }
    settings = {key: value for key, value in given.items() if value and str(value).strip()}
    settings |= {} if ci is None else {"ci": ci}
    entries = read_listing(listing, settings) if listing else [NewRepository(name, org or url, settings)]
    if token_file or app_key_file:
        _keep_secret(workspace, entries, token_file, app_key_file, is_organisation=bool(org))
    _add(workspace, _members(workspace, org, settings, ssh) if org else entries, trial, many=not name)


def _keep_secret(
    workspace: Workspace,
    entries: "list[NewRepository]",
    token_file: Path | None,
    app_key_file: Path | None,
    is_organisation: bool,
) -> None:
    from shiproom.workspace.forge_setup import forge_settings, keep_secret

    known = workspace.load().repos.get(entries[0].name)
    settings = forge_settings(entries[0].settings, known)
    file, other = (app_key_file, token_file) if settings.forge_app else (token_file, app_key_file)
    if other or not file:
        raise ShiproomError("Give --token-file, or else --app-id with --app-key-file.")
    urls = [entry.url or (known.url if known else "") for entry in entries]
    keep_secret(workspace, urls, settings, file, is_organisation=is_organisation)


def _members(workspace: Workspace, org: str, settings: dict[str, Any], ssh: bool) -> "list[NewRepository]":
    """Those that the workspace lacks, so that running it again changes nobody's settings."""
    from shiproom.workspace.forge_setup import forge_settings, list_organisation
    from shiproom.workspace.repositories import NewRepository

    urls, known = list_organisation(workspace, org, forge_settings(settings), ssh=ssh), workspace.load().repos
    if taken := [name for name in urls if name in known]:
        print(f"The workspace already has these names, which are left as they are: {', '.join(taken)}")
    return [NewRepository(name, url, settings) for name, url in urls.items() if name not in known]


def _add(workspace: Workspace, entries: "list[NewRepository]", trial: bool | None, many: bool) -> None:
    from shiproom.workspace.repo_commands import try_commands
    from shiproom.workspace.repositories import add_repositories

    failures, known, added = 0, workspace.load().repos, []
    for entry, outcome in add_repositories(workspace, entries):
        if isinstance(outcome, ShiproomError):
            failures += 1
            verb = "updated" if entry.name in known else "added"
            print(f"shiproom: {entry.name} was not {verb}. {outcome}", file=sys.stderr, flush=True)
        else:
            print(outcome, flush=True)
            added.append(entry)
    repos = workspace.load().repos
    chosen = [
        entry.name
        for entry in added
        if entry.name not in known
        and not repos[entry.name].ci
        and (repos[entry.name].test, repos[entry.name].setup)
        != tuple(str(entry.settings.get(key, "")).strip() for key in ("test", "setup"))
    ]
    to_try = [entry.name for entry in added] if trial else chosen if trial is None and not many else []
    broken = [name for name in to_try if not try_commands(workspace, name, repos[name])]
    if chosen and not to_try:
        print("The chosen commands were not tried. To try them now, run this again with --try.")
    if any(entry.name in repos and not repos[entry.name].pin for entry in entries):
        print(f"Next: shiproom gate install {'--all' if many else entries[0].name}")
    raise typer.Exit(2 if failures else 1 if broken else 0)
