"""Lines that a model quotes, and whether they are really there."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from pydantic import Field

from shiproom.contracts import Quote, quote_problem
from shiproom.llm.session import ModelSession
from shiproom.llm.tools.base import RepoPath, Strict
from shiproom.llm.tools.worktree import ToolError
from shiproom.repo.paths import COMPAT_FOLDER, PathRules

UNTESTED = "untested"


class Citation(Strict):
    path: RepoPath
    line: int = Field(ge=1)
    snippet: str = Field(max_length=2000, pattern=r"\S", description="That line, copied exactly")
    note: str = Field(default="", max_length=1000, description="What the line shows")

    def at(self, commit: str) -> Quote:
        return Quote(commit=commit, path=self.path, line=self.line, snippet=self.snippet)


def quote_problems(job: ModelSession, quotes: Iterable[Quote]) -> Iterator[str]:
    for quote in quotes:
        if not job.context.may_read(quote.path):
            yield f"{quote.path} is closed to you"
        elif problem := quote_problem(quote, job.worktree.mirror.read):
            yield problem


class Covered(Strict):
    constraint: int
    test: str = Field(
        min_length=1,
        max_length=300,
        description=f"PATH::TEST_NAME, or a folder {COMPAT_FOLDER}/NAME, or the word {UNTESTED}",
    )


def coverage_of(job: ModelSession, claims: Sequence[Covered]) -> dict[int, str]:
    tests = {claim.constraint: claim.test for claim in claims}
    return {item.number: tests.get(item.number, UNTESTED) for item in job.brief.constraints}


def coverage_problems(job: ModelSession, claims: Sequence[Covered]) -> Iterator[str]:
    numbers = {item.number for item in job.brief.constraints}
    for claim in claims:
        if claim.constraint not in numbers:
            yield f"there is no constraint {claim.constraint}"
        elif claim.test != UNTESTED and not _exists(job, claim.test):
            yield f"{claim.test} names no test. Give PATH::TEST_NAME of a test file, or {UNTESTED}"


def _exists(job: ModelSession, test: str) -> bool:
    path, *names = test.split("::")
    if not names:
        return path.startswith(f"{COMPAT_FOLDER}/") and bool(job.worktree.files(path.removesuffix("/")))
    if PathRules.of(job.brief.source.config).is_test(path) and job.context.may_read(path):
        with suppress(ToolError):
            text = job.worktree.redaction(path).hide(job.worktree.text(path))
            # Parameters in brackets are not in the source.
            words = [name.partition("[")[0].strip() for name in names]
            return all(word and re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text) for word in words)
    return False
