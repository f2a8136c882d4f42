"""`shiproom repo`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from shiproom.config import Workspace
from shiproom.errors import ShiproomError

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
            help="Run the tests once. The default where commands were chosen, except with --from.",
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
) -> None:
    """Add a repository, or many. For one that is known, NAME is enough: the settings that you give change.

    Example: shiproom repo add payments git@git.example.com:payments.git
    """
    from shiproom.workspace.repo_commands import try_commands
    from shiproom.workspace.repositories import NewRepository, add_repositories, read_listing

    workspace = Workspace.find(context.obj)
    given = {
        "test": test,
        "engineer": engineer,
        "branch": branch,
        "setup": setup,
        "provider": provider,
        "junit": junit,
    }
    settings: dict[str, str | list[str]] = {key: value for key, value in given.items() if value.strip()}
    if read_only:
        settings["read_only"] = [str(path.resolve()) for path in read_only]
    if setup_host:
        settings["setup_hosts"] = setup_host
    if endpoint:
        settings["endpoints"] = endpoint
    if bool(listing) == bool(name):
        raise ShiproomError("Give NAME and PATH_OR_URL, or else --from FILE.")
    entries = read_listing(listing, settings) if listing else [NewRepository(name, url, settings)]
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
        and (repos[entry.name].test, repos[entry.name].setup)
        != tuple(str(entry.settings.get(key, "")).strip() for key in ("test", "setup"))
    ]
    to_try = [entry.name for entry in added] if trial else chosen if trial is None and not listing else []
    broken = [name for name in to_try if not try_commands(workspace, name, repos[name])]
    if chosen and not to_try:
        print("The chosen commands were not tried. To try them now, run this again with --try.")
    if any(entry.name in repos and not repos[entry.name].pin for entry in entries):
        print(f"Next: shiproom gate install {'--all' if listing else name}")
    raise typer.Exit(2 if failures else 1 if broken else 0)
