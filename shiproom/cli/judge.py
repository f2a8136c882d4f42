"""`shiproom judge`."""

import gc
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shiproom.errors import ShiproomError

if TYPE_CHECKING:
    from shiproom.config import Repository, Workspace

EXIT_CODES = {"passed": 0, "failed": 1, "error": 2}


def judge(
    context: typer.Context,
    source: Annotated[
        str,
        typer.Argument(metavar="REPO_OR_BUNDLE", help="A clone, mirror or bundle, or a repository's name."),
    ],
    trust: Annotated[str, typer.Option(metavar="PIN", help="The pin, from outside the repository.")] = "",
    expect_head: Annotated[
        str, typer.Option(metavar="DIGEST", help="Fail unless the history holds this record, or its commit.")
    ] = "",
    ref: Annotated[str, typer.Option(help="Read this ref, not the one that the genesis names.")] = "",
    finding: Annotated[str, typer.Option(metavar="F1", help="Print the certificate of one fix.")] = "",
    rerun_tests: Annotated[
        bool, typer.Option("--rerun-tests", help="Run each ship's tests again, in the sandbox.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Replay a signed history, offline. Exits with 0 if it passed, 1 if it failed, 2 if undecided.

    Example: shiproom judge payments.bundle --trust PIN
    """
    from shiproom.githooks.judge import judge_repository, opened
    from shiproom.githooks.report import certificate, summary
    from shiproom.githooks.verdict import Verdict

    # A replay makes many objects and no cycles, so collections, now or at exit, only cost time.
    gc.set_threshold(100_000)
    finding = finding.strip().upper()
    try:
        path, pin, known = locate(context.obj, source, trust)
        with opened(path) as git_dir:
            verdict = judge_repository(git_dir, pin, branch=ref, expect_head=expect_head)
            verdict = verdict.about(finding) if finding else verdict
            if rerun_tests and verdict.status == "passed":
                from shiproom.cli.retest import retest

                verdict = retest(verdict, git_dir, known)
    except (ShiproomError, OSError) as error:
        verdict = Verdict.unreadable(error)
    print(json.dumps(verdict.to_json()) if as_json else certificate(verdict) if finding else summary(verdict))
    gc.freeze()
    raise typer.Exit(EXIT_CODES[verdict.status])


def locate(folder: Path, source: str, pin: str) -> "tuple[Path, str, tuple[Workspace, Repository] | None]":
    """A workspace knows the pin of a repository, given by its name or as any copy of it."""
    path = Path(source)
    if pin and path.exists():
        return path, pin, None
    from shiproom.config import Workspace
    from shiproom.githooks.judge import judge as replay
    from shiproom.repo import Mirror

    try:
        workspace = Workspace.find(folder)
    except ShiproomError:
        return path, pin, None
    # A shiproom.toml that came with a clone would let the history vouch for itself.
    clone = next((p for p in (path.resolve(), *path.resolve().parents) if (p / ".git").exists()), None)
    if clone and path.is_dir() and not (path / "HEAD").exists() and workspace.root.is_relative_to(clone):
        return path, pin, None
    repos = workspace.load().repos
    if repo := repos.get(source) or next((r for r in repos.values() if r.url == str(path.resolve())), None):
        mirror = Mirror(workspace.mirror_dir(source), repo.url)
        if not mirror.local_remote:
            mirror.fetch()
        return mirror.local_remote or mirror.path, pin or repo.pin, (workspace, repo)
    claimed = replay(path, "").history.pin
    repo = next((r for r in repos.values() if claimed and r.pin == claimed), None)
    return (path, repo.pin, (workspace, repo)) if repo else (path, pin, None)
