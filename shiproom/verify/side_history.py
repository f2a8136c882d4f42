"""The commits that a ship's second parent brings into the branch's history."""

from collections import deque
from collections.abc import Callable, Sequence

from shiproom.verify.commits import read_commit
from shiproom.verify.objects import ObjectReader
from shiproom.verify.state import require

MAX_COMMITS = 500


def check_listed(
    objects: ObjectReader, commits: Sequence[str], head: str, on_line: Callable[[str], object]
) -> None:
    """`commits` has parents before children. With them, nothing may come in that `head` lacks."""
    fits = 0 < len(set(commits)) == len(commits) <= MAX_COMMITS
    require(fits, "bad-candidate", f"A branch has 1 to {MAX_COMMITS} commits, each listed once.")
    wanted = {commits[-1]}
    for oid in reversed(commits):
        require(oid in wanted, "bad-candidate", "A listed commit is not part of the branch.")
        wanted.remove(oid)
        wanted.update(read_commit(objects, oid).parents)
    strays = _not_behind(objects, head, {oid for oid in wanted if not on_line(oid)})
    message = f"The branch brings in {min(strays, default='')[:12]}, which the approval does not list."
    require(not strays, "unlisted-commit", message)


def _not_behind(objects: ObjectReader, head: str, sought: set[str]) -> set[str]:
    """A branch may start before the genesis, or on another that was merged. The nearest are read first."""
    queue, seen = deque([head]), {head}
    while queue and (sought := sought - {queue[0]}):
        fresh = [oid for oid in read_commit(objects, queue.popleft()).parents if oid not in seen]
        seen.update(fresh)
        queue.extend(fresh)
    return sought
