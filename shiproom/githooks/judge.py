"""Replays a clone, a mirror or a bundle from its genesis, offline."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from shiproom.errors import Refused, ShiproomError
from shiproom.githooks.lookalikes import may_stand_in, standing_in
from shiproom.githooks.verdict import KeptCommit, Verdict
from shiproom.verify.commits import RawCommit, read_commit
from shiproom.verify.history import History, Problem
from shiproom.verify.objects import OBJECT_ID, Git, Objects
from shiproom.verify.replay import BadCommit, Replay, line_since, no_genesis
from shiproom.verify.verifier import genesis_in

MIN_EXPECTED_DIGITS = 12
UNANCHORED = "The history is unanchored: anyone could have made these keys. Give the pin with --trust."


def judge(
    source: Path,
    pin: str,
    *,
    branch: str = "",
    expect_head: str = "",
    server_refs: Mapping[str, str] | None = None,
    rescan: bool = False,
) -> Verdict:
    """`expect_head` is a record's digest, or its commit, that the branch must still hold."""
    try:
        with opened(source) as git_dir:
            return judge_repository(
                git_dir, pin, branch=branch, expect_head=expect_head, server_refs=server_refs, rescan=rescan
            )
    except (ShiproomError, OSError) as error:
        return Verdict.unreadable(error)


def judge_repository(
    git_dir: Path,
    pin: str,
    *,
    branch: str = "",
    expect_head: str = "",
    server_refs: Mapping[str, str] | None = None,
    rescan: bool = False,
) -> Verdict:
    """`server_refs` is for a copy that holds only the server's branches."""
    pin = _hex_digits(pin, 64, "A pin is the 64 hex digits that `shiproom gate install` printed.")
    expected = _hex_digits(expect_head, MIN_EXPECTED_DIGITS, "The expected head is 12 to 64 hex digits.")
    git = Git(git_dir)
    tips = _tips(git)
    with Objects(git) as objects:
        try:
            ref, tip, line = _find_branch(objects, tips, pin, branch)
        except BadCommit as bad:
            return Verdict(History(pin), (bad.problem,))
        replay = Replay(pin)
        history = replay.follow(objects, tip, line)
        listed = (oid for ship in history.ships for oid in ship.approval.commits or ())
        commits = {oid: KeptCommit.of(read_commit(objects, oid)) for oid in listed}
    problems = [history.problem] if history.problem else []
    held = replay.on_line(expected) or any(mark.startswith(expected) for mark in _marks(history))
    if not problems and not held:
        problems.append(Problem("head-missing", tip, "The expected head is absent: the history was cut off."))
    refs = {**(server_refs or {}), **git.refs()}
    if not problems:
        problems += _disguises(git, refs, history, replay)
    notes: list[str] = []
    if rescan and not problems and (runs := replay.unsigned_runs):
        # Without this, a verdict rests on no library but cryptography.
        from shiproom.githooks.rescan import rescan_runs

        problems, notes = rescan_runs(git, runs)
    if not pin:
        problems.append(Problem("unanchored", "", UNANCHORED))
    fetched = ref.replace("refs/heads/", "refs/remotes/origin/")
    moved = tips.get(fetched, tip) != tip
    notes += [f"{fetched} differs from {ref}. To judge it, give --ref {fetched}."] if moved else []
    notes += [
        f"In a clone with a remote of that name, Git would take {name} for the branch."
        for name, commit in refs.items()
        if not problems and commit != tip and may_stand_in(name, history.ref)
    ]
    return Verdict(history, tuple(problems), ref, tuple(notes), rescan, commits)


def _disguises(git: Git, refs: Mapping[str, str], history: History, replay: Replay) -> Iterator[Problem]:
    """The history is sound, but a reader of this repository would be shown something else."""
    for ref in standing_in(refs, history.ref, history.head):
        yield Problem("reserved-ref", refs[ref], f"Git could take {ref} for {history.ref}. Delete that ref.")
    replaced = {ref.rpartition("/")[2]: ref for ref in refs if ref.startswith("refs/replace/")}
    if replaced:
        checkout = set(git.run("rev-list", "--objects", "--no-object-names", "-1", history.head).split())
        for oid, ref in replaced.items():
            if oid in checkout or replay.on_line(oid):
                yield Problem("reserved-ref", "", f"{ref} replaces a part of {history.ref}. Delete that ref.")


