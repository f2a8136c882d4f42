"""`judge --rerun-tests`: each recorded test command again, on the tree that landed, in the sandbox."""

import sys
from dataclasses import replace
from pathlib import Path

from shiproom.config import Repository, Workspace
from shiproom.githooks.verdict import Verdict
from shiproom.repo import Mirror, scratch_folder
from shiproom.signing.folder import private_paths
from shiproom.testrun import TestRunner
from shiproom.testrun.proposal import propose
from shiproom.verify.history import Problem
from shiproom.verify.records import FORGE_CI, one_line


def retest(verdict: Verdict, git_dir: Path, known: tuple[Workspace, Repository] | None) -> Verdict:
    """A workspace adds its set-up command and limits. The test command always comes from the record.

    These trees have landed, so each is set up from its own source, and not from today's main.
    """
    history, problems = verdict.history, []
    runs = [(ship.commit, ship.record.tested) for ship in history.ships]
    runs += [(revert.commit, revert.record.tested) for revert in history.reverts]
    total = len(runs)
    by_ci = [commit for commit, tested in runs if tested.command == FORGE_CI]
    runs = [(commit, tested) for commit, tested in runs if tested.command != FORGE_CI]
    problems += [
        Problem("tests-not-run", commit, "The forge's CI tested it, which cannot be repeated here.")
        for commit in by_ci
    ]
    with scratch_folder() as folder:
        mirror = Mirror(folder / "mirror.git", str(git_dir))
        mirror.fetch()
        # A clone may hold the branch only as a remote-tracking ref, which a mirror does not fetch.
        mirror.git("fetch", "--quiet", str(git_dir), f"+{verdict.ref}:{history.ref}")
        config = known[1] if known else Repository(url=str(git_dir), test="true")
        cache, hidden = (known[0].cache_dir, private_paths(known[0])) if known else (folder / "cache", ())
        for number, (commit, tested) in enumerate(runs, 1):
            print(
                f"Testing {commit[:12]} ({number} of {len(runs)}): {one_line(tested.command)}",
                file=sys.stderr,
            )
            settings = config.model_copy(update={"test": tested.command})
            run = TestRunner(mirror, settings, cache, hidden=hidden, trusted=commit).run(tested.tree)
            if not (run.passed or known) and (proposal := propose(mirror, commit)) and proposal.setup:
                print(f"Trying again after this set-up: {one_line(proposal.setup)}", file=sys.stderr)
                settings = settings.model_copy(update={"setup": proposal.setup})
                run = TestRunner(mirror, settings, cache, trusted=commit).run(tested.tree)
            if not run.passed:
                problems.append(
                    Problem("tests-failed" if run.status == "failed" else "tests-not-run", commit, run.detail)
                )
    note = f"Tests run again in the sandbox: {total - len(problems)} of {total} trees passed."
    return replace(verdict, problems=(*verdict.problems, *problems), notes=(*verdict.notes, note))
