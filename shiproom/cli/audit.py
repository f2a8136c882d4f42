"""`shiproom audit`."""

import time
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Annotated

import typer

from shiproom.config import Workspace
from shiproom.errors import Refused, ShiproomError

if TYPE_CHECKING:
    from shiproom.roles.scout.audit import Audit

EXIT_CODES = {"passed": 0, "failed": 1, "error": 2}
POLL_SECONDS = 0.25
# The log names this in place of a person: a terminal has no chat account.
OPERATOR = "(terminal)"


def audit(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="A repository of the workspace.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Have the scout's model look for what the scanner cannot see. Exits 0 passed, 1 failed, 2 error.

    Example: shiproom audit payments --json
    """
    from shiproom.roles.scout.audit.report import not_run, render_report

    try:
        audit_id, result = _ask_and_wait(Workspace.find(context.obj), name)
    except ShiproomError as error:
        audit_id, result = "", not_run(name, str(error))
    print(result.model_dump_json(indent=2) if as_json else render_report(result))
    if result.questions and not as_json:
        print(f"\nAnswer the first question in the chat: @scout answer {audit_id}: TEXT")
    raise typer.Exit(EXIT_CODES[result.status])


def _ask_and_wait(workspace: Workspace, repo: str) -> tuple[str, "Audit"]:
    """A running `up` does the work. Without one, this process does."""
    from shiproom.roles.scout.audit import store
    from shiproom.state.database import Database
    from shiproom.workspace.open import log_to_file

    repos = workspace.load().repos
    if repo not in repos:
        raise ShiproomError(
            f"There is no repository {repo}. This workspace has: {', '.join(repos) or 'none'}."
        )
    log_to_file(workspace)
    with ExitStack() as stack:
        database = stack.enter_context(closing(Database.open(workspace)))
        serving = _serve(workspace, stack)
        audit_id = store.request_audit(database, workspace, repo, OPERATOR)
        while (result := store.result_of(database, audit_id)) is None:
            time.sleep(POLL_SECONDS)
            serving = serving or _serve(workspace, stack)
        return audit_id, result


def _serve(workspace: Workspace, stack: ExitStack) -> bool:
    from shiproom.workspace.open import open_worker

    try:
        stack.enter_context(open_worker(workspace, unattended=False))
    except Refused as refusal:
        if refusal.code != "already-up":
            raise
        return False
    return True
