"""What the gate's mode says of a pull request, and of the commits that reached main without a ship."""

from dataclasses import replace
from hashlib import sha256
from typing import Any

from shiproom.errors import ShiproomError, Unavailable
from shiproom.forges.protocol import PullRequest
from shiproom.guard import mask
from shiproom.roles.scout.pulls.view import View
from shiproom.scanner.crypto_changes import CryptoChange
from shiproom.state import memos
from shiproom.verify.changes import show_paths
from shiproom.verify.patterns import is_protected
from shiproom.verify.records import one_line

MOST_LISTED = 10


def examine(view: View, pull: PullRequest, known: memos.Examined) -> memos.Examined:
    """Its head is compared with where it left main, as the forge's diff is. No code of it runs."""
    policy = view.policy
    if not view.mirror.has(pull.head) and view.mirror.fetch_ref(pull.ref) != pull.head:
        raise Unavailable("It moved while it was being fetched.")
    # This moves when the pull request that it builds on lands.
    base = view.mirror.merge_base(view.tip, pull.head) or view.tip
    ships = len(view.history.ships) if policy.mode == "scoped" else 0
    rules = sha256(ascii((base, policy.mode, policy.protected, policy.scan, ships)).encode()).hexdigest()
    if (known.head, known.rules) == (pull.head, rules):
        return known
    profile = policy.scan or view.attempt.context.config.scanning.profile
    changes = view.crypto.changes(base, pull.head, profile)
    paths = [change.path.encode(errors="surrogateescape") for change in view.mirror.changed(base, pull.head)]
    shipped = _shipped_paths(view) if ships else set()
    guarded = [path for path in paths if is_protected(path, policy.protected) or path.lower() in shipped]
    return memos.Examined(pull.head, rules, _listed(changes), len(changes), one_line(show_paths(guarded)))


def report_bypass(view: View) -> None:
    """Tell the lead of a change of the cryptography since the last look. No ship waits for an answer."""
    with view.attempt.context.database.reading() as db:
        looked = memos.FORGE_TIP.get(db, view.repo)
    if looked == view.tip:
        return
    found = []
    earlier = set(view.mirror.first_parents(looked)) if looked and view.mirror.has(looked) else set()
    for run in view.unsigned_runs:
        line = [run.base, *run.commits]
        commits = tuple(commit for commit in run.commits if commit not in earlier)
        news = replace(run, base=line[-len(commits) - 1], commits=commits)
        if commits and run.profile and not run.is_recovered and (problem := view.crypto.problem(news)):
            if problem.code != "unsigned-crypto":
                raise ShiproomError(f"Commit {problem.commit[:12]}: {problem.message}")
            found.append((problem.commit, view.crypto.changes(news.base, commits[-1], run.profile)))
    with view.attempt.transaction() as tx:
        memos.FORGE_TIP.put(tx.db, view.tip, view.repo)
        for commit, changes in found:
            values: dict[str, Any] = {
                "repo": view.repo,
                "commit": commit,
                "changes": _listed(changes),
                "total": len(changes),
            }
            tx.event("gate.bypassed", **values)
            tx.post("scout", tx.intake, "forge.bypassed", **values)


def _listed(changes: list[CryptoChange]) -> tuple[str, ...]:
    return tuple(mask(one_line(str(each))) for each in changes[:MOST_LISTED])


def _shipped_paths(view: View) -> set[bytes]:
    return {
        change.path.encode(errors="surrogateescape").lower()
        for ship in view.history.ships
        for change in view.mirror.changed(view.mirror.describe(ship.commit).parents[0], ship.commit)
    }
