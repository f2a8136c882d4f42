"""Stage 1: neutral facts about the repository."""

import re
from collections.abc import Iterator

from pydantic import Field

from shiproom.llm.session import ModelSession
from shiproom.llm.tools.base import Folder, Function, Prose, Strict
from shiproom.llm.tools.reading import READING
from shiproom.roles.scout.audit.workers import AuditWorkers

# A judgement here would lead every later stage. A name such as `weak_keys.py` is none.
JUDGEMENTS = re.compile(
    r"(?<![\w/.`-])(vulnerab\w+|insecure|unsafe|weak(ness(es)?)?|exploit\w*|flaw(s|ed)?|IDOR|CWE-\d+)"
    r"(?![\w/`-]|\.\w)",
    re.IGNORECASE,
)


class Fact(Strict):
    text: Prose
    paths: list[Folder] = Field(min_length=1, max_length=20, description="Files or folders that show it")


class Facts(Function):
    """Hand in what is there, without judging it."""

    called = "submit_facts"
    components: list[Fact] = Field(min_length=1, max_length=40)
    data_flows: list[Fact] = Field(default=[], max_length=40)
    trust_boundaries: list[Fact] = Field(default=[], max_length=40)
    controls: list[Fact] = Field(default=[], max_length=40)
    unknowns: list[Prose] = Field(default=[], max_length=40)


def survey(crew: AuditWorkers) -> Facts:
    job = crew.hire("recon", "", READING)
    return job.think([Facts], lambda facts: list(_problems(job, facts)))


def _problems(job: ModelSession, facts: Facts) -> Iterator[str]:
    stated = [*facts.components, *facts.data_flows, *facts.trust_boundaries, *facts.controls]
    for text in (*(fact.text for fact in stated), *facts.unknowns):
        if word := JUDGEMENTS.search(text):
            yield f"{word[0]!r} is a judgement. Say only what the code does"
    for path in dict.fromkeys(path for fact in stated for path in fact.paths):
        if not job.worktree.exists(path) and not job.worktree.files(path):
            yield f"{path} does not exist"
