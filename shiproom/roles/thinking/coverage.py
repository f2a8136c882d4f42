"""Which test covers which constraint, by a model's account."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pydantic import Field

from shiproom.roles.paths import COMPAT_FOLDER, PathRules
from shiproom.roles.thinking.job import ModelSession
from shiproom.roles.tools.base import Strict
from shiproom.roles.tools.worktree import ToolError

UNTESTED = "untested"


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
