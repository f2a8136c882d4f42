"""`judge --rescan`: did the cryptography change where no record says so?"""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from shiproom.githooks.crypto_check import CryptoCheck
from shiproom.verify.history import Problem, UnsignedRun
from shiproom.verify.objects import Git


def rescan_runs(git: Git, runs: Sequence[UnsignedRun]) -> tuple[list[Problem], list[str]]:
    """The problems, and notes on the changes that broke no rule or that the root key has taken in."""
    problems, notes = [], []
    # A verdict rests on no result that an earlier process left behind.
    with TemporaryDirectory(prefix="shiproom-rescan-") as cache:
        check = CryptoCheck(git, Path(cache))
        for run in runs:
            if not (problem := check.problem(run)):
                continue
            if run.profile and not run.is_recovered:
                problems.append(problem)
            else:
                excuse = "before a recovery" if run.is_recovered else "under a policy that asked for no scan"
                notes.append(f"Commit {problem.commit[:12]} came {excuse}. {problem.message}")
    return problems, notes
