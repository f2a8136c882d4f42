"""Lines that a model quotes, and whether they are really there."""

from collections.abc import Iterable, Iterator

from pydantic import Field

from shiproom.roles.contracts import Quote, quote_problem
from shiproom.roles.thinking.job import ModelSession
from shiproom.roles.tools.base import RepoPath, Strict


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
