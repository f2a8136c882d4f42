"""A change as a model may see it."""

import re

from shiproom.errors import Refused
from shiproom.llm.session import ModelSession

# A diff is shown whole or not at all: the part left out would be where to hide something.
MOST_DIFF_CHARACTERS = 600_000


def shown_diff(job: ModelSession, base: str) -> str:
    """From `base` to the session's commit. The session's tools then hide the secrets of both."""
    job.worktree.hide_secrets_of(base)
    mirror, commit = job.worktree.mirror, job.worktree.commit
    changed = [change.path for change in mirror.changed(base, commit)]
    diff = mirror.diff(base, commit)
    if len(diff) > MOST_DIFF_CHARACTERS:
        raise Refused(
            "too-large",
            f"The diff has {len(diff):,} characters, and a model reviews {MOST_DIFF_CHARACTERS:,} at most. "
            "Submit it in smaller parts.",
        )
    closed = tuple(f"/{path}" for path in changed if not job.context.may_read(path))
    sections = []
    for section in re.split(r"(?m)^(?=diff --git )", diff):
        header = section.partition("\n")[0]
        is_closed = header.rstrip('"').endswith(closed)
        sections.append(
            f"{header}\n[This file holds credentials, and is not shown.]\n" if is_closed else section
        )
    diff = "".join(sections)
    # A hunk can show the middle of a key without the header that gives it away.
    for path in changed:
        diff = job.trail.admit_text(path, diff, job.worktree.redaction(path))
    return job.trail.admit_text("the diff", diff)
