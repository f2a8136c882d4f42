"""Check 7: what only the commits in the middle of a person's branch hold. They stay in Git for good."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field, replace

from shiproom.guard import Secrets
from shiproom.guard.repository import LARGEST_SEARCHED, holds_credentials, secrets_in, secrets_of
from shiproom.repo import Commit, Entry
from shiproom.roles.reviewer.checks.change import ChangeUnderReview
from shiproom.roles.reviewer.checks.results import CheckResult, Objection, verdict
from shiproom.roles.reviewer.checks.scans import Rescan, Scan
from shiproom.scanner import WEAK, Use
from shiproom.scanner.compare import essence
from shiproom.testrun.excerpts import count, some

NAME = "commits"
REWRITE = "Revoke it, take it out of the branch's commits, and submit the branch again."


@dataclass
class Leftovers:
    """What the net change does not show, each with the first commit that holds it."""

    secrets: list[Objection] = field(default_factory=list)
    weak: list[str] = field(default_factory=list)
    unsearched: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, change: ChangeUnderReview, rescan: Rescan, scan: Scan) -> "Leftovers":
        mirror, found = change.mirror, cls()
        commits = mirror.commits(change.candidate.base, change.candidate.tip)
        # What main held where the branch left it is in main's history already.
        forks = {parent for each in commits for parent in each.parents} - {each.id for each in commits}
        ends = {change.candidate.base, change.candidate.commit}
        older = [mirror.entries(fork) for fork in forks - ends]
        blobs = {entry.id for files in (change.old, change.new, *older) for entry in files.values()}
        secrets = secrets_of(mirror, *ends, *forks).values
        uses = {essence(use) for use in (*rescan.before.uses, *rescan.after.uses)}
        for files in older:
            gone = {path: entry for path, entry in files.items() if entry != change.old.get(path)}
            uses |= set(map(essence, _weak_uses(change, scan, gone)))
        for commit in commits:
            entries = mirror.entries(commit.id).items()
            files = {path: entry for path, entry in entries if entry.is_file and entry.id not in blobs}
            blobs |= {entry.id for entry in files.values()}
            found.secrets += _secrets(change, commit, files, secrets)
            found.unsearched += [path for path, entry in files.items() if entry.size > LARGEST_SEARCHED]
            for use in _weak_uses(change, scan, files):
                if essence(use) not in uses:
                    uses.add(essence(use))
                    found.weak.append(f"{use.algorithm} at {commit.id[:10]} in {use.path}:{use.line}")
        return found


def check_commits(change: ChangeUnderReview, found: Leftovers) -> CheckResult:
    # One waiver covers a file in every commit, so its first is enough to name.
    first = {each.waiver: each for each in reversed(found.secrets)}
    lifted = [waiver for waiver in first if change.waivers.cover_file(waiver)]
    objections = [each for waiver, each in reversed(first.items()) if waiver not in lifted]
    notes = [f"Weak code is in the commits, not in the result: {some(found.weak, 2)}."] * bool(found.weak)
    notes += [f"Waived: {some(lifted)}."] * bool(lifted)
    notes += [f"{count(len(set(found.unsearched)), 'file')} too large to search."] * bool(found.unsearched)
    clean = "No secret or weak code was seen that the net change does not show."
    result = verdict(NAME, objections, " ".join(notes) or clean)
    return replace(result, detail=f"{result.detail} {REWRITE}") if objections else result


def _secrets(
    change: ChangeUnderReview, commit: Commit, files: Mapping[str, Entry], known: Set[str]
) -> Iterator[Objection]:
    short = commit.id[:10]
    if Secrets.found_in(commit.message).values:
        yield Objection(f"The message of {short} seems to hold a secret", short)
    # One read for all the files mostly settles it.
    any_new = secrets_in(change.mirror, files.values()).values - known
    for path, entry in files.items():
        removed_key = holds_credentials(path) and path not in change.new
        if removed_key or (any_new and secrets_in(change.mirror, [entry]).values - known):
            yield Objection(
                f"{path} at {short} seems to hold a secret that would stay in main's history", path
            )


def _weak_uses(change: ChangeUnderReview, scan: Scan, files: Mapping[str, Entry]) -> list[Use]:
    """These files alone, since a whole tree for each commit would make a long branch wait."""
    small = {path: entry for path, entry in files.items() if entry.is_file and entry.size <= LARGEST_SEARCHED}
    if not small:
        return []
    with change.mirror.checkout(change.mirror.store_tree(small)) as folder:
        return [use for use in scan(folder).uses if use.status in WEAK]
