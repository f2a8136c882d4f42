"""`shiproom gate`."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from shiproom.cli.options import RootFiles, SignerDir
from shiproom.errors import ShiproomError

if TYPE_CHECKING:
    from shiproom.config import Workspace
    from shiproom.signing.admin.gate import GateOptions, Target
    from shiproom.signing.folder import SignerFolder
    from shiproom.signing.protocol import Gate

app = typer.Typer(
    no_args_is_help=True,
    help="Guard a repository's branch with signed records.\n\nExample: shiproom gate install payments",
)
Name = Annotated[str, typer.Argument(help="The repository's name in the workspace.")]


@app.command()
def install(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="The repository's name in the workspace.")] = "",
    every: Annotated[bool, typer.Option("--all", help="Every repository in the workspace.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what recent commits would have met.")
    ] = False,
    mode: Annotated[
        Literal["strict", "scoped", "crypto"] | None,
        typer.Option(
            help="strict, the default, lets only ships in. crypto also lets in what leaves the cryptography "
            "alone. scoped does too, except in CI files and shipped files."
        ),
    ] = None,
    protect: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Unless strict, protect these too, in .gitignore syntax."),
    ] = None,
    print_hook: Annotated[
        bool, typer.Option("--print-hook", help="Print the hook, for your own server.")
    ] = False,
    python: Annotated[str, typer.Option(metavar="PATH", help="That server's Python.")] = sys.executable,
    trust: Annotated[str, typer.Option(metavar="PIN", help="Take over another workspace's history.")] = "",
    new_history: Annotated[bool, typer.Option("--new-history", help="Start afresh, with a new pin.")] = False,
    root_key: RootFiles = None,
    signer_dir: SignerDir = None,
    url: Annotated[str, typer.Option(help="With --signer-dir: the repository.")] = "",
    branch: Annotated[str, typer.Option(help="With --signer-dir: the branch to protect.")] = "main",
    listing: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="With --signer-dir: a CSV with name, url and branch."),
    ] = None,
) -> None:
    """Push the genesis record, set the hook, and print the pin. It is safe to run again.

    Example: shiproom gate install payments
    """
    from shiproom.config import Workspace
    from shiproom.signing.admin import gate as installer
    from shiproom.workspace.signer import find_signer_folder, install_gate, root_keys

    if [bool(name), every, bool(listing)].count(True) != 1 or (not name and (print_hook or trust or url)):
        raise ShiproomError(
            "Name one repository, or give --all or --from FILE without --print-hook, --trust or --url."
        )
    if bool(signer_dir) != bool(url or listing):
        raise ShiproomError(
            "Give --signer-dir and --url together, or --signer-dir and --from FILE. "
            "In a workspace, give a name or --all."
        )
    if not Path(python).is_absolute():
        raise ShiproomError("--python must be an absolute path.")
    options = installer.GateOptions(mode, tuple(protect or ()), trust.strip().lower(), new_history)
    workspace = None if signer_dir else Workspace.find(context.obj)

    def install_one(target: "Target") -> None:
        if dry_run:
            profile = workspace.load().scanning.profile if workspace else None
            signer_folder = find_signer_folder(context.obj, signer_dir)
            return show_dry_run(signer_folder, target, replace(options, profile=profile))
        if workspace is None:
            signer_folder = find_signer_folder(context.obj, signer_dir)
            gate = installer.install(signer_folder, target, options, root_keys(signer_folder, root_key or ()))
        else:
            gate = install_gate(workspace, target.repo, options, root_key or ())
        show_gate(target.repo, gate, python if print_hook else "")
        return set_forge_rules(workspace, target.repo, gate, print_hook) if workspace else None

    if listing:
        targets = listed_targets(listing, branch)
    else:
        targets = [installer.Target(name, url, branch)] if url else workspace_targets(context.obj, name)
    for_each(targets, install_one)
    if not dry_run:
        advice = "Give the pin to whoever will check the history: shiproom judge CLONE --trust PIN"
        print(advice, file=sys.stderr if print_hook else sys.stdout)


@app.command()
def uninstall(context: typer.Context, name: Name, signer_dir: SignerDir = None) -> None:
    """Remove the hook, and restore any earlier one. The signed history and its pin stay valid.

    Example: shiproom gate uninstall payments
    """
    from shiproom.config import Workspace
    from shiproom.signing.admin import gate as installer
    from shiproom.workspace.signer import find_signer_folder

    removed = installer.uninstall(find_signer_folder(context.obj, signer_dir), name)
    if not signer_dir:
        with Workspace.find(context.obj).editing() as document:
            document.get("repos", {}).get(name, {})["gate"] = "none"
    print(f"The signer no longer serves {name}.")
    print("The hook is removed." if removed else "Remove the hook from the server yourself.")


@app.command()
def recover(
    context: typer.Context,
    name: Name,
    reason: Annotated[str, typer.Option(help="What happened. It goes on the record.")],
    root_key: RootFiles = None,
    signer_dir: SignerDir = None,
) -> None:
    """Sign for commits that bypassed the gate, so that work can go on. `judge` will always list them.

    Example: shiproom gate recover payments --reason "hotfix pushed during the outage"
    """
    from shiproom.signing.admin.gate import recover_branch
    from shiproom.workspace.signer import find_signer_folder, root_keys

    signer_folder = find_signer_folder(context.obj, signer_dir)
    recovery = recover_branch(signer_folder, name, root_keys(signer_folder, root_key or ()), reason)
    print(f"Recovered {name} in {recovery.commit[:12]}. See what was taken in with:")
    print(f"  git diff {recovery.record.last_good[:12]} {recovery.commit[:12]}")


def workspace_targets(folder: Path, name: str) -> "list[Target]":
    from shiproom.config import Workspace
    from shiproom.signing.admin.gate import Target
    from shiproom.workspace.signer import repository

    config = Workspace.find(folder).load()
    repos = {name: repository(config, name)} if name else config.repos
    if not repos:
        raise ShiproomError("The workspace has no repository yet. Add one with `shiproom repo add`.")
    return [Target(key, repo.url, repo.branch) for key, repo in repos.items()]


def listed_targets(listing: Path, branch: str) -> "list[Target]":
    from shiproom.signing.admin.gate import Target
    from shiproom.workspace.repositories import read_listing

    rows = read_listing(listing, {"branch": branch})
    return [Target(row.name, row.url, row.settings["branch"]) for row in rows]


def for_each(targets: "list[Target]", act: "Callable[[Target], None]") -> None:
    """One failing repository does not stop the rest."""
    failures = []
    for target in targets:
        try:
            act(target)
        except ShiproomError as error:
            failures.append(f"{target.repo}: {error}")
    if failures:
        raise ShiproomError("\n".join(failures))


def show_gate(name: str, gate: "Gate", python: str) -> None:
    from shiproom.githooks.install import hook_script

    lines = [f"{name}: the gate on {gate.branch} is {gate.state}. {gate.detail}", f"pin {gate.pin}"]
    if gate.state == "audited" and not python:
        lines.append("On your own server, install what --print-hook prints.")
    print("\n".join(lines), file=sys.stderr if python else sys.stdout)
    if python:
        print(hook_script(gate.pin, gate.branch, python), end="")


def set_forge_rules(workspace: "Workspace", name: str, gate: "Gate", print_hook: bool) -> None:
    """Whoever prints the hook is about to install it."""
    config = workspace.load()
    if not config.repos[name].forge:
        return
    from shiproom.workflow.history_cache import read_afresh
    from shiproom.workspace.forge_setup import set_rules

    reading = read_afresh(workspace, config, {}, name)
    if reading.history.policy is None:
        raise ShiproomError(f"The forge's branch rules were not set. {reading.detail}")
    has_hook = print_hook or gate.state == "enforced"
    for line in set_rules(workspace, config.repos[name], reading.history.policy.mode, has_hook=has_hook):
        print(line, file=sys.stderr if print_hook else sys.stdout)


def show_dry_run(signer_folder: "SignerFolder", target: "Target", options: "GateOptions") -> None:
    from shiproom.signing.admin.gate import recent_commits

    commits = recent_commits(signer_folder, target, options)
    print(f"Nothing was changed. Pushed straight to {target.branch}, recent commits would have met:")
    print(f"{'commit':12}  strict   scoped   crypto")
    for item in commits:
        scoped, crypto = ("refused" if reason else "passed" for reason in (item.scoped, item.crypto))
        why = "; ".join(dict.fromkeys(filter(None, (item.scoped, item.crypto))))
        print(
            f"{item.commit[:12]}  refused  {scoped:7}  {crypto:7}  {item.subject[:60]}{why and f' ({why})'}"
        )
    passed = sum(not item.scoped for item in commits), sum(not item.crypto for item in commits)
    print(f"Of {len(commits)}, scoped would have let {passed[0]} through, and crypto {passed[1]}.")
    print("A refused commit goes to another branch, and then through `@migrator submit BRANCH`.")