@contextmanager
def opened(source: Path) -> Iterator[Path]:
    """The Git folder of a clone or a mirror, or of a bundle unpacked for the time being."""
    if source.is_dir():
        # Under `safe.bareRepository=explicit`, Git opens a bare repository only when it is named as one.
        bare = (
            (source / "HEAD").is_file() and (source / "objects").is_dir() and not (source / ".git").exists()
        )
        place = [f"--git-dir={source}"] if bare else ["-C", str(source)]
        yield Path(_git(source, *place, "rev-parse", "--absolute-git-dir"))
    elif source.exists():
        from tempfile import TemporaryDirectory

        with TemporaryDirectory(prefix="shiproom-judge-") as folder:
            _git(source, "clone", "--quiet", "--mirror", "--template=", "--", str(source.absolute()), folder)
            yield Path(folder)
    else:
        raise ShiproomError(f"There is no repository or bundle at {source}.")


def _git(source: Path, *words: str) -> str:
    result = subprocess.run(["git", *words], env=Git(source).env, capture_output=True)
    if result.returncode:
        cause = os.fsdecode(result.stderr).strip().partition("\n")[0]
        raise ShiproomError(f"{source} is not a readable Git repository or whole bundle ({cause}).")
    return os.fsdecode(result.stdout).removesuffix("\n")


def _hex_digits(text: str, least: int, advice: str) -> str:
    digits = text.strip().lower().removeprefix("sha256:")
    if text and not (least <= len(digits) <= 64 and set(digits) <= set("0123456789abcdef")):
        raise ShiproomError(advice)
    return digits


def _tips(git: Git) -> dict[str, str]:
    """The checked-out branch comes first, as the likeliest."""
    tips = git.refs("refs/heads/", "refs/remotes/")
    if not tips:
        head = git.attempt("rev-parse", "--verify", "--quiet", "HEAD").stdout.decode().strip()
        return {"HEAD": head} if OBJECT_ID.fullmatch(head) else {}
    current = git.symbolic_target("HEAD")
    return dict(sorted(tips.items(), key=lambda item: item[0] != current))


def _find_branch(
    objects: Objects, tips: dict[str, str], pin: str, wanted: str
) -> tuple[str, str, list[str] | None]:
    """The ref that the genesis protects and its tip, with its line if the search has already walked it."""
    line = None
    if not wanted:
        line = _find_genesis(objects, tips, pin)
        found = genesis_in(read_commit(objects, line[0]), pin)
        assert found
        wanted = "HEAD" if "HEAD" in tips else found[0].ref.removeprefix("refs/heads/")
    names = (wanted, f"refs/heads/{wanted}", f"refs/remotes/{wanted}", f"refs/remotes/origin/{wanted}")
    ref = next((name for name in names if name in tips), None)
    if ref is None:
        raise BadCommit("", Refused("no-branch", f"The repository has no branch {wanted}."))
    return ref, tips[ref], line if line and line[-1] == tips[ref] else None


def _find_genesis(objects: Objects, tips: dict[str, str], pin: str) -> list[str]:
    searched: set[str] = set()
    trouble = None

    def ends_search(commit: RawCommit) -> bool:
        known = commit.id in searched
        searched.add(commit.id)
        return known or genesis_in(commit, pin) is not None

    for tip in tips.values():
        try:
            line = line_since(objects, tip, ends_search)
        except BadCommit as bad:
            trouble = trouble or bad
            continue
        if line and genesis_in(read_commit(objects, line[0]), pin):
            return line
    raise trouble or BadCommit("", no_genesis(pin))


def _marks(history: History) -> Iterator[str]:
    yield from (history.pin, history.head)
    daily = (history.ships, history.reverts, history.risks, history.delegations)
    for records in (*daily, history.policy_changes, history.recoveries):
        for landed in records:
            yield from (landed.commit, landed.digest)
