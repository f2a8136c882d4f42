"""Whether one commit changes the cryptography of another. The hook, `judge` and dry runs ask here."""

from bisect import bisect_left
from datetime import date
from functools import lru_cache
from pathlib import Path

from shiproom.errors import ShiproomError
from shiproom.scanner import Options, ScanReport, scan
from shiproom.scanner.commit_tree import CommitTree
from shiproom.scanner.crypto_changes import CryptoChange, crypto_changes
from shiproom.verify.history import Problem, UnsignedRun
from shiproom.verify.objects import Git
from shiproom.verify.records import Profile, one_line

# Before every sunset, so that the answer is the same on any day and a marker counts even once it has ended.
SCAN_DAY = date(1970, 1, 1)
SHOWN_CHANGES = 20


class CryptoCheck:
    """`cache` is a private folder for scan results. With it, a comparison costs only what changed."""

    def __init__(self, git: Git, cache: Path) -> None:
        self._git, self._cache = git, cache
        self._report = lru_cache(maxsize=2)(self._scan)

    def changes(self, old: str, new: str, profile: Profile = "nist") -> list[CryptoChange]:
        """Both are full ids of commits or trees. Raises when either cannot be scanned."""
        return crypto_changes(self._report(old, profile), self._report(new, profile))

    def problem(self, run: UnsignedRun) -> Problem | None:
        """Only the run's ends decide. A commit that first made them differ is named."""
        profile, last = run.profile or "nist", run.commits[-1]
        try:
            changes = self.changes(run.base, last, profile)
            if not changes:
                return None
            earlier = run.commits[:-1]
            first = bisect_left(earlier, True, key=lambda each: bool(self.changes(run.base, each, profile)))
        except (ShiproomError, OSError) as error:
            return Problem("cannot-scan", last, f"The commit could not be scanned. {one_line(str(error))}")
        lines = [one_line(str(each)) for each in changes[:SHOWN_CHANGES]]
        lines += [f"and {len(changes) - SHOWN_CHANGES} more"] * (len(changes) > SHOWN_CHANGES)
        message = "\n  ".join(["Only a ship may change the cryptography:", *lines])
        return Problem("unsigned-crypto", run.commits[first], message)

    def _scan(self, commit: str, profile: Profile) -> ScanReport:
        with CommitTree(self._git.words, self._git.env, commit) as tree:
            return scan(tree, Options(profile, today=SCAN_DAY, gitignore=False), cache=self._cache)
