"""How a pull request is named to `submit`. A fork's has no branch here, so its name carries its commit."""

import re

from shiproom.errors import Refused
from shiproom.forges.protocol import PullRequest
from shiproom.workflow.context import Context

_PINNED = re.compile(r"pull/([1-9][0-9]{0,8})(?:@([0-9a-f]*))?")


def pinned(number: int, commit: str) -> str:
    return f"pull/{number}@{commit}"


def names(pull: PullRequest, name: str) -> bool:
    branch = name.removeprefix("refs/heads/").removeprefix("origin/")
    return name == pinned(pull.number, pull.head) or (not pull.is_fork and pull.branch in (name, branch))


def fetch_named(context: Context, repo: str, name: str) -> str | None:
    """The commit, if this names a pull request. Only the code that the member has named may run."""
    found = _PINNED.fullmatch(name)
    if not (found and context.repository(repo).forge):
        return None
    pull = context.forge(repo).pull(int(found[1]))
    head = context.mirror(repo).fetch_ref(pull.ref)
    if found[2] != head:
        raise Refused(
            "branch-moved",
            f"Pull request {pull.number} stands at another commit than you named. Its tests will run, so "
            f"read it first. Its name is now `{pinned(pull.number, head)}`.",
        )
    return head
