"""`shiproom judge`. It parses with argparse, so an auditor's verdict rests on no library but cryptography."""

import gc
import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from shiproom.errors import ShiproomError

if TYPE_CHECKING:
    from shiproom.config import Repository, Workspace

EXIT_CODES = {"passed": 0, "failed": 1, "error": 2}


def judge(folder: Path, words: list[str]) -> int:
    """Replay a signed history, offline. Exits with 0 if it passed, 1 if it failed, 2 if undecided.

    Example: shiproom judge payments.bundle --trust PIN
    """
    asked = parse(words)
    # A replay makes many objects and no cycles, so collections only cost time.
    gc.set_threshold(100_000)
    from shiproom.githooks.judge import judge_repository, opened
    from shiproom.githooks.verdict import Verdict, certificate, summary

    try:
        path, pin, known = locate(folder, asked.source, asked.trust or "")
        with opened(path) as git_dir:
            verdict = judge_repository(
                git_dir,
                pin,
                branch=asked.ref or "",
                expect_head=asked.expect_head or "",
                server_refs=unmirrored_refs(path, known),
                rescan=asked.rescan,
            )
            verdict = verdict.about(asked.finding.upper()) if asked.finding else verdict
            if asked.rerun_tests and verdict.status == "passed":
                from shiproom.workspace.rerun_tests import retest

                verdict = retest(verdict, git_dir, known)
    except (ShiproomError, OSError) as error:
        verdict = Verdict.unreadable(error)
    describe = certificate if asked.finding else summary
    print(json.dumps(verdict.to_json()) if asked.json else describe(verdict))
    return EXIT_CODES[verdict.status]


def parse(words: list[str]) -> Namespace:
    description, _, example = (judge.__doc__ or "").partition("\n\n")
    parser = ArgumentParser("shiproom judge", description=description, epilog=example, allow_abbrev=False)
    parser.add_argument(
        "source", metavar="REPO_OR_BUNDLE", help="A clone, mirror or bundle, or a repository's name."
    )
    for option, value, meaning in (
        ("--trust", "PIN", "The pin, from outside the repository."),
        ("--expect-head", "DIGEST", "Fail unless the history holds this record, or its commit."),
        ("--ref", "REF", "Read this ref, not the one that the genesis names."),
        ("--finding", "F1", "Print the certificate of one fix."),
    ):
        parser.add_argument(option, metavar=value, type=filled, help=meaning)
    parser.add_argument("--rerun-tests", action="store_true", help="Run each ship's tests again, sandboxed.")
    parser.add_argument(
        "--rescan", action="store_true", help="Fail if unsigned commits changed the cryptography."
    )
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    return parser.parse_args(words)


def filled(text: str) -> str:
    """An unset variable in a script must not switch a check off."""
    if not text.strip():
        raise ArgumentTypeError("it is empty")
    return text.strip()


def unmirrored_refs(path: Path, known: "tuple[Workspace, Repository] | None") -> dict[str, str]:
    """The workspace's mirror holds no tags, and a tag can pass for the branch."""
    if known is None or not path.is_relative_to(known[0].cache_dir):
        return {}
    from shiproom.signing.hook_probe import server_refs

    return server_refs(known[1].url)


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
